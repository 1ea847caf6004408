"""A run's record: starting it, resuming it, ending it and finding it by name."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection
from filelock import BaseFileLock, FileLock, Timeout

from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import following_night, new_run_id
from ppcv.core.model.run import RunInfo
from ppcv.core.store.database import Database, fetch_rows
from ppcv.core.store.tables import DECISIONS, EVIDENCE, Row
from ppcv.core.store.views import create_view

if TYPE_CHECKING:
    import polars as pl

_JSON_TYPES = {"BOOLEAN": "boolean", "BIGINT": "bigint", "DOUBLE": "double"}


class AlreadyCompleteError(Exception):
    """A resumed night has this very run already: the same model, settings and questions."""

    def __init__(self, run_id: str) -> None:
        super().__init__(run_id)
        self.run_id = run_id


class RunRecord:
    """A started run. Its lock file tells other processes that it is alive."""

    def __init__(self, database: Database, description: Row, methods: pl.DataFrame) -> None:
        """Resume the unfinished run that has this fingerprint, or start a new one."""
        self._database = database
        with database.write() as connection:
            _mark_dead_runs(connection, database)
            if description.get("suite_entry"):
                _refuse_repeat(connection, description["fingerprint"])
            unfinished = _find_unfinished(connection, description["fingerprint"])
            self.is_resumed = unfinished is not None
            self.run_id = unfinished or _insert_run(connection, description)
            if self.is_resumed:
                _reopen(connection, self.run_id)
            else:
                connection.register("arrivals", methods.to_arrow())
                connection.execute(
                    "insert into store.methods select * replace (? as run_id) from arrivals",
                    [self.run_id],
                )
            self._lock = _run_lock(database, self.run_id)
            self._lock.acquire()

    def finished_questions(self) -> pl.DataFrame:
        query = "select question_id, error from store.questions where run_id = ?"
        return self._database.query(query, [self.run_id])

    def disown_attempts(self) -> None:
        """Keep this run's attempts out of the cache, and the run itself from being resumed."""
        with self._database.write() as connection:
            for change in (
                "store.attempts set cache_key = null",
                "store.runs set is_mixed = true",
            ):
                connection.execute(f"update {change} where run_id = ?", [self.run_id])

    def end(self, status: str, message: str | None, *, timeout: float | None = None) -> None:
        with self._database.write(timeout=timeout) as connection:
            connection.execute(
                "update store.runs set status = ?, message = ?, finished_at = now()"
                " where run_id = ?",
                [status, message, self.run_id],
            )

    def release(self) -> None:
        self._lock.release()
        (self._database.pending / f"{self.run_id}.lock").unlink(missing_ok=True)


def find_run(database: Database, name: str) -> RunInfo:
    """The run that an id, a tag, a suite entry or `latest` names; of several, the newest."""
    with database.read() as connection:
        found = fetch_rows(
            connection,
            "select * from runs where $name in (run_id, tag, suite_entry, 'latest')"
            " order by run_id = $name desc, run_number desc, started_at desc limit 1",
            {"name": name},
        )
    if not found:
        raise InputError(f"There is no run '{name}' in {database.path}. `ppcv runs` lists them.")
    return _run_info(found[0])


def find_runs(database: Database, run_ids: Iterable[str]) -> dict[str, RunInfo]:
    """The runs with these ids, by id. An unknown id is left out."""
    query = "select * from runs where run_id in (select unnest(?::varchar[]))"
    with database.read() as connection:
        found = fetch_rows(connection, query, [list(run_ids)])
    return {run["run_id"]: _run_info(run) for run in found}


def _run_info(run: Row) -> RunInfo:
    return RunInfo(**run | {name: json.loads(run[name]) for name in ("settings", "meta")})


def next_run_number(connection: DuckDBPyConnection) -> int:
    """The `run_number` that makes a run the latest. Call it in the transaction that stores it."""
    [(last,)] = connection.sql("select coalesce(max(run_number), 0) from store.runs").fetchall()
    return int(last) + 1


def is_alive(database: Database, run_id: str) -> bool:
    if not (database.pending / f"{run_id}.lock").exists():
        return False
    try:
        with _run_lock(database, run_id).acquire(blocking=False):
            return False
    except Timeout:
        return True


