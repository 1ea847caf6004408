"""The broken questions that go into an explanation, and the rows that come out."""

import polars as pl

from ppcv.core.model.trace import Trace
from ppcv.core.store.database import Database
from ppcv.core.store.tables import Row, frame_of
from ppcv.core.store.views import read_sql


def read_broken(database: Database, base: str, new: str, limit: int | None) -> pl.DataFrame:
    """Of the first so many, those that have no explanation yet."""
    wanted = {"base": base, "new": new, "limit": limit}
    return database.query(read_sql("drift/broken.sql"), wanted).filter(~pl.col("is_explained"))


def open_account(database: Database, run_id: str, stage: str) -> set[str]:
    """Lists the stage among the run's costs, and returns the attempts that it has paid for."""
    with database.write() as connection:
        connection.execute(
            "update store.runs set cost_stages = cost_stages || [$2]"
            " where run_id = $1 and $2 not in cost_stages",
            [run_id, stage],
        )
        paid = "select attempt_id::varchar from store.calls where run_id = ? and stage = ?"
        return {each for (each,) in connection.execute(paid, [run_id, stage]).fetchall()}


def explained_rows(
    key: Row, trace: Trace, found: Row | None, paid: set[str]
) -> dict[str, pl.DataFrame]:
    key = key | {"question_id": trace.question.question_id}
    calls = {each.attempt_id: key | vars(each) for each in trace.calls}
    return {
        "calls": frame_of("calls", (row for name, row in calls.items() if name not in paid)),
        "explanations": frame_of("explanations", [key | found] if found else []),
    }
