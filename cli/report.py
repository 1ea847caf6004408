"""The command that writes a run's report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ppcv.cli.options import Config, Db
from ppcv.cli.output import notice
from ppcv.cli.reading import RunName
from ppcv.core.report import write_report
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run


def report(
    run: RunName,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: ppcv-RUN_ID.html]")] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Write a run's report as one HTML file that needs no network."""
    database = open_database(db, config)
    run_id = find_run(database, run)["run_id"]
    path = (out or Path(f"ppcv-{run_id}.html")).expanduser()
    write_report(database, run_id, path)
    notice(f"Wrote the report of run {run_id} to {path}. Open it in a browser.")
