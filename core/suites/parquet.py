"""The public views as Parquet, so that BI tools never hold the database's lock."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from ppcv.core.store import Database
from ppcv.core.store.views import public_views


def publish_parquet(database: Database, suite: str, folder: Path) -> Iterator[str]:
    """Write FOLDER/VIEW/RUN_ID.parquet for each complete run that lacks it. Yields what failed.

    A complete run never changes, so a night's cost does not grow with the history. An outage has
    no run, so all of the suite's verdicts go to FOLDER/verdicts/SUITE.parquet.
    """
    query = "select run_id from runs where suite = ? and status = 'complete' order by started_at"
    # `runs` is written last, since its file marks the run as published.
    views = sorted(set(public_views()) - {"verdicts"}, key=lambda view: view == "runs")
    try:
        _write_view(database, "verdicts", "suite", suite, folder)
        for run_id in database.query(query, [suite])["run_id"]:
            if not (folder / "runs" / f"{run_id}.parquet").exists():
                with database.read():
                    for view in views:
                        _write_view(database, view, "run_id", run_id, folder)
    except (OSError, duckdb.IOException) as error:
        yield (
            f"Cannot publish Parquet to {folder}: {str(error).splitlines()[0]}. Check the suite's "
            "`parquet` folder; the next night publishes what is missing."
        )


def _write_view(database: Database, view: str, column: str, value: str, folder: Path) -> None:
    path = folder / view / f"{value}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    # Written under a hidden name, so that a reader of the folder never sees half a file.
    draft = path.with_name(f".{value}.draft")
    try:
        with database.read() as connection:
            connection.execute(
                f"copy (from {view} where {column} = $value) to $draft"
                " (format parquet, compression zstd)",
                {"value": value, "draft": str(draft)},
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
