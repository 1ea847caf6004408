"""Whole responses: generating one, and finding its answer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ppcv.core.engines.protocol import Prompt, Sampling
from ppcv.core.engines.thinking import find_block
from ppcv.core.model.question import Question
from ppcv.core.model.trace import Attempt, Response, Trace
from ppcv.core.runtime.calls import Cell
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.core.scoring import Extraction, Grader


async def respond(
    trace: Trace,
    context: Context,
    *,
    branch: int = 0,
    variant: int = 0,
    sampling: Sampling | None = None,
) -> Response:
    """A response to one variant, from its start."""
    prompt, cell = context.prompt(trace, variant), Cell(branch=branch, variant=variant)
    most = context.settings.max_tokens
    attempt = await context.model.generate(prompt, max_tokens=most, sampling=sampling, **cell)
    response = as_response(trace, context, (), attempt, branch=branch, variant=variant)
    if "probabilities" in context.method.abilities:
        own = await context.model.own_probability(prompt, attempt, **cell)
        return replace(response, probability=own)
    return response


async def solve_wordings(trace: Trace, context: Context) -> Trace:
    """The greedy response to each variant."""
    solved = await together(respond(trace, context, variant=v) for v in trace.paraphrase_variants)
    return trace.with_responses([path_as_response(trace, context), *solved])


def as_response(
    trace: Trace,
    context: Context,
    prefix: tuple[int, ...],
    attempt: Attempt,
    *,
    branch: int,
    variant: int,
) -> Response:
    """The whole response that `attempt` generated after `prefix`."""
    text = attempt.text
    if prefix:
        token_ids, has_ended = [*prefix, *attempt.token_ids], attempt.finish_reason == "eos"
        text = context.model.tokenizer.response_text(token_ids, has_ended=has_ended)
    return Response(
        context.method.name,
        branch,
        variant,
        with_thought(context.prompt(trace, variant), text),
        attempt.finish_reason,
        prefix_tokens=len(prefix),
        generated_tokens=context.model.length_of(attempt),
        is_retokenized=attempt.is_retokenized,
        probability=attempt.mean_probability,
    )


def with_thought(prompt: Prompt, text: str) -> str:
    """A response that never left the think block of its prompt is marked as all thinking."""
    block = find_block(prompt.open_thought)
    return prompt.open_thought + text if block and block.closer not in text else text


def path_as_response(trace: Trace, context: Context, branch: int = 0) -> Response:
    path = as_response(trace, context, (), trace.solved_path, branch=branch, variant=0)
    return replace(path, prefix_tokens=path.generated_tokens, generated_tokens=0)


def extract(grader: Grader, question: Question, response: Response) -> Extraction | None:
    if response.finish_reason == "refusal":
        return None
    return grader.extract(
        response.text,
        choices=question.choices,
        labels=question.labels,
        kind=question.kind,
        is_multi_select=question.is_multi_select,
        is_truncated=response.finish_reason == "length",
    )


def lead(grader: Grader, question: Question, responses: Iterable[Response]) -> tuple[int, int]:
    """The votes for the leading answer, and for the best that differs from it.

    This only tells a method when to stop. The winner is chosen in sql/rules/vote.sql.
    """
    counts = Counter(found.with_unit for r in responses if (found := extract(grader, question, r)))
    are_equal = partial(grader.are_equal, kind=question.kind)
    votes = Counter({a: sum(n for b, n in counts.items() if are_equal(a, b)) for a in counts})
    for leader, most in votes.most_common(1):
        return most, max((n for a, n in votes.items() if not are_equal(a, leader)), default=0)
    return 0, 0
