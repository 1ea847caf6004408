"""The command that sets many models' runs side by side."""

from typing import Annotated, Literal

from typer import Argument, Option

from ppcv.cli.options import Config, Db
from ppcv.cli.output import inert, print_table, say
from ppcv.core.datasets.export import json_text
from ppcv.core.report.leaderboard import read_leaderboard
from ppcv.core.report.leaderboard_text import footnotes, sections, to_markdown
from ppcv.core.report.templates import render
from ppcv.core.store.results import open_database


def leaderboard(
    runs: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]...",
            help="Ids, tags or suite entries. [default: each model's newest complete run on each "
            "dataset]",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Break it down by a column of the questions.")
    ] = None,
    output_format: Annotated[
        Literal["table", "markdown", "json", "html"],
        Option("--format", help="json is an array of objects, and html a whole page."),
    ] = "table",
    db: Db = None,
    config: Config = None,
) -> None:
    """Rank models by accuracy, and test their differences."""
    board = read_leaderboard(open_database(db, config), runs or (), by=by)
    if output_format == "json":
        print(json_text(board.standings))
    elif output_format == "markdown":
        print(inert(to_markdown(board)))
    elif output_format == "html":
        # ASCII, so that the page is whole whatever encoding the shell gives a redirect.
        page = "".join(render("leaderboard", sections=sections(board), footnotes=footnotes(board)))
        print(inert(page).encode("ascii", "xmlcharrefreplace").decode())
    else:
        for section in sections(board):
            say(section.title, "bold")
            print_table(section.header, section.rows)
            say("\n".join(["", *section.findings, ""]) if section.findings else "")
        say("\n".join(footnotes(board)))
