"""The run that each suite entry is gated against. It stays put until the user moves it."""

import polars as pl

from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.store.database import Database
from ppcv.core.store.views import read_sql


def list_baselines(database: Database) -> pl.DataFrame:
    """With a column of accuracies for each plain or main method."""
    return database.query(read_sql("baselines/baselines.sql")).pivot("method", values="accuracy")


def baseline_of(database: Database, entry: str) -> str | None:
    found = database.query("select run_id from shared.baselines where suite_entry = ?", [entry])
    return next(iter(found["run_id"]), None)


def move_baseline(database: Database, entry: str, run: RunInfo) -> None:
    if run.status != "complete":
        raise InputError(
            f"Run {run.run_id} is {run.status}, and a baseline must be complete. "
            "Finish it, or choose another from `ppcv runs`."
        )
    with database.write() as connection:
        connection.execute(
            "insert into store.gate_baselines values (?, ?, now())", [entry, run.run_id]
        )
