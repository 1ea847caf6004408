"""The command that writes a run's report, or a night's page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppcv.cli.options import Config, Db
from ppcv.cli.output import notice
from ppcv.core.model.errors import PpcvError
from ppcv.core.report.figures import read_rows
from ppcv.core.report.files import checked_target
from ppcv.core.report.page import write_report
from ppcv.core.report.site import write_pages
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run


def report(
    run: Annotated[
        str,
        Argument(
            metavar="RUN",
            help="A run's id or tag, or latest; a suite or its entry, for the newest night.",
        ),
    ],
    base: Annotated[str | None, Option(metavar="RUN", help="Compare with this run.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: ppcv-RUN_ID.html or ppcv-SUITE.html]")
    ] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Write a run's report, or a night's page, as an HTML file that needs no network."""
    database = open_database(db, config)
    is_run = run == "latest" or database.query("from runs where ? in (run_id, tag)", [run]).height
    verdicts = [] if is_run or base else read_rows(database, "night", name=run, night=None)
    night = verdicts[0] if verdicts else None
    if night and (run == night["suite"] or not night["run_status"]):
        path = checked_target(database, out or Path(f"ppcv-{night['suite']}.html"))
        folder = path.with_name(f"{path.stem}-reports")
        if problems := list(write_pages(database, verdicts, [path], folder)):
            raise PpcvError("\n".join(problems))
        notice(f"Wrote the night {night['night']} of {run} to {path}. Open it in a browser.")
        return
    run_id = night["run_id"] if night else find_run(database, run).run_id
    path = checked_target(database, out or Path(f"ppcv-{run_id}.html"))
    write_report(database, run_id, path, base)
    notice(f"Wrote the report of run {run_id} to {path}. Open it in a browser.")
