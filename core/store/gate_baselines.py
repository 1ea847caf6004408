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
    return database.query(
        f"""
        select
            current.suite_entry,
            run_id,
            runs.tag,
            runs.model,
            any_value(accuracy) filter (method = 'cot') as cot,
            any_value(accuracy) filter (method = 'ppcv') as ppcv,
            current.set_at
        from ({CURRENT}) as current
        inner join runs using (run_id)
        left join method_accuracy using (run_id)
        group by all
        order by current.suite_entry
        """
    )


def baseline_of(database: Database, entry: str) -> str | None:
    """The entry's baseline. If it has none yet, its first complete night becomes that."""
    with database.write() as connection:
        connection.execute(
            """
            insert into store.gate_baselines
            select suite_entry, run_id, now() from store.runs
            where
                suite_entry = ? and status = 'complete'
                and suite_entry not in (select suite_entry from store.gate_baselines)
            order by started_at limit 1
            """,
            [entry],
        )
        query = f"select run_id from ({CURRENT}) where suite_entry = ?"
        found = connection.execute(query, [entry]).fetchall()
    return str(found[0][0]) if found else None


def record_gate(database: Database, run_id: str, baseline: str, alpha: float) -> None:
    with database.write() as connection:
        connection.execute(
            "update store.runs set gate_run_id = ?, gate_alpha = ? where run_id = ?",
            [baseline, alpha, run_id],
        )


def gate_of(database: Database, run_id: str) -> tuple[str, float] | None:
    """The baseline that a night was gated against, if that is still stored, and the level."""
    found = database.query(
        "select gate_run_id, gate_alpha from store.runs"
        " where run_id = ? and gate_run_id in (select run_id from store.runs)",
        [run_id],
    )
    return next(found.iter_rows(), None)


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
