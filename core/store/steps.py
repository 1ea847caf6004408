"""Running a folder of SQL files in turn, each into a temporary table that later ones read."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from duckdb import DuckDBPyConnection

from ppcv.core.store.database import fetch_frame, fetch_rows
from ppcv.core.store.views import read_sql

if TYPE_CHECKING:
    from collections.abc import Callable

    import polars as pl

Record = TypeVar("Record")


class Steps:
    """The files of sql/FOLDER on one connection. A table is named after its file."""

    def __init__(self, connection: DuckDBPyConnection, folder: str) -> None:
        self._connection, self._folder = connection, folder

    def set_variables(self, **variables: object) -> None:
        for name, value in variables.items():
            self._connection.execute(f"set variable {name} = ?", [value])

    def add_frames(self, **frames: pl.DataFrame) -> None:
        """Let the SQL read each frame as a table of its keyword's name."""
        for name, frame in frames.items():
            self._connection.register(name, frame.to_arrow())

    def run(self, *steps: str) -> None:
        """Make, or make again, the table of each step."""
        for step in steps:
            self._connection.execute(f"create or replace temp table {step} as {self._text(step)}")

    def run_script(self, name: str) -> None:
        """Execute a file's statements as they are, without making a table of its name."""
        self._connection.execute(self._text(name))

    def records(self, step: str, record: Callable[..., Record]) -> list[Record]:
        """The rows of a step that has run, each passed to `record` by keyword."""
        return [record(**row) for row in fetch_rows(self._connection, f"from {step}")]

    def frame(self, step: str) -> pl.DataFrame:
        """The table of a step that has run."""
        return fetch_frame(self._connection, f"from {step}")

    def _text(self, name: str) -> str:
        return read_sql(f"{self._folder}/{name}.sql")
