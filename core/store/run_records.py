"""Writing runs' records: starting or resuming many at once, and ending them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import polars as pl
from duckdb import DuckDBPyConnection
from filelock import BaseFileLock

from ppcv.core.model.keys import following_night, new_run_ids
from ppcv.core.model.run import RunStatus
from ppcv.core.store.database import Database
from ppcv.core.store.models import Serving
from ppcv.core.store.runs import is_alive, next_run_number, run_lock
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.tables import DECISIONS, EVIDENCE, frame_of

# For each fingerprint, the run that an equal one would continue. An older failure does not count,
# since what followed superseded it. A night never repeats a complete run.
_EARLIER = """
select fingerprint, run_id, status = 'complete'
from (
    from store.runs
    where fingerprint in (select unnest(?::varchar[])) and status != 'running'
    qualify row_number() over (partition by fingerprint order by run_number desc) = 1
)
where
    case
        when status = 'complete' then suite_entry is not null
        else tokens_dropped_at is null and is_mixed is not true
    end
"""
# Deciding again brings back no token that the parent has lost, and meets no server.
_INHERIT = """
update store.runs as own
set tokens_dropped_at = parent.tokens_dropped_at, served = coalesce(own.served, parent.served)
from store.runs as parent
where own.run_id = ? and parent.run_id = own.parent_run_id
"""
_THESE_RUNS = "run_id in (select unnest($run_ids::varchar[]))"


@dataclass(frozen=True, kw_only=True)
class NewRun:
    """A run about to start: columns of `store.runs`, and its rows of `store.methods`."""

    parent_run_id: str | None
    rerun_stage: str | None
    tag: str | None
    meta: str
    suite: str | None
    suite_entry: str | None
    model: str
    model_id: str
    is_mixed: bool
    dataset: str
    dataset_revision: str | None
    question_count: int
    settings: str
    rule: str | None
    rule_version: int
    grader_version: str
    cost_stages: list[str]
    fingerprint: str
    # None if the run calls no model.
    serving: Serving | None
    methods: pl.DataFrame


class StartedRun(NamedTuple):
    run_id: str
    # "complete" is a night's run that had ended before the night was resumed.
    state: Literal["new", "resumed", "complete"]


class Ending(NamedTuple):
    status: RunStatus
    message: str | None = None
    error: Exception | None = None
    # The model changed during the run, so its attempts must leave the cache.
    is_mixed: bool = False


class RunRecords:
    """The records of one job's runs. Until `close`, lock files show that the runs are alive."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._locks: dict[str, BaseFileLock] = {}

    def start(self, connection: DuckDBPyConnection, runs: Sequence[NewRun]) -> list[StartedRun]:
        """Resume the unfinished run that has each one's fingerprint, or store a new one."""
        self._mark_dead_runs(connection)
        found = connection.execute(_EARLIER, [[run.fingerprint for run in runs]]).fetchall()
        earlier = {
            fingerprint: StartedRun(run_id, "complete" if is_complete else "resumed")
            for fingerprint, run_id, is_complete in found
        }
        taken = {run_id for (run_id,) in connection.sql("select run_id from store.runs").fetchall()}
        unused = (StartedRun(run_id, "new") for run_id in new_run_ids() if run_id not in taken)
        started = [earlier.get(run.fingerprint) or next(unused) for run in runs]
        by_id = {own.run_id: run for own, run in zip(started, runs, strict=True)}
        _insert(
            connection, {own.run_id: by_id[own.run_id] for own in started if own.state == "new"}
        )
        _reopen(connection, [own.run_id for own in started if own.state == "resumed"])
        for run_id, state in started:
            if state != "complete":
                self._locks[run_id] = run_lock(self.database, run_id)
                self._locks[run_id].acquire()
        return started

    def end(self, endings: Mapping[str, Ending], *, timeout: float | None = None) -> None:
        """Store how these runs ended. One that was complete before this job is left as it was."""
        own = {run_id: ending for run_id, ending in endings.items() if run_id in self._locks}
        mixed = {"run_ids": [run_id for run_id, ending in own.items() if ending.is_mixed]}
        # Losing the mark would leave two models' responses in the cache, so it is waited for.
        with self.database.write(timeout=None if mixed["run_ids"] else timeout) as connection:
            connection.execute(
                "update store.runs"
                " set status = ended.status, message = ended.message, finished_at = now() from ("
                "  select unnest(?::varchar[]), unnest(?::varchar[]), unnest(?::varchar[])"
                " ) as ended (run_id, status, message) where runs.run_id = ended.run_id",
                [list(own), [e.status for e in own.values()], [e.message for e in own.values()]],
            )
            if mixed["run_ids"]:
                for change in ("attempts set cache_key = null", "runs set is_mixed = true"):
                    connection.execute(f"update store.{change} where {_THESE_RUNS}", mixed)

    def close(self) -> None:
        for run_id, lock in self._locks.items():
            lock.release()
            (self.database.pending / f"{run_id}.lock").unlink(missing_ok=True)

    def _mark_dead_runs(self, connection: DuckDBPyConnection) -> None:
        """Mark as interrupted the runs whose process was killed before it could say so."""
        running = connection.sql("select run_id from store.runs where status = 'running'")
        if dead := [each for (each,) in running.fetchall() if not is_alive(self.database, each)]:
            connection.execute(
                f"update store.runs set status = 'interrupted' where {_THESE_RUNS}",
                {"run_ids": dead},
            )


def _insert(connection: DuckDBPyConnection, runs: Mapping[str, NewRun]) -> None:
    """Store these runs as running, with their methods and what a rerun inherits."""
    if not runs:
        return
    tags = {tag for (tag,) in connection.sql("select distinct tag from store.runs").fetchall()}
    common = {"status": "running", "started_at": datetime.now(UTC), "release": RELEASE}
    rows = [
        {each.name: getattr(run, each.name) for each in fields(run)}
        | (run.serving._asdict() if run.serving else {})
        | common
        | {"run_id": run_id, "run_number": number, "tag": _unused_tag(run, tags)}
        for number, (run_id, run) in enumerate(runs.items(), next_run_number(connection))
    ]
    methods = pl.concat(run.methods.with_columns(run_id=pl.lit(each)) for each, run in runs.items())
    for table, frame in (("runs", frame_of("runs", rows)), ("methods", methods)):
        connection.register("arrivals", frame.to_arrow())
        connection.execute(f"insert into store.{table} by name from arrivals")
    for run_id, run in runs.items():
        if run.parent_run_id:
            connection.execute(_INHERIT, [run_id])


def _unused_tag(run: NewRun, taken: set[str]) -> str | None:
    """The run's tag. A night resumed with another model or other settings gets the next one."""
    if not (run.suite_entry and run.tag):
        return run.tag
    entry, _, night = run.tag.rpartition("@")
    while f"{entry}@{night}" in taken:
        night = following_night(night)
    return f"{entry}@{night}"


def _reopen(connection: DuckDBPyConnection, run_ids: list[str]) -> None:
    """Set these runs going again. Failed questions lose their rows, but not their attempts."""
    if not run_ids:
        return
    failed = f"select (run_id, question_id) from store.questions where {_THESE_RUNS}"
    for table in reversed((*EVIDENCE, *DECISIONS)):
        connection.execute(
            f"delete from store.{table} where {_THESE_RUNS}"
            f" and (run_id, question_id) in ({failed} and error is not null)",
            {"run_ids": run_ids},
        )
    connection.execute(
        "update store.runs set status = 'running', message = null, finished_at = null"
        f" where {_THESE_RUNS}",
        {"run_ids": run_ids},
    )
