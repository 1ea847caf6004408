"""Rows of the table `questions` as typed records."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from ppcv.core.model.question import GoldQuestion, Question, Turn
from ppcv.core.model.trace import Trace, TraceId


def new_traces(questions: pl.DataFrame) -> list[Trace]:
    """An empty trace for each question."""
    return [
        Trace(question_of(row), row.get("run_id") or "") for row in questions.iter_rows(named=True)
    ]


def questions_of(questions: pl.DataFrame) -> list[Question]:
    return list(map(question_of, questions.iter_rows(named=True)))


def gold_questions(questions: pl.DataFrame) -> list[GoldQuestion]:
    return [
        GoldQuestion(question_of(row), row["gold"], bool(row.get("is_excluded")), _file_row(row))
        for row in questions.iter_rows(named=True)
    ]


def golds_by_id(questions: pl.DataFrame) -> dict[TraceId, GoldQuestion]:
    """A shard's questions with their golds, by the id of each one's trace."""
    return dict(
        zip(questions["run_id", "question_id"].rows(), gold_questions(questions), strict=True)
    )


def question_of(row: Mapping[str, Any]) -> Question:
    """One row as a Question. A missing column, such as a stored row's `paraphrases`, is empty."""
    return Question(
        row["question_id"],
        row["question"],
        choices=tuple(row.get("choices") or ()),
        labels=tuple(row.get("labels") or ()),
        paraphrases=tuple(row.get("paraphrases") or ()),
        # A batch that an earlier release left pending has no kind.
        kind=row.get("kind") or "math",
        is_multi_select=bool(row.get("is_multi_select")),
        system_turn=row.get("system_turn"),
        earlier_turns=_turns(row.get("earlier_turns")),
        passage=row.get("passage"),
        unit=row.get("unit"),
        tools=row.get("tools"),
        template_values=json.loads(row.get("template_values") or "{}"),
        example_turns=_turns(row.get("example_turns")),
        scored_example_turns=_turns(row.get("example_turns"), "scored"),
        stored_key=row.get("question_key"),
    )


def _file_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row that a scorer gets: the file's columns by their own names, and `gold`."""
    # Formats 1 and 2 did not keep the file's names for these.
    ours = {"id": row["question_id"], "question": row["question"], "answer": row["gold"]}
    used = json.loads(row["used_columns"]) if row.get("used_columns") else ours
    return {"gold": row["gold"], **json.loads(row.get("extra") or "{}"), **used}


def _turns(text: str | None, form: str = "content") -> tuple[Turn, ...]:
    """Read turns from JSON, taking each one's text from the key `form` if it has that."""
    turns = json.loads(text) if text else ()
    return tuple(Turn(turn["role"], turn.get(form, turn["content"])) for turn in turns)
