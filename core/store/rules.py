"""The decision rule, run mid-job on a shard's frames so that the model never waits for the file."""

import threading
from collections.abc import Mapping

import duckdb
import polars as pl

from ppcv.core.store.tables import frame_of, schema_of
from ppcv.core.store.views import with_dependencies

# Raise this when a file in sql/views/rule changes what is decided.
RULE_VERSION = 1

# Each query has a small database of its own; this bounds their memory.
_TURNS = threading.Semaphore(2)


def apply_rule(name: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The rows of view `rule.NAME` over these frames, shaped as table `store.NAME`."""
    views = with_dependencies([f"rule.{name}"])
    references = {reference for view in views for reference in view.references}
    tables = [r.removeprefix("store.") for r in references if r.startswith("store.")]
    with _TURNS, duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("create schema store; create schema rule")
        for table in tables:
            frame = frames[table] if table in frames else frame_of(table)
            connection.register(f"{table}_frame", frame.to_arrow())
            connection.execute(f"create table store.{table} as select * from {table}_frame")
        for view in views:
            connection.execute(f"create view {view.name} as {view.query}")
        decided = connection.sql(f"select * from rule.{name} order by all").pl()
    return decided.select(pl.col(column).cast(kind) for column, kind in schema_of(name).items())
