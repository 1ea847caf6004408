"""Many runs in one table, read from the files in sql/report/leaderboard."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

_OWN = "report/leaderboard"
_STEPS = (f"{_OWN}/compared", "gate/pairs", f"{_OWN}/measures", f"{_OWN}/differences")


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
    run_ids = [find_run(database, name).run_id for name in names]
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
        connection.execute('set variable "by" = ?', [by])
        scores = f"from ({read_sql('gate/question_scores.sql')}) where run_id in ?"
        connection.execute(f"create temp table scores as {scores}", [run_ids])
        for step in _STEPS:
            connection.execute(f"create temp table {Path(step).name} as {read_sql(f'{step}.sql')}")
        standings, missed = (fetch_rows(connection, _sql(name)) for name in ("standings", "missed"))
        differences = fetch_rows(connection, "from differences")
    # Of runs that were named, only those asked for by their entry may be older than expected.
    missed = [row for row in missed if not names or row["entry"] in names]
    shown = {row["run_id"] for row in standings}
    if empty := [run_id for run_id in run_ids if run_id not in shown]:
        raise InputError(f"Run {empty[0]} has finished no question. Resume it, or leave it out.")
    return Leaderboard(by, standings, differences, missed)


def _sql(name: str) -> str:
    return read_sql(f"{_OWN}/{name}.sql")
