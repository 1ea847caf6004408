"""Extract and compare answers, then let SQL choose. Only scoring is shown the golds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import polars as pl

from ppcv.core.model.method import CONSISTENCY, COT, Method
from ppcv.core.model.question import Question
from ppcv.core.model.stages import DECIDE, GRADE
from ppcv.core.model.trace import EqualAnswers, Failure, Response, Trace
from ppcv.core.runtime.shard import Shard
from ppcv.core.scoring import Extraction, Grader, asked_as
from ppcv.core.scoring.judged import read_judgement
from ppcv.core.store.methods import method_rows
from ppcv.core.store.questions import file_row
from ppcv.core.store.tables import frame_of
from ppcv.core.store.traces import decided_rows, rule_verdicts
from ppcv.core.store.user_rule import UserRule
from ppcv.tasks.responses import extract
from ppcv.tasks.stage import shard_task

Row = Mapping[str, Any]


def decide(shard: Shard) -> Shard:
    plan, questions, grader = shard.plan, shard.rows["questions"], shard.session.grader
    rows = {row["question_id"]: row for row in questions.iter_rows(named=True)}
    graded = [grade(t, grader, rows[t.question.question_id], plan.methods) for t in shard.traces]
    shard.rows = decided_rows(plan.run_id, questions, graded, plan.settings, plan.methods)
    if plan.rule:
        shard.rows["verdicts"].vstack(_follow_rule(shard, plan.rule, graded, rows), in_place=True)
    return shard


def grade(trace: Trace, grader: Grader, row: Row, methods: Sequence[Method]) -> Trace:
    """Put answers and scores on the responses: all that Python contributes to a decision."""
    question, kind = trace.question, trace.question.kind
    branching = {method.name for method in methods if method.rule == CONSISTENCY}
    # Their responses are the options themselves, which come with their labels.
    labelled = {method.name for method in methods if method.rule.name == "likelihood.sql"}
    found = {
        (r.method, r.branch, r.variant): Extraction(r.answer or "", 0)
        if r.method in labelled
        else extract(grader, question, r)
        for r in trace.responses
    }
    spelled = _spell(grader, {each for each in found.values() if each})
    answers = {cell: spelled[each] for cell, each in found.items() if each}

    def graded(response: Response) -> Response:
        method, branch = response.method, response.branch
        answer = answers.get((method, branch, response.variant))
        agrees = keeps_initial = None
        if method in branching:
            agrees = grader.are_equal(answer, answers.get((method, branch, 0)), kind=kind)
            if response.variant == 0:
                keeps_initial = grader.are_equal(answer, answers.get((COT.name, 0, 0)), kind=kind)
        is_correct = (
            _score_answer(grader, question, row, answer)
            if method in labelled
            else score(grader, question, row, response)
        )
        return replace(
            response,
            answer=answer,
            is_correct=is_correct,
            score=None,
            agrees=agrees,
            keeps_initial=keeps_initial,
        )

    responses = tuple(map(graded, trace.responses))
    ballots = {
        r.answer for r in responses if r.answer and r.agrees is None and r.method != COT.name
    }
    equal_answers = tuple(
        EqualAnswers(*each_way)
        for pair in combinations(sorted(ballots), 2)
        if grader.are_equal(*pair, kind=kind)
        for each_way in (pair, pair[::-1])
    )
    trace = replace(trace, responses=responses, equal_answers=equal_answers)
    return _with_unjudged(trace, row) if kind == "judged" else trace


def score(grader: Grader, question: Question, row: Row, response: Response) -> bool | None:
    """Whether a response is right. `row` is its question's, from the table `questions`."""
    if row.get("is_excluded") or (row["gold"] is None and not grader.scorer):
        return None
    if response.finish_reason == "refusal":
        return False
    if question.kind == "judged":
        return read_judgement(response.judgement or "") if _is_judged(response, row) else None
    return grader.grade(
        response.text,
        row["gold"],
        unit=question.unit,
        is_truncated=response.finish_reason == "length",
        row=file_row(row) if grader.scorer else None,
        **asked_as(question),
    ).is_correct


def _score_answer(grader: Grader, question: Question, row: Row, answer: str | None) -> bool | None:
    if grader.scorer and not row["is_excluded"]:
        return grader.scorer(file_row(row), answer or "")
    gold = row["gold"]
    return None if gold is None else grader.is_correct(answer, gold, **asked_as(question))


def _spell(grader: Grader, found: set[Extraction]) -> dict[Extraction, str]:
    """Each answer as it is stored: with its unit only where that decides what it agrees with."""
    stated = {(each.answer, each.with_unit) for each in found if each.unit}
    telling = {
        with_unit
        for (one, one_in_unit), (other, other_in_unit) in combinations(stated, 2)
        if grader.are_equal(one, other) != grader.are_equal(one_in_unit, other_in_unit)
        for with_unit in (one_in_unit, other_in_unit)
    }
    return {each: each.with_unit if each.with_unit in telling else each.answer for each in found}


def _is_judged(response: Response, row: Row) -> bool:
    return response.judgement is not None and response.judged_gold == row["gold"]


def _with_unjudged(trace: Trace, row: Row) -> Trace:
    """An answer that has a gold but no readable judgement against it is an error."""
    failures = [failure for failure in trace.failures if failure.stage != DECIDE.name]
    failed = {failure.method for failure in failures if failure.stage == GRADE.name}
    for each in trace.responses:
        if each.answer and each.is_correct is None and row["gold"] and each.method not in failed:
            cause = (
                f"The grader replied {each.judgement!r:.80}, not correct or incorrect. Name a "
                "better model in [grader], or raise its max_tokens, and"
                if _is_judged(each, row)
                else "The response was not judged against this gold, so"
            )
            failures.append(Failure(DECIDE.name, each.method, f"{cause} rerun with --stage grade."))
    return replace(trace, failures=tuple(failures))


def _follow_rule(
    shard: Shard, rule: UserRule, graded: Sequence[Trace], rows: Mapping[str, Row]
) -> pl.DataFrame:
    run = {"run_id": shard.plan.run_id, "settings": shard.plan.settings.model_dump_json()}
    methods = method_rows(shard.plan.methods, shard.plan.settings.method)
    about = {
        "runs": frame_of("runs", [run]),
        "methods": methods.with_columns(run_id=pl.lit(run["run_id"])),
    }
    answers, grader = rule.answers(shard.rows | about), shard.session.grader
    scored = {}
    for trace in graded:
        question_id = trace.question.question_id
        if (answer := answers.get(question_id)) is not None:
            # Like a vote's winner, it fares as the first response that gave it.
            given = [each.is_correct for each in trace.responses if each.answer == answer]
            own = given or [_score_answer(grader, trace.question, rows[question_id], answer)]
            scored[question_id] = (answer, own[0])
    return rule_verdicts(rule.name, shard.rows, scored, has_scorer=bool(grader.scorer))


task = shard_task(DECIDE, decide)