def register_extra_columns(database: Database, questions: pl.DataFrame) -> None:
    """Show a file's own columns in the questions view. A type only ever widens."""
    with database.write() as connection:
        connection.register("arrivals", questions.select("extra").unique().to_arrow())
        found = connection.sql(
            "select key, list(distinct type) from arrivals, json_each(extra::json)"
            " where type != 'NULL' group by key order by min(id), key"
        ).fetchall()
        known = dict(connection.sql("select name, type from store.extra_columns").fetchall())
        widened = dict(known)
        for name, json_types in found:
            types = {_JSON_TYPES.get(kind.replace("UBIG", "BIG"), "varchar") for kind in json_types}
            types |= {known[name]} if name in known else set()
            is_numeric = types == {"bigint", "double"}
            widened[name] = (
                types.pop() if len(types) == 1 else "double" if is_numeric else "varchar"
            )
        if widened != known:
            connection.execute("delete from store.extra_columns")
            connection.executemany("insert into store.extra_columns values (?, ?)", widened.items())
            create_view(connection, "questions")


def _run_lock(database: Database, run_id: str) -> BaseFileLock:
    return FileLock(database.pending / f"{run_id}.lock", thread_local=False)


def _mark_dead_runs(connection: DuckDBPyConnection, database: Database) -> None:
    running = connection.sql("select run_id from store.runs where status = 'running'").fetchall()
    for (run_id,) in running:
        if not is_alive(database, run_id):
            connection.execute(
                "update store.runs set status = 'interrupted' where run_id = ?", [run_id]
            )


def _refuse_repeat(connection: DuckDBPyConnection, fingerprint: str) -> None:
    complete = connection.execute(
        "select run_id from store.runs where fingerprint = ? and status = 'complete'", [fingerprint]
    ).fetchall()
    if complete:
        raise AlreadyCompleteError(complete[0][0])


def _find_unfinished(connection: DuckDBPyConnection, fingerprint: str) -> str | None:
    """Only the newest start counts: an older failure was superseded by what followed it."""
    newest = connection.execute(
        "select run_id, status = 'complete' or tokens_dropped_at is not null or is_mixed"
        " from store.runs where fingerprint = ? and status != 'running'"
        " order by run_number desc limit 1",
        [fingerprint],
    ).fetchall()
    return next((run_id for run_id, is_closed in newest if not is_closed), None)


def _insert_run(connection: DuckDBPyConnection, description: Row) -> str:
    taken = {run_id for (run_id,) in connection.sql("select run_id from store.runs").fetchall()}
    while (run_id := new_run_id()) in taken:
        pass
    values = {**description, "run_id": run_id, "run_number": next_run_number(connection)}
    if description.get("suite_entry"):
        # A night resumed with another model or other settings must not reuse a tag.
        values["tag"] = _unused_tag(connection, description["tag"])
    connection.execute(
        f"insert into store.runs ({', '.join(values)}, status, started_at)"
        f" values ({', '.join('?' * len(values))}, 'running', now())",
        list(values.values()),
    )
    # Deciding again does not bring back the tokens that the parent has lost.
    connection.execute(
        "update store.runs as own set tokens_dropped_at = parent.tokens_dropped_at"
        " from store.runs as parent where own.run_id = ? and parent.run_id = own.parent_run_id",
        [run_id],
    )
    return run_id


def _unused_tag(connection: DuckDBPyConnection, tag: str) -> str:
    taken = {tag for (tag,) in connection.sql("select tag from store.runs").fetchall()}
    entry, _, night = tag.rpartition("@")
    while f"{entry}@{night}" in taken:
        night = following_night(night)
    return f"{entry}@{night}"


def _reopen(connection: DuckDBPyConnection, run_id: str) -> None:
    """Failed questions lose their rows and are done again; their attempts stay."""
    for table in reversed((*EVIDENCE, *DECISIONS)):
        connection.execute(
            f"delete from store.{table} where run_id = $run_id and question_id in ("
            " select question_id from store.questions"
            " where run_id = $run_id and error is not null)",
            {"run_id": run_id},
        )
    connection.execute(
        "update store.runs set status = 'running', message = null, finished_at = null"
        " where run_id = ?",
        [run_id],
    )
