"""The public views as Parquet, so that BI tools never hold the database's lock."""

from collections.abc import Iterator
from pathlib import Path

import duckdb

from ppcv.core.model.whole_files import replacing
from ppcv.core.store import Database
from ppcv.core.store.views import literal, public_views

_BY_SUITE = ("verdicts", "checks")
_RUNS_AT_ONCE = 64


def publish_parquet(database: Database, suite: str, folder: Path) -> Iterator[str]:
    """Write FOLDER/VIEW/RUN_ID.parquet for each finished run without one. Yields what failed.

    A finished run never changes, so a night's cost does not grow with the history. Verdicts and
    checks belong to no one run, so all of the suite's go to FOLDER/VIEW/SUITE.parquet.
    """
    query = "select run_id from runs where suite = ? and status in ('complete', 'sampled')"
    # `runs` is written last, since its file marks a run as published.
    views = sorted(set(public_views()) - set(_BY_SUITE), key=lambda view: view == "runs")
    try:
        for view in _BY_SUITE:
            _write_view(database, view, "suite", [suite], folder)
        finished = database.query(query, [suite])["run_id"]
        missing = [run for run in finished if not (folder / "runs" / f"{run}.parquet").exists()]
        for start in range(0, len(missing), _RUNS_AT_ONCE):
            with database.read():
                for view in views:
                    _write_view(database, view, "run_id", missing[start:][:_RUNS_AT_ONCE], folder)
    except (OSError, duckdb.IOException) as error:
        yield (
            f"Cannot publish Parquet to {folder}: {str(error).splitlines()[0]}. Check the suite's "
            "`parquet` folder; the next night publishes what is missing."
        )


def _write_view(
    database: Database, view: str, column: str, values: list[str], folder: Path
) -> None:
    """Write a file for each of these values of a column. The view is computed once for all."""
    (folder / view).mkdir(parents=True, exist_ok=True)
    with database.read() as connection:
        connection.execute(
            f"create temp table published as from {view}"
            f" where {column} in ({', '.join(map(literal, values))})"
        )
        for value in values:
            with replacing(folder / view / f"{value}.parquet") as draft:
                connection.execute(
                    f"copy (from published where {column} = $value) to $draft"
                    " (format parquet, compression zstd)",
                    {"value": value, "draft": str(draft)},
                )
