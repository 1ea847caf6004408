"""The public views as Parquet, so that BI tools never hold the database's lock."""

from pathlib import Path

import duckdb

from ppcv.core.model.errors import PpcvError
from ppcv.core.store import Database
from ppcv.core.store.views import public_views


def publish_parquet(database: Database, suite: str, folder: Path) -> None:
    """Write FOLDER/VIEW/RUN_ID.parquet for each complete run of the suite that lacks it.

    A complete run never changes, so a night's cost does not grow with the history.
    """
    query = "select run_id from runs where suite = ? and status = 'complete' order by started_at"
    # A run is listed only once all its other files are there.
    views = sorted(public_views(), key=lambda view: view == "runs")
    try:
        for run_id in database.query(query, [suite])["run_id"]:
            if not (folder / "runs" / f"{run_id}.parquet").exists():
                for view in views:
                    _write(database, view, run_id, folder / view / f"{run_id}.parquet")
    except (OSError, duckdb.IOException) as error:
        raise PpcvError(
            f"Cannot publish Parquet to {folder}: {str(error).splitlines()[0]}. Check the suite's "
            "`parquet` folder; the next night publishes what is missing."
        ) from error


def _write(database: Database, view: str, run_id: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Hidden, so that a reader of the folder never meets half a file.
    draft = path.with_name(f".{run_id}.draft")
    try:
        with database.read() as connection:
            connection.execute(
                f"copy (from {view} where run_id = $run_id) to $draft"
                " (format parquet, compression zstd)",
                {"run_id": run_id, "draft": str(draft)},
            )
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
