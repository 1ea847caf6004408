"""Extract and compare answers, then let SQL choose. Only this stage is shown the golds."""

from dataclasses import replace
from itertools import combinations

from ppcv.core.answers import Grader
from ppcv.core.execution.session import session_for
from ppcv.core.execution.shard import Shard
from ppcv.core.method.methods import CONSISTENCY, COT, METHODS
from ppcv.core.method.responses import extract
from ppcv.core.method.stages import DECIDE
from ppcv.core.method.trace import EqualAnswers, Response, Trace
from ppcv.core.store.traces import decided_rows
from ppcv.tasks.stage import shard_task


def grade(trace: Trace, grader: Grader, gold: str | None) -> Trace:
    """Put answers on the responses: all that Python contributes to a decision."""
    question = trace.question
    found = {(r.method, r.branch, r.variant): extract(grader, question, r) for r in trace.responses}
    answers = {cell: each.answer for cell, each in found.items() if each}

    def graded(response: Response) -> Response:
        answer = answers.get((response.method, response.branch, response.variant))
        is_correct = agrees = keeps_initial = None
        if gold is not None:
            is_correct = grader.is_correct(
                answer, gold, choices=question.choices, labels=question.labels
            )
        if METHODS[response.method].rule == CONSISTENCY:
            agrees = grader.are_equal(answer, answers.get((response.method, response.branch, 0)))
            if response.variant == 0:
                keeps_initial = grader.are_equal(answer, answers.get((COT.name, 0, 0)))
        return replace(
            response,
            answer=answer,
            is_correct=is_correct,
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


def _decide(shard: Shard) -> Shard:
    plan, questions = shard.plan, shard.rows["questions"]
    grader, golds = session_for(plan).grader, dict(questions["question_id", "gold"].rows())
    graded = [grade(trace, grader, golds[trace.question.question_id]) for trace in shard.traces]
    shard.rows = decided_rows(plan.run_id, questions, graded, plan.settings)
    return shard


task = shard_task(DECIDE, _decide)
