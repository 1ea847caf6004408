"""Numbered migrations, with a ledger of those applied."""

from importlib.metadata import version
from pathlib import Path

from duckdb import DuckDBPyConnection

from ppcv.core.model.errors import InputError
from ppcv.core.store.views import create_views, list_sql, read_sql, views_digest

RELEASE = version("ppcv")


def is_current(connection: DuckDBPyConnection, path: Path) -> bool:
    """Whether the file needs no `upgrade`. InputError for a foreign or newer file."""
    if len(_applied(connection, path)) < len(list_sql("migrations")):
        return False
    return connection.sql("select digest from store.view_digest").fetchall() == [(views_digest(),)]


def upgrade(connection: DuckDBPyConnection, path: Path) -> None:
    """Apply the missing migrations and rebuild the views, in one transaction."""
    applied = _applied(connection, path)
    connection.begin()
    connection.execute(
        "create schema if not exists store;"
        "create table if not exists store.migrations"
        " (name varchar not null, release varchar not null, applied_at timestamptz not null)"
    )
    for name in list_sql("migrations"):
        if name not in applied:
            connection.execute(read_sql(f"migrations/{name}.sql"))
            connection.execute("insert into store.migrations values (?, ?, now())", [name, RELEASE])
    create_views(connection)
    connection.commit()


def _applied(connection: DuckDBPyConnection, path: Path) -> dict[str, str]:
    """The migrations applied, with their releases. InputError for a foreign or newer file."""
    tables = connection.sql("select schema_name, table_name from duckdb_tables()").fetchall()
    if not tables and not connection.sql("from duckdb_views() where not internal").fetchall():
        return {}
    if ("store", "migrations") not in tables:
        raise InputError(f"{path} is a DuckDB file that ppcv did not make. Give --db another file.")
    applied = dict(connection.sql("select name, release from store.migrations").fetchall())
    if unknown := sorted(applied.keys() - set(list_sql("migrations"))):
        raise InputError(
            f"{path} was written by a newer ppcv ({applied[unknown[-1]]}; this is {RELEASE}) and "
            "was left untouched. Upgrade ppcv, or give --db another file."
        )
    return applied
