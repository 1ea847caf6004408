"""Dropping old runs' tokens, or the runs themselves, and nothing that a kept run uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.model.errors import PpcvError
from ppcv.core.store.database import Database
from ppcv.core.store.drift import drop_checks
from ppcv.core.store.pending import land_batches
from ppcv.core.store.runs import is_alive
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from ppcv.core.store.views import read_sql

_DROPPED = "select run_id from chosen where kept_because is null"


@dataclass(frozen=True)
class Pruning:
    """What was dropped, or would be: the runs, and how many cached calls and token rows."""

    # run_id, tag, started_at and kept_because, for every run that was asked for.
    runs: pl.DataFrame
    attempts: int
    tokens: int


def prune(
    database: Database, run_ids: Sequence[str], *, days: float, whole: bool, dry_run: bool
) -> Pruning:
    """Prune those of these runs (of all, if none is named) that ended at least `days` ago."""
    if not dry_run:
        land_batches(database)
    with database.read() if dry_run else database.write() as connection:
        running = connection.sql("select run_id from store.runs where status = 'running'")
        alive = [run_id for (run_id,) in running.fetchall() if is_alive(database, run_id)]
        if alive and not dry_run:
            # A live run has copied the cache, and has not yet recorded which calls it reuses.
            raise PpcvError(
                f"Run {alive[0]} is under way and may be using old results, so nothing was "
                "dropped. Prune when it has ended."
            )
        asked = {"run_ids": list(run_ids), "days": days, "whole": whole, "alive": alive}
        connection.execute(read_sql("retention/chosen.sql"), asked)
        connection.execute(read_sql("retention/unused.sql"))
        [(attempts, tokens)] = connection.sql(
            "select (select count(*) from unused), count(*)"
            " from store.tokens semi join unused using (attempt_id)"
        ).fetchall()
        runs = connection.sql("from chosen order by started_at").pl()
        if not dry_run:
            _drop(connection, whole=whole)
    return Pruning(runs, attempts, tokens)


def _drop(connection: DuckDBPyConnection, *, whole: bool) -> None:
    """Delete the cached calls in the table `unused` and, if `whole`, the runs in `chosen`."""
    for table in ("tokens", "attempts"):
        connection.execute(f"delete from store.{table} where attempt_id in (from unused)")
    connection.execute(
        f"update store.runs set tokens_dropped_at = now() where run_id in ({_DROPPED})"
    )
    drop_checks(connection, _DROPPED, whole=whole)
    if whole:
        connection.execute(
            "delete from store.vettings where question_key in (select question_key"
            f" from store.questions group by question_key having bool_and(run_id in ({_DROPPED})))"
        )
        # A night's verdict outlives its run, but not the questions and responses that it quotes.
        connection.execute(
            "update store.model_verdicts as own set evidence = '{}'"
            " from store.night_verdicts as part"
            " where (own.suite, own.night, own.entry) = (part.suite, part.night, part.target)"
            f" and part.run_id in ({_DROPPED});"
            f"update store.night_verdicts set evidence = '{{}}' where run_id in ({_DROPPED})"
        )
        connection.execute(
            f"delete from store.flips where run_id in ({_DROPPED});"
            "delete from store.explanations"
            f" where run_id in ({_DROPPED}) or base_run_id in ({_DROPPED})"
        )
        for table in (*EVIDENCE, *DECISIONS, "gate_baselines", "methods", "runs"):
            connection.execute(f"delete from store.{table} where run_id in ({_DROPPED})")
