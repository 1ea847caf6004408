"""Grading all of a question's responses: everything that Python contributes to a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

from ppcv.core.model.method import CONSISTENCY, COT, PATH, Method
from ppcv.core.model.question import GoldQuestion, Question
from ppcv.core.model.stages import DECIDE, GRADE
from ppcv.core.model.trace import EqualAnswers, Failure, Response, Trace, TraceId
from ppcv.core.scoring.grader import Graded, Grader
from ppcv.core.scoring.statements import Extraction


def grade_traces(
    traces: Sequence[Trace],
    golds: Mapping[TraceId, GoldQuestion],
    grader: Grader,
    methods: Sequence[Method],
) -> list[Trace]:
    """The traces with their responses' answers, agreements and scores."""
    pairs = [(golds[trace.id], response) for trace in traces for response in trace.responses]
    results = iter(grader.grade_all(pairs))
    done = []
    for trace in traces:
        graded = list(islice(results, len(trace.responses)))
        responses = _with_answers(trace, graded, grader, methods)
        done.append(
            replace(
                trace,
                responses=responses,
                equal_answers=_equal_answers(trace.question, responses, grader, methods),
                failures=_failures(trace, graded, methods),
                is_scored=grader.can_score(golds[trace.id]),
            )
        )
    return done


def _with_answers(
    trace: Trace, graded: Sequence[Graded], grader: Grader, methods: Sequence[Method]
) -> tuple[Response, ...]:
    """The responses with their answers and scores and, on a branch, what they agree with."""
    question = trace.question
    branching = {method.name for method in methods if method.rule == CONSISTENCY}
    spelled = _stored_forms(question, {each.answer for each in graded if each.answer}, grader)
    answers = {
        (response.method, response.branch, response.variant): spelled[each.answer]
        for response, each in zip(trace.responses, graded, strict=True)
        if each.answer
    }
    responses = []
    for response, each in zip(trace.responses, graded, strict=True):
        method, branch = response.method, response.branch
        answer = answers.get((method, branch, response.variant))
        agrees = keeps_initial = None
        if method in branching:
            agrees = grader.agree(question, answer, answers.get((method, branch, 0)))
            if response.variant == 0:
                keeps_initial = grader.agree(question, answer, answers.get((COT.name, 0, 0)))
        responses.append(
            replace(
                response,
                answer=answer,
                scores=each.scores,
                agrees=agrees,
                keeps_initial=keeps_initial,
            )
        )
    return tuple(responses)


def _stored_forms(
    question: Question, found: set[Extraction], grader: Grader
) -> dict[Extraction, str]:
    """Each answer as it is stored: with its unit only where that decides what it agrees with."""
    stated = {(each.answer, each.with_unit) for each in found if each.unit}
    needs_unit = {
        with_unit
        for (one, one_in_unit), (other, other_in_unit) in combinations(stated, 2)
        if grader.agree(question, one, other) != grader.agree(question, one_in_unit, other_in_unit)
        for with_unit in (one_in_unit, other_in_unit)
    }
    return {each: each.with_unit if each.with_unit in needs_unit else each.answer for each in found}


def _equal_answers(
    question: Question, responses: Sequence[Response], grader: Grader, methods: Sequence[Method]
) -> tuple[EqualAnswers, ...]:
    """The voting methods' answers that are written differently but agree, in both orders."""
    voting = {method.name for method in methods if method.rule not in (PATH, CONSISTENCY)}
    ballots = {each.answer for each in responses if each.answer and each.method in voting}
    return tuple(
        EqualAnswers(*each_way)
        for pair in combinations(sorted(ballots), 2)
        if grader.agree(question, *pair)
        for each_way in (pair, pair[::-1])
    )


def _failures(
    trace: Trace, graded: Sequence[Graded], methods: Sequence[Method]
) -> tuple[Failure, ...]:
    """The earlier stages' failures, and one for each method with a response that has no score."""
    earlier = [failure for failure in trace.failures if failure.stage != DECIDE.name]
    unjudged = {failure.method for failure in earlier if failure.stage == GRADE.name}
    errors = {
        response.method: each.error
        for response, each in zip(trace.responses, graded, strict=True)
        if each.error and response.method not in unjudged
    }
    if COT.name in errors:  # A branching method falls back on the plain response.
        errors |= {m.name: errors[COT.name] for m in methods if m.rule == CONSISTENCY}
    return (*earlier, *(Failure(DECIDE.name, method, error) for method, error in errors.items()))
