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


@dataclass(frozen=True)
class Leaderboard:
    """docs/report.md describes the rows. `by` is the column that they are broken down by."""

    by: str | None
    standings: list[Row]
    differences: list[Row]
    # The suite entries whose newest night gave no complete run.
    missed: list[Row]

    def differences_of(self, standing: Row) -> list[Row]:
        """This row minus each other row that it was tested against."""
        return [
            {name: cell for name, cell in row.items() if name not in ("run_id", "value")}
            for difference in self.differences
            if difference["value"] == standing["value"]
            for row in (difference, _reversed(difference))
            if row["run_id"] == standing["run_id"]
        ]

    def to_dicts(self) -> list[Row]:
        return [row | {"differences": self.differences_of(row)} for row in self.standings]


def read_leaderboard(database: Database, names: Sequence[str], *, by: str | None) -> Leaderboard:
    """Of the runs named, or else of the newest complete run of each model on each dataset."""
    run_ids = [find_run(database, name)["run_id"] for name in names]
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
        scores = f"from ({read_sql('compare/question_scores.sql')}) where run_id in ?"
        connection.execute(f"create temp table scores as {scores}", [run_ids])
        for step in ("report/leaderboard/compared", "compare/pairs", "report/leaderboard/measures"):
            connection.execute(f"create temp table {Path(step).name} as {read_sql(f'{step}.sql')}")
        standings, differences, missed = (
            fetch_rows(connection, _sql(name)) for name in ("standings", "differences", "missed")
        )
    # Of runs that were named, only those asked for by their entry may be older than expected.
    missed = [row for row in missed if not names or row["entry"] in names]
    shown = {row["run_id"] for row in standings}
    if empty := [run_id for run_id in run_ids if run_id not in shown]:
        raise InputError(f"Run {empty[0]} has finished no question. Resume it, or leave it out.")
    return Leaderboard(by, standings, differences, missed)


def _reversed(row: Row) -> Row:
    return row | {
        "run_id": row["other_run_id"],
        "other_run_id": row["run_id"],
        "difference": 0 - row["difference"],
        "ci_low": -row["ci_high"],
        "ci_high": -row["ci_low"],
    }


def _sql(name: str) -> str:
    return read_sql(f"report/leaderboard/{name}.sql")
