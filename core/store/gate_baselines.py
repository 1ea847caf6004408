"""The run that each suite entry is gated against. It stays put until the user moves it."""

import polars as pl

from ppcv.core.model.errors import InputError
from ppcv.core.store.database import Database
from ppcv.core.store.tables import Row

CURRENT = """
select * from store.gate_baselines
qualify row_number() over (partition by suite_entry order by rowid desc) = 1
"""


def list_baselines(database: Database) -> pl.DataFrame:
    """With a column of accuracies for each plain or main method."""
    listed = database.query(
        f"""
        select current.suite_entry, run_id, tag, model, set_at, method, accuracy
        from ({CURRENT}) as current
        inner join runs using (run_id)
        inner join methods using (run_id)
        left join method_accuracy using (run_id, method)
        where is_plain or is_main
        order by current.suite_entry, not is_plain
        """
    )
    return listed.pivot("method", values="accuracy")


def baseline_of(database: Database, entry: str) -> str | None:
    found = database.query(f"select run_id from ({CURRENT}) where suite_entry = ?", [entry])
    return next(iter(found["run_id"]), None)


def move_baseline(database: Database, entry: str, run: Row) -> None:
    if run["status"] != "complete":
        raise InputError(
            f"Run {run['run_id']} is {run['status']}, and a baseline must be complete. "
            "Finish it, or choose another from `ppcv runs`."
        )
    with database.write() as connection:
        connection.execute(
            "insert into store.gate_baselines values (?, ?, now())", [entry, run["run_id"]]
        )
