"""Extract and compare answers, then let SQL choose. Only scoring is shown the golds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import polars as pl

from ppcv.core.answers import Grader
from ppcv.core.model.method import CONSISTENCY, COT, Method
from ppcv.core.model.question import Question
from ppcv.core.model.stages import DECIDE
from ppcv.core.model.trace import EqualAnswers, Response, Trace
from ppcv.core.runtime.shard import Shard
from ppcv.core.store.methods import method_rows
from ppcv.core.store.tables import frame_of
from ppcv.core.store.traces import decided_rows, rule_verdicts
from ppcv.core.store.user_rule import UserRule
from ppcv.tasks.responses import extract
from ppcv.tasks.stage import shard_task


def decide(shard: Shard) -> Shard:
    plan, questions = shard.plan, shard.rows["questions"]
    grader, golds = shard.session.grader, dict(questions["question_id", "gold"].rows())
    graded = [
        grade(trace, grader, golds[trace.question.question_id], plan.methods)
        for trace in shard.traces
    ]
    shard.rows = decided_rows(plan.run_id, questions, graded, plan.settings, plan.methods)
    if plan.rule:
        shard.rows["verdicts"].vstack(_follow_rule(shard, plan.rule, grader, golds), in_place=True)
    return shard


def grade(trace: Trace, grader: Grader, gold: str | None, methods: Sequence[Method]) -> Trace:
    """Put answers on the responses: all that Python contributes to a decision."""
    question = trace.question
    branching = {method.name for method in methods if method.rule == CONSISTENCY}
    found = {(r.method, r.branch, r.variant): extract(grader, question, r) for r in trace.responses}
    answers = {cell: each.answer for cell, each in found.items() if each}

    def graded(response: Response) -> Response:
        answer = answers.get((response.method, response.branch, response.variant))
        agrees = keeps_initial = None
        if response.method in branching:
            agrees = grader.are_equal(answer, answers.get((response.method, response.branch, 0)))
            if response.variant == 0:
                keeps_initial = grader.are_equal(answer, answers.get((COT.name, 0, 0)))
        return replace(
            response,
            answer=answer,
            is_correct=_score(grader, question, answer, gold),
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
        if grader.are_equal(*pair)
        for each_way in (pair, pair[::-1])
    )
    return replace(trace, responses=responses, equal_answers=equal_answers)


def _follow_rule(
    shard: Shard, rule: UserRule, grader: Grader, golds: Mapping[str, str | None]
) -> pl.DataFrame:
    run = {"run_id": shard.plan.run_id, "settings": shard.plan.settings.model_dump_json()}
    methods = method_rows(shard.plan.methods, shard.plan.settings.method)
    about = {
        "runs": frame_of("runs", [run]),
        "methods": methods.with_columns(run_id=pl.lit(run["run_id"])),
    }
    answers = rule.answers(shard.rows | about)
    graded = {
        question_id: (answer, _score(grader, trace.question, answer, golds[question_id]))
        for trace in shard.traces
        if (answer := answers.get(question_id := trace.question.question_id)) is not None
    }
    return rule_verdicts(rule.name, shard.rows, graded)


def _score(grader: Grader, question: Question, answer: str | None, gold: str | None) -> bool | None:
    if gold is None:
        return None
    return grader.is_correct(answer, gold, choices=question.choices, labels=question.labels)


task = shard_task(DECIDE, decide)
