"""The files in sql/ as views, with the comments that their headers give."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files

from duckdb import DuckDBPyConnection

from ppcv.core.model.keys import content_key

_SQL = files("ppcv.sql")
_COLUMN_COMMENT = re.compile(r"--   (\w+): (.+)")
_REFERENCE = re.compile(r"\b(?:from|join) ([\w.]+)")


@dataclass(frozen=True)
class View:
    name: str
    query: str

    @property
    def grain(self) -> str:
        """What one row stands for: the first line of the file."""
        return self.query.splitlines()[0].removeprefix("-- ")

    @property
    def comments(self) -> dict[str, str]:
        """The columns' descriptions, from the file's header and sql/columns.toml."""
        return _common_comments() | dict(_COLUMN_COMMENT.findall(self.query))

    @property
    def references(self) -> set[str]:
        """The names of the tables and views that the query reads."""
        return set(_REFERENCE.findall(re.sub(r"--.*", "", self.query)))


@cache
def read_sql(path: str) -> str:
    return _SQL.joinpath(path).read_text(encoding="utf-8")


@cache
def _common_comments() -> dict[str, str]:
    """The descriptions that views share for their columns, from sql/columns.toml."""
    return tomllib.loads(read_sql("columns.toml"))


def list_sql(folder: str) -> list[str]:
    """The names of a folder's SQL files, without the suffix."""
    names = (entry.name for entry in _SQL.joinpath(folder).iterdir())
    return sorted(name.removesuffix(".sql") for name in names if name.endswith(".sql"))


@cache
def views_in(folder: str, *, prefix: str = "") -> dict[str, View]:
    """A View for each SQL file in a folder, by `prefix` and the file's name."""
    views = (View(prefix + name, read_sql(f"{folder}/{name}.sql")) for name in list_sql(folder))
    return {view.name: view for view in views}


def stored_views() -> dict[str, View]:
    """The public views, and the private ones that they share with each other and with the rules."""
    return views_in("shared", prefix="shared.") | views_in("views")


def public_views() -> list[str]:
    return list(views_in("views"))


def with_dependencies(names: Iterable[str], views: Mapping[str, View]) -> list[View]:
    """These views and those they read, each after what it needs."""
    needs, unvisited = {}, list(names)
    while unvisited:
        name = unvisited.pop()
        needs[name] = sorted(views[name].references & views.keys() - {name})
        unvisited += needs[name]
    return [views[name] for name in TopologicalSorter(needs).static_order()]


@cache
def views_digest() -> str:
    """A hash of all that defines the stored views. They are rebuilt when it changes."""
    queries = [view.query for view in stored_views().values()]
    return content_key(queries, read_sql("statistics.sql"), read_sql("columns.toml"))


def create_views(connection: DuckDBPyConnection) -> None:
    connection.execute(read_sql("statistics.sql"))
    connection.execute("create schema if not exists shared")
    for view in with_dependencies(stored_views(), stored_views()):
        if view.name in public_views():
            create_view(connection, view.name)
        else:
            connection.execute(f"create or replace view {view.name} as {view.query}")
    connection.execute("delete from store.view_digest")
    connection.execute("insert into store.view_digest values (?)", [views_digest()])


def create_view(connection: DuckDBPyConnection, name: str) -> None:
    """Create or replace a public view, with comments on it and on its columns."""
    view = views_in("views")[name]
    query = _with_extra_columns(connection, view.query) if name == "questions" else view.query
    connection.execute(f"create or replace view {name} as {query}")
    connection.execute(f"comment on view {name} is {literal(view.grain)}")
    comments = view.comments
    for column in connection.sql(f"select * from {name}").columns:
        comment = literal(comments.get(column, "A column of the question file."))
        connection.execute(f"comment on column {name}.{identifier(column)} is {comment}")


def _with_extra_columns(connection: DuckDBPyConnection, query: str) -> str:
    """The query with a typed column added for each of the question files' own columns."""
    taken = {column.lower() for column in connection.sql(query).columns}
    columns = ["*"]
    extras = connection.execute("select name, type from store.extra_columns order by rowid")
    for name, sql_type in extras.fetchall():
        alias = name or "_"
        while alias.lower() in taken:
            alias += "_"
        taken.add(alias.lower())
        pointer = literal("/" + name.replace("~", "~0").replace("/", "~1"))
        columns.append(f"(extra ->> {pointer})::{sql_type} as {identifier(alias)}")
    return f"select {', '.join(columns)} from ({query})"


def literal(text: str) -> str:
    """The text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """The name as a quoted SQL identifier."""
    return '"' + name.replace('"', '""') + '"'
