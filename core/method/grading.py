"""Putting answers on stored responses: all that Python contributes to a decision."""

from collections.abc import Sequence
from itertools import combinations

from ppcv.core.answers import Extraction, Grader
from ppcv.core.method.questions import Question
from ppcv.core.store.tables import Row

_BRANCHING_METHODS = ("ppcv", "random-token")


def question_of(row: Row) -> Question:
    return Question(
        row["question_id"],
        row["question"],
        tuple(row["choices"] or ()),
        tuple(row["labels"] or ()),
        tuple(row.get("paraphrases") or ()),
    )


def extract(grader: Grader, question: Question, response: Row) -> Extraction | None:
    return grader.extract(
        response["text"],
        choices=question.choices,
        labels=question.labels,
        is_truncated=response["finish_reason"] == "length",
    )


def grade_responses(grader: Grader, question_row: Row, responses: Sequence[Row]) -> list[Row]:
    question, gold = question_of(question_row), question_row["gold"]
    answers = {}
    for response in responses:
        found = extract(grader, question, response)
        answers[_cell(response)] = found.answer if found else None
    graded = []
    for response in responses:
        method, branch, _ = _cell(response)
        answer = answers[_cell(response)]
        row = {**response, "answer": answer, "is_correct": None}
        if gold is not None:
            row["is_correct"] = grader.is_correct(
                answer, gold, choices=question.choices, labels=question.labels
            )
        if method in _BRANCHING_METHODS:
            row["agrees"] = grader.are_equal(answer, answers.get((method, branch, 0)))
            if response["variant"] == 0:
                row["keeps_initial"] = grader.are_equal(answer, answers["cot", 0, 0])
        graded.append(row)
    return graded


def pair_equal_answers(grader: Grader, responses: Sequence[Row]) -> list[Row]:
    """Answers that are written differently and still vote for one another."""
    ballots = [r for r in responses if r["method"] not in ("cot", *_BRANCHING_METHODS)]
    answers = sorted({ballot["answer"] for ballot in ballots} - {None})
    return [
        {**ballots[0], "answer": answer, "other_answer": other}
        for pair in combinations(answers, 2)
        if grader.are_equal(*pair)
        for answer, other in (pair, reversed(pair))
    ]


def _cell(response: Row) -> tuple[str, int, int]:
    return response["method"], response["branch"], response["variant"]
