"""The decision rule, run mid-job on a shard's frames so that the model never waits for the file."""

import threading
from collections.abc import Mapping
from functools import cache

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.store.database import fetch_frame
from ppcv.core.store.tables import frame_of, schema_of
from ppcv.core.store.views import with_dependencies

# Raise this when a file in sql/views/rule changes what is decided.
RULE_VERSION = 1

_TURN = threading.Lock()


def apply_rule(name: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The rows of view `rule.NAME` over these frames, shaped as table `store.NAME`."""
    with _TURN:
        connection, tables = _empty_store(name)
        connection.begin()
        try:
            for table in tables:
                if table in frames and frames[table].height:
                    connection.register("arrivals", frames[table].to_arrow())
                    connection.execute(f"insert into store.{table} by name select * from arrivals")
            decided = fetch_frame(connection, f"select * from rule.{name} order by all")
        finally:
            connection.rollback()
    return decided.cast(schema_of(name)).select(schema_of(name).names())


@cache
def _empty_store(name: str) -> tuple[DuckDBPyConnection, set[str]]:
    """A rule's views over empty tables. Making them takes longer than a shard's query."""
    views = with_dependencies([f"rule.{name}"])
    references = {reference for view in views for reference in view.references}
    tables = {r.removeprefix("store.") for r in references if r.startswith("store.")}
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("set enable_progress_bar = false; create schema store; create schema rule")
    for table in tables:
        connection.register("arrivals", frame_of(table).to_arrow())
        connection.execute(f"create table store.{table} as select * from arrivals")
    for view in views:
        connection.execute(f"create view {view.name} as {view.query}")
    return connection, tables
