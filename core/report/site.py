"""The files of a night: its page, and the report of each of its entries."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ppcv.core.model.errors import PpcvError
from ppcv.core.report.changes import read_changes
from ppcv.core.report.figures import read_rows
from ppcv.core.report.files import Links, write_page
from ppcv.core.report.leaderboard import read_leaderboard
from ppcv.core.report.page import report_page
from ppcv.core.report.status import night_path, write_index
from ppcv.core.report.templates import render
from ppcv.core.store import Database
from ppcv.core.store.tables import Row


class NightFound(NamedTuple):
    """A stored night, or the part of it that one entry has."""

    suite: str
    night: str
    entry: str | None = None
    # The entry's run, if one began.
    run_id: str | None = None


def find_night(database: Database, name: str) -> NightFound | None:
    """The newest night of the suite or entry `name`, or None if it names neither."""
    rows = read_rows(database, "find_night", name=name)
    return NightFound(**rows[0]) if rows else None


def write_night(
    database: Database,
    suite: str,
    night: str,
    folder: Path,
    *,
    problems: Sequence[str] = (),
    is_newest: bool = True,
) -> list[str]:
    """Write a night's page and reports, and return what could not be written."""
    page = night_path(folder, suite, night)
    faults = list(write_pages(database, NightFound(suite, night), page, folder))
    if is_newest and page.is_file():
        write_index(folder, suite, page.read_text(encoding="utf-8"))
    return faults


def write_pages(database: Database, found: NightFound, page: Path, folder: Path) -> Iterator[str]:
    """Write the entries' reports in `folder` and the night's at `page`. Yields what failed."""
    verdicts = read_rows(database, "night", suite=found.suite, night=found.night, entry=found.entry)
    night = (found.night, page)
    for verdict in verdicts:
        if verdict["run_status"] and verdict["tag"]:
            path = folder / f"{verdict['tag']}.html"
            try:
                write_page(
                    path, report_page(database, verdict["run_id"], Links(path, folder, night))
                )
            except PpcvError as error:
                yield f"The report {path} was not written: {error}"
    try:
        write_page(page, _night_page(database, verdicts, Links(page, folder)))
    except PpcvError as error:
        yield f"The night's page was not written: {error}"


def _night_page(database: Database, verdicts: list[Row], links: Links) -> Iterator[str]:
    trend = read_rows(database, "trend", suite=verdicts[0]["suite"], night=verdicts[0]["night"])
    complete = [row["run_id"] for row in verdicts if row["run_status"] == "complete"]
    bad = [row for row in verdicts if row["status"] != "success" or row["drift"] == "changed"]
    return render(
        "night",
        verdicts=verdicts,
        links=links,
        changes={row["entry"]: read_changes(database, row) for row in bad},
        trends={
            verdict["entry"]: [row for row in trend if row["entry"] == verdict["entry"]]
            for verdict in verdicts
        },
        board=read_leaderboard(database, complete, by=None) if complete and verdicts[1:] else None,
    )
