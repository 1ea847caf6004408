"""A drift check in the store: the responses that it starts from, and the checks that it leaves."""

from collections.abc import Iterator, Sequence

import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.model.drift import DriftCheck, MovedToken, StoredPath
from ppcv.core.store.attempts import attempts_by_id
from ppcv.core.store.database import Database
from ppcv.core.store.questions import question_of
from ppcv.core.store.views import read_sql

# This bounds a check's memory, however many questions it reads.
_TOKENS_AT_ONCE = 100_000
_WORST_FIRST = "list_position(['changed', 'inconclusive'], status), divergence desc, server"


class StoredPaths:
    """The questions that a check can read, in its order. Tokens are loaded only when asked for."""

    def __init__(self, database: Database, bases: Sequence[str], tonight: Sequence[str]) -> None:
        self._database = database
        runs = {"bases": list(bases), "tonight": list(tonight)}
        self._rows = database.query(read_sql("drift/paths.sql"), runs).with_row_index("step")

    def __len__(self) -> int:
        return self._rows.height

    @property
    def base_questions(self) -> int:
        """How many questions the base runs have, those that tonight lacks included."""
        return int(self._rows["base_questions"][0])

    @property
    def base_run_ids(self) -> set[str]:
        return set(self._rows["run_id"])

    @property
    def bases(self) -> dict[str, str]:
        """For each of tonight's runs, the base run that has most of its questions."""
        pairs = self._rows.group_by("tonight_run_id").agg(pl.col("run_id").mode().min())
        return dict(pairs.rows())

    def load(self, steps: Sequence[int]) -> Iterator[list[StoredPath]]:
        """The questions at these steps, in batches that fit in memory."""
        tokens = pl.col("generated_tokens").fill_null(1000).cum_sum()
        rows = self._rows[list(steps)].with_columns(batch=tokens // _TOKENS_AT_ONCE)
        for batch in rows.partition_by("batch"):
            ids = [*batch["attempt_id"], *batch["tonight_attempt_id"].drop_nulls()]
            attempts = attempts_by_id(self._database, ids)
            yield [
                StoredPath(
                    row["step"],
                    question_of(row),
                    attempts[row["attempt_id"]],
                    row["run_id"],
                    row["prompt_tokens"],
                    attempts.get(row["tonight_attempt_id"]),
                    row["tonight_run_id"],
                )
                for row in batch.iter_rows(named=True)
            ]


def read_checks(database: Database, check_ids: Sequence[str]) -> list[DriftCheck]:
    """These checks, the most changed first. One that covers several runs names the first."""
    first_run = "qualify row_number() over (partition by check_id order by run_id, base_run_id) = 1"
    return _checks(database, f"check_id::varchar in $1 {first_run}", list(check_ids))


def read_checks_of_run(database: Database, run_id: str) -> list[DriftCheck]:
    """The newest check of a night's run on each replica, the most changed first."""
    return _checks(database, "run_id = $1 qualify checked_at = max(checked_at) over ()", run_id)


def _checks(database: Database, where: str, value: object) -> list[DriftCheck]:
    def moved(check_id: str) -> list[MovedToken]:
        tokens = database.query(read_sql("drift/moved.sql"), {"check_id": check_id})
        return [MovedToken(**row) for row in tokens.to_dicts()]

    with database.read():
        rows = database.query(f"from drift_checks where {where} order by {_WORST_FIRST}", [value])
        return [
            DriftCheck(**row, moved=moved(row["check_id"]) if row["tokens"] else [])
            for row in rows.to_dicts()
        ]


def drop_checks(connection: DuckDBPyConnection, dropped_runs: str, *, whole: bool) -> None:
    """Prune the checks of the runs that the query `dropped_runs` lists: their tokens, or all."""
    is_dropped = f"coalesce(run_id, base_run_id) in ({dropped_runs})"
    # A check of several runs lasts as long as any of them.
    unused = f"select check_id from store.drift_checks group by all having bool_and({is_dropped})"
    connection.execute(f"delete from store.drift_tokens where run_id in ({dropped_runs})")
    for table in ("tokens", "readings", *(("questions", "verdicts") if whole else ())):
        connection.execute(f"delete from store.drift_{table} where check_id in ({unused})")
    if whole:
        connection.execute(f"delete from store.drift_checks where {is_dropped}")
