"""Running the queries in sql/rules over frames, in memory: a run never waits for the database."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache

import duckdb
import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.model.method import Method
from ppcv.core.store.tables import frame_of, schema_of
from ppcv.core.store.views import View, literal, read_sql, stored_views, views_in, with_dependencies

# Raise this when a file in sql/rules changes what is decided.
RULE_VERSION = 3

_LOCK = threading.Lock()


def apply_rule(
    name: str,
    frames: Mapping[str, pl.DataFrame],
    methods: Sequence[Method] = (),
    **variables: float,
) -> pl.DataFrame:
    """The rows of sql/rules/NAME.sql over these frames, shaped as the table of that name."""
    decided = _select(f"rule.{name}", frames, methods, variables)
    return decided.cast(schema_of(name)).select(schema_of(name).names())


def view_of(name: str, frames: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The rows that a public view would have if the store held just these frames."""
    return _select(name, frames, (), {})


def _select(
    view: str,
    frames: Mapping[str, pl.DataFrame],
    methods: Sequence[Method],
    variables: Mapping[str, float],
) -> pl.DataFrame:
    """Load the frames into an empty store, select all of a view, and roll the store back."""
    with _LOCK:
        connection, tables = _empty_store(view, tuple(methods))
        for variable, value in variables.items():
            connection.execute(f"set variable {variable} = {value!r}")
        connection.begin()
        try:
            for table in tables:
                if table in frames and frames[table].height:
                    connection.register("arrivals", frames[table].to_arrow())
                    connection.execute(f"insert into store.{table} by name select * from arrivals")
            rows: pl.DataFrame = connection.sql(f"select * from {view} order by all").pl()
        finally:
            connection.rollback()
    return rows


@cache
def _empty_store(name: str, methods: tuple[Method, ...]) -> tuple[DuckDBPyConnection, set[str]]:
    """A connection with this view over empty tables, and their names. It is slow to make."""
    known = stored_views() | views_in("rules", prefix="rule.") | {"rule.picks": _picks(methods)}
    views = with_dependencies([name], known)
    references = {reference for view in views for reference in view.references}
    tables = {r.removeprefix("store.") for r in references if r.startswith("store.")}
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("set enable_progress_bar = false")
    connection.execute("create schema store; create schema shared; create schema rule")
    connection.execute(read_sql("statistics.sql"))
    for table in tables:
        connection.register("arrivals", frame_of(table).to_arrow())
        connection.execute(f"create table store.{table} as select * from arrivals")
    for view in views:
        connection.execute(f"create view {view.name} as {view.query}")
    return connection, tables


def _picks(methods: tuple[Method, ...]) -> View:
    """The view rule.picks: the union of each method's own rule, over that method's rows."""
    picks = [
        f"select * from ({rule.read_text(encoding='utf-8')}\n) where method in"
        f" ({', '.join(literal(method.name) for method in methods if method.rule == rule)})"
        for rule in dict.fromkeys(method.rule for method in methods)
    ]
    return View("rule.picks", " union all by name ".join(picks))
