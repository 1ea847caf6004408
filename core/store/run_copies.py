"""Copying a finished run out of a database, and adding one that was made elsewhere."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.model.keys import new_run_id
from ppcv.core.store.database import Database, fetch_frame
from ppcv.core.store.runs import next_run_number, register_extra_columns

# Some rows of the store's tables, by table name.
Tables = Mapping[str, pl.DataFrame]

# Plain decoding's responses, all samples of a main method that samples, and each method's pick.
_SCORED_RESPONSES = """
select responses.*
from store.responses
left join store.methods using (run_id, method)
left join store.verdicts using (run_id, question_id, method)
where responses.run_id = $run_id
qualify
    methods.is_plain
    or (methods.is_main and methods.budget = 'samples')
    or 1 = row_number() over (
        partition by responses.question_id, responses.method
        order by
            responses.branch is distinct from verdicts.branch,
            responses.answer is distinct from verdicts.answer,
            responses.is_correct is distinct from verdicts.is_correct,
            responses.branch,
            responses.variant
    )
order by responses.question_id, responses.method, responses.branch, responses.variant
"""
# A rerun's questions still name the harness that scored its parent.
_QUESTIONS = """
select questions.* replace (case when parent_run_id is null then scored_by end as scored_by)
from store.questions inner join store.runs using (run_id)
where run_id = $run_id
order by ordinal
"""
# When a run gives up its tag, the tag must not go back to naming an older run.
_RETIRE_TAG = """
update store.runs as older set tag = null
from store.runs as own
where
    own.run_id = $run_id and own.tag != $tag
    and older.tag = own.tag and older.run_number < own.run_number
"""
# A response that came from a cache was another run's, and is no evidence about this run's model.
_DISOWN_CACHED = """
update store.attempts set run_id = ''
where attempt_id in (select attempt_id from store.calls where run_id = $run_id and is_cached)
"""
_SOLVE_CALLS = "from store.calls where run_id = $run_id and stage = 'solve'"
_RUN = "from store.runs where run_id = $run_id"
_GATED_ROWS = {
    "runs": _RUN,
    "models": f"from store.models semi join ({_RUN}) using (model_id)",
    "methods": "from store.methods where run_id = $run_id order by method",
    "questions": _QUESTIONS,
    "verdicts": "from store.verdicts where run_id = $run_id order by question_id, method",
    "responses": _SCORED_RESPONSES,
    "calls": f"{_SOLVE_CALLS} order by question_id, variant, branch",
    "attempts": f"from store.attempts semi join ({_SOLVE_CALLS}) using (attempt_id)",
}


class AddedRun(NamedTuple):
    run_id: str
    is_new: bool


def read_gated_rows(database: Database, run_id: str) -> dict[str, pl.DataFrame]:
    """The rows of a run that a comparison reads: no tokens, paraphrases or losing rollouts."""
    with database.read() as connection:
        return {
            table: fetch_frame(connection, query, {"run_id": run_id})
            for table, query in _GATED_ROWS.items()
        }


def add_run(database: Database, tables: Tables, *, tag: str | None) -> AddedRun:
    """Store a run's rows under a new id, as the latest run.

    If a run with its fingerprint is stored already, that one becomes the latest instead, and takes
    the new `meta`. Either way `tag`, if given, replaces the run's own.
    """
    run = tables["runs"].row(0, named=True)
    database.create()
    register_extra_columns(database, tables["questions"])
    with database.write() as connection:
        same = "select run_id from store.runs where fingerprint = ?"
        stored = connection.execute(same, [run["fingerprint"]]).fetchall()
        run_id = stored[0][0] if stored else _insert(connection, tables)
        connection.execute(_RETIRE_TAG, {"run_id": run_id, "tag": tag})
        connection.execute(
            "update store.runs set run_number = ?, tag = coalesce(?, tag),"
            " meta = json_merge_patch(coalesce(meta, '{}'), ?) where run_id = ?",
            [next_run_number(connection), tag, run["meta"] or "{}", run_id],
        )
    return AddedRun(run_id, is_new=not stored)


def _insert(connection: DuckDBPyConnection, tables: Tables) -> str:
    """Insert the rows, but for a model that is known already, and return the run's new id."""
    taken = {run_id for (run_id,) in connection.sql("select run_id from store.runs").fetchall()}
    while (run_id := new_run_id()) in taken:
        pass
    for table, rows in tables.items():
        is_model = table == "models"
        own = rows if is_model else rows.with_columns(run_id=pl.lit(run_id))
        connection.register("arrivals", own.to_arrow())
        unknown = "anti join store.models using (model_id)" if is_model else ""
        connection.execute(f"insert into store.{table} by name from arrivals {unknown}")
    connection.execute(_DISOWN_CACHED, {"run_id": run_id})
    return run_id
