"""Many runs in one table, read from the files in sql/report/leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass

from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_run, find_runs
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql


@dataclass(frozen=True)
class Leaderboard:
    """docs/report.md describes the rows. `by` is the column that they are broken down by."""

    by: str | None
    standings: list[Row]
    differences: list[Row]
    # The suite entries whose newest night gave no complete run.
    missed: list[Row]


def read_leaderboard(database: Database, names: Sequence[str], *, by: str | None) -> Leaderboard:
    """Rank the runs named, or else the newest complete run of each model on each dataset."""
    stored = find_runs(database, names)
    run_ids = [name if name in stored else find_run(database, name).run_id for name in names]
    run_ids = run_ids or database.query(_sql("newest"))["run_id"].to_list()
    if not run_ids:
        raise InputError(
            f"{database.path} holds no complete run. Finish one, or name the runs to show."
        )
    columns = list(database.query(_sql("columns"), {"run_ids": run_ids})["name"]) if by else []
    if by and by not in columns:
        choice = f"Give --by one of: {', '.join(columns)}" if columns else "Leave --by out"
        raise InputError(f"These runs' questions have no further column '{by}'. {choice}.")
    with database.read() as connection:
        chosen = {"run_ids": run_ids, "by": by}
        connection.execute(f"create temp table measures as {_sql('measures')}", chosen)
        connection.execute(f"create temp table differences as {_sql('differences')}")
        standings = fetch_rows(connection, _sql("standings"), chosen)
        missed = fetch_rows(connection, _sql("missed"))
        differences = fetch_rows(connection, "from differences")
    # Of runs that were named, only those asked for by their entry may be older than expected.
    missed = [row for row in missed if not names or row["entry"] in names]
    shown = {row["run_id"] for row in standings}
    if empty := [run_id for run_id in run_ids if run_id not in shown]:
        raise InputError(f"Run {empty[0]} has finished no question. Resume it, or leave it out.")
    return Leaderboard(by, standings, differences, missed)


def _sql(name: str) -> str:
    return read_sql(f"report/leaderboard/{name}.sql")
