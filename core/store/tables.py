"""The store's per-question tables as Polars schemas, read from the migrations themselves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import duckdb

from ppcv.core.store.views import list_sql, read_sql

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]

# What the stages gather, and what SQL decides from it.
EVIDENCE = ("questions", "calls", "paraphrases", "forks", "candidates", "responses", "failures")
DECISIONS = ("weights", "equal_answers", "branch_scores", "verdicts")


@cache
def _schemas() -> dict[str, pl.Schema]:
    with duckdb.connect() as connection:
        connection.execute("create schema store")
        for name in list_sql("migrations"):
            connection.execute(read_sql(f"migrations/{name}.sql"))
        names = connection.sql("select table_name from duckdb_tables()").fetchall()
        return {
            name: connection.sql(f"select * from store.{name}").pl().schema for (name,) in names
        }


def schema_of(table: str) -> pl.Schema:
    return _schemas()[table]


def frame_of(table: str, rows: Iterable[Mapping[str, Any]] = ()) -> pl.DataFrame:
    """Rows as a frame of that table; a column that a row lacks is null."""
    import polars as pl  # Not at the top, so that `ppcv show` starts without it.

    return pl.DataFrame(list(rows), schema=schema_of(table))
