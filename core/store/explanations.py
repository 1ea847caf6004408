"""Explanations in the store: the broken questions that go in, and the rows that come out."""

from collections.abc import Collection
from dataclasses import asdict

import polars as pl

from ppcv.core.model.drift import BreakingToken, BrokenAnswer, TurningPoint
from ppcv.core.model.trace import Trace, TraceId
from ppcv.core.store.attempts import attempts_by_id
from ppcv.core.store.database import Database
from ppcv.core.store.questions import golds_by_id
from ppcv.core.store.tables import frame_of
from ppcv.core.store.views import read_sql

_BREAKING_TOKENS = """
select breaking_tokens.*, question
from breaking_tokens inner join questions using (run_id, question_id)
where base_run_id = ? and run_id = ?
order by
    is_noise,
    wrong_answer is null,
    row_number() over (partition by is_noise, wrong_answer is null, token_kind order by ordinal),
    token_kind not in ('digit', 'operator'),
    ordinal
"""


def read_broken(database: Database, base: str, new: str) -> pl.DataFrame:
    """The new run's broken questions, as sql/drift/broken.sql lists them."""
    return database.query(read_sql("drift/broken.sql"), {"base": base, "new": new})


def load_broken(database: Database, broken: pl.DataFrame) -> dict[TraceId, BrokenAnswer]:
    """Those questions with their golds and the tokens of both responses."""
    ids = broken["base_attempt_id", "attempt_id"].rows()
    attempts = attempts_by_id(database, [each for pair in ids for each in pair])
    return {
        name: BrokenAnswer(asked, attempts[base], attempts[new])
        for (name, asked), (base, new) in zip(golds_by_id(broken).items(), ids, strict=True)
    }


def read_breaking_tokens(database: Database, base: str, new: str) -> list[BreakingToken]:
    """The stored explanations of two runs: each type of token in turn, and noise last."""
    return [BreakingToken(**r) for r in database.query(_BREAKING_TOKENS, [base, new]).to_dicts()]


def add_cost_stage(database: Database, run_ids: Collection[str], stage: str) -> set[str]:
    """List a stage among these runs' costs. Returns the attempts already charged to it."""
    with database.write() as connection:
        connection.execute(
            "update store.runs set cost_stages = cost_stages || [$2]"
            " where run_id in $1 and $2 not in cost_stages",
            [list(run_ids), stage],
        )
        paid = "select attempt_id::varchar from store.calls where run_id in ? and stage = ?"
        return {each for (each,) in connection.execute(paid, [list(run_ids), stage]).fetchall()}


def explained_rows(
    base_run_id: str, trace: Trace, found: TurningPoint | None, paid: set[str]
) -> dict[str, pl.DataFrame]:
    """One question's explanation, if it has one, and those of its calls that are not yet `paid`."""
    key = {"base_run_id": base_run_id, "run_id": trace.run_id}
    key["question_id"] = trace.question.question_id
    calls = {each.attempt_id: key | vars(each) for each in trace.calls}
    return {
        "calls": frame_of("calls", (row for name, row in calls.items() if name not in paid)),
        "explanations": frame_of("explanations", [key | asdict(found)] if found else []),
    }
