"""The command that writes a run's report, or a night's page."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppcv.cli.options import Config, Db
from ppcv.cli.output import notice
from ppcv.core.model.errors import PpcvError
from ppcv.core.report.files import checked_target
from ppcv.core.report.page import write_report
from ppcv.core.report.site import find_night, write_pages
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run


def report(
    run: Annotated[
        str,
        Argument(
            metavar="RUN",
            help="A run's id or tag, or latest. A suite or an entry gives its newest night.",
        ),
    ],
    base: Annotated[
        str | None, Option(metavar="RUN", help="Compare with this run, not with the baseline.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: ppcv-RUN_ID.html or ppcv-SUITE.html]")
    ] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Write a run's report, or a night's page, as an HTML file that needs no network."""
    database = open_database(db, config)
    night = None if base else find_night(database, run)
    if night and not night.run_id:
        path = checked_target(database, out or Path(f"ppcv-{night.suite}.html"))
        folder = path.with_name(f"{path.stem}-reports")
        if problems := write_pages(database, night, path, folder):
            raise PpcvError("\n".join(problems))
        notice(f"Wrote the night {night.night} of {run} to {path}. Open it in a browser.")
        return
    run_id = find_run(database, (night and night.run_id) or run).run_id
    path = checked_target(database, out or Path(f"ppcv-{run_id}.html"))
    write_report(database, run_id, path, base)
    notice(f"Wrote the report of run {run_id} to {path}. Open it in a browser.")
