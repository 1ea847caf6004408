"""Reading runs' records: finding a run by name, and how far it has come."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection
from filelock import BaseFileLock, FileLock, Timeout

from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.store.database import Database, fetch_frame, fetch_rows
from ppcv.core.store.tables import Row
from ppcv.core.store.views import create_view

if TYPE_CHECKING:
    import polars as pl

_RUNS = """
select run_id, tag, started_at, status, model, dataset, questions, parent_run_id
from runs order by run_number desc, started_at desc
"""
_ACCURACIES = """
select run_id, method, accuracy from method_accuracy inner join methods using (run_id, method)
where is_plain or is_main order by not is_plain, method
"""
_THESE_RUNS = "run_id in (select unnest(?::varchar[]))"
_JSON_TYPES = {"BOOLEAN": "boolean", "BIGINT": "bigint", "DOUBLE": "double"}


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
        hint = " A night's run is named SUITE/SET@NIGHT." * ("@" in name and "/" not in name)
        raise InputError(
            f"There is no run '{name}' in {database.path}.{hint} `ppcv runs` lists them."
        )
    return _run_info(found[0])


def find_runs(database: Database, run_ids: Iterable[str]) -> dict[str, RunInfo]:
    """The runs with these ids, by id. An unknown id is left out."""
    query = f"select * from runs where {_THESE_RUNS}"
    with database.read() as connection:
        found = fetch_rows(connection, query, [list(run_ids)])
    return {run["run_id"]: _run_info(run) for run in found}


def list_runs(database: Database) -> pl.DataFrame:
    """Every run, newest first, with the accuracy of plain decoding and of its main method."""
    import polars as pl

    accuracies = database.query(_ACCURACIES).pivot("method", index="run_id")
    listed = database.query(_RUNS).join(accuracies, "run_id", "left", maintain_order="left")
    # A killed run could not record its own end.
    statuses = [
        "interrupted" if status == "running" and not is_alive(database, run_id) else status
        for run_id, status in listed.select("run_id", "status").rows()
    ]
    listed = listed.with_columns(status=pl.Series(statuses, dtype=pl.String))
    return listed.select(pl.exclude("parent_run_id"), "parent_run_id")


def _run_info(run: Row) -> RunInfo:
    return RunInfo(**run | {name: json.loads(run[name]) for name in ("settings", "meta")})


def next_run_number(connection: DuckDBPyConnection) -> int:
    """The `run_number` that makes a run the latest. Call it in the transaction that stores it."""
    [(last,)] = connection.sql("select coalesce(max(run_number), 0) from store.runs").fetchall()
    return int(last) + 1


def read_finished(database: Database, run_ids: Sequence[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """These runs' finished questions (their ids, keys and errors), and their verdicts."""
    queries = (
        "select run_id, question_id, question_key, error from store.questions",
        "from store.verdicts",
    )
    with database.read() as connection:
        questions, verdicts = (
            fetch_frame(connection, f"{query} where {_THESE_RUNS}", [run_ids]) for query in queries
        )
    return questions, verdicts


def read_errors(database: Database, run_ids: Sequence[str]) -> dict[str, list[str | None]]:
    """For each of these runs, each finished question's error, or None if it had none."""
    query = f"select run_id, list(error) from store.questions where {_THESE_RUNS} group by run_id"
    with database.read() as connection:
        found = dict(connection.execute(query, [run_ids]).fetchall())
    return {run_id: found.get(run_id, []) for run_id in run_ids}


def is_alive(database: Database, run_id: str) -> bool:
    """Whether a process is working on this run now."""
    if not (database.pending / f"{run_id}.lock").exists():
        return False
    try:
        with run_lock(database, run_id).acquire(blocking=False):
            return False
    except Timeout:
        return True


def register_extra_columns(database: Database, *questions: pl.DataFrame) -> None:
    """Show these sets' own columns in the view `questions`. A column's type only ever widens."""
    import polars as pl

    extras = pl.concat(each.select("extra") for each in questions).unique()
    with database.write() as connection:
        connection.register("arrivals", extras.to_arrow())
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


def run_lock(database: Database, run_id: str) -> BaseFileLock:
    """The lock that a run's process holds for as long as the run is under way."""
    return FileLock(database.pending / f"{run_id}.lock", thread_local=False)
