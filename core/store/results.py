"""Reading results as Polars frames. Nothing here imports Prefect or a model."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import load_settings
from ppcv.core.model.stages import STAGES
from ppcv.core.store import Database
from ppcv.core.store.database import Parameters, fetch_frame
from ppcv.core.store.read_only import require_reading
from ppcv.core.store.runs import find_run
from ppcv.core.store.views import public_views

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Run:
    """A stored run. Each frame is read from the database when it is asked for."""

    run_id: str
    status: str
    message: str | None
    db: Path

    def view(self, name: str) -> pl.DataFrame:
        """This run's rows of a public view."""
        return read_view(Database(self.db), name, self.run_id)

    @property
    def final_answers(self) -> pl.DataFrame:
        return self.view("final_answers")

    @property
    def method_accuracy(self) -> pl.DataFrame:
        return self.view("method_accuracy")

    @property
    def stage_costs(self) -> pl.DataFrame:
        return self.view("stage_costs")


def open_database(db: str | Path | None = None, config: str | Path | None = None) -> Database:
    """The database that `db` names, or else the settings."""
    settings = load_settings(config, db=db)
    return Database(settings.db, lock_timeout=settings.lock_timeout)


def load_run(run: str = "latest", *, db: str | Path | None = None) -> Run:
    """The run that an id, a tag or `latest` names."""
    database = open_database(db)
    found = find_run(database, run)
    return Run(found.run_id, found.status, found.message, database.path)


def query(sql: str, parameters: Parameters = None, *, db: str | Path | None = None) -> pl.DataFrame:
    """The result of one query. It cannot change the database or write a file."""
    from ppcv.core.store.exact import fetch_exactly  # It imports Polars.

    database = open_database(db)
    try:
        require_reading(sql)
        with database.read() as connection:
            return fetch_exactly(connection, sql, parameters)
    except duckdb.Error as error:
        raise InputError(
            f"The query failed: {error}\nThe views are {', '.join(public_views())}."
        ) from error


def read_view(database: Database, name: str, run_id: str | None) -> pl.DataFrame:
    """A public view's rows in a stable order: one run's, or with None every run's."""
    if name not in public_views():
        raise InputError(f"There is no view '{name}'. The views are {', '.join(public_views())}.")
    with database.read() as connection:
        columns = connection.sql(f"select * from {name}").columns
        keys = (
            "run_id",
            "check_id",
            "ordinal",
            "question_id",
            "method",
            "budget",
            "branch",
            "attempt",
            "variant",
            "position",
        )
        source = name
        if "question_id" in columns and "ordinal" not in columns:
            ordinals = "(select run_id, question_id, ordinal from store.questions) as places"
            source = f"{name} left join {ordinals} using (run_id, question_id)"
        stage_order = f"coalesce(list_position({list(STAGES)}, stage), 99), stage"
        order = [key for key in keys if key in columns or (key == "ordinal" and source != name)]
        order += [stage_order] * ("stage" in columns)
        where = "" if run_id is None else "where run_id = ?"
        return fetch_frame(
            connection,
            f"select {name}.* from {source} {where} order by {', '.join(order)}",
            None if run_id is None else [run_id],
        )
