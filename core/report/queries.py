"""Running the files in sql/report. Their rows stay inside this package."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql


def read_rows(database: Database, name: str, /, **parameters: object) -> list[Row]:
    """The rows of sql/report/NAME.sql."""
    with database.read() as connection:
        return fetch_rows(connection, read_sql(f"report/{name}.sql"), parameters)


def read_by_run(database: Database, name: str, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    """The rows of one file for all these runs, from one query. Any other id gives no rows."""
    return grouped(read_rows(database, name, run_ids=run_ids) if run_ids else (), "run_id")


def grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """The rows by their value in a column, in their order. Any other value gives no rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups
