"""Generating whole responses, and counting their votes."""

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
from ppcv.core.scoring import Grader


async def respond(
    trace: Trace,
    context: Context,
    *,
    branch: int = 0,
    variant: int = 0,
    sampling: Sampling | None = None,
) -> Response:
    """Generate a whole response to one wording of the question."""
    prompt, cell = context.prompt(trace, variant), Cell(branch=branch, variant=variant)
    most = context.settings.max_tokens
    attempt = await context.model.generate(prompt, max_tokens=most, sampling=sampling, **cell)
    response = as_response(trace, context, (), attempt, branch=branch, variant=variant)
    if "probabilities" in context.method.abilities:
        own = await context.model.own_probability(prompt, attempt, **cell)
        return replace(response, probability=own)
    return response


async def solve_wordings(trace: Trace, context: Context) -> Trace:
    """Add the greedy response to each wording: the original and its paraphrases."""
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
    """The text, preceded by the think block's opening tag if the response never closed it."""
    block = find_block(prompt.open_thought)
    return prompt.open_thought + text if block and block.closer not in text else text


def path_as_response(trace: Trace, context: Context, branch: int = 0) -> Response:
    """The plain greedy response as one of this method's, with no tokens generated anew."""
    path = as_response(trace, context, (), trace.solved_path, branch=branch, variant=0)
    return replace(path, prefix_tokens=path.generated_tokens, generated_tokens=0)


def top_two_votes(
    grader: Grader, question: Question, responses: Iterable[Response]
) -> tuple[int, int]:
    """The votes for the leading answer, and for the best answer that differs from it.

    This only tells a method when to stop. The winner is chosen in sql/rules/vote.sql.
    """
    found = (grader.find_answer(question, response) for response in responses)
    counts = Counter(each.with_unit for each in found if each)
    agree = partial(grader.agree, question)
    votes = Counter({a: sum(n for b, n in counts.items() if agree(a, b)) for a in counts})
    for leader, most in votes.most_common(1):
        return most, max((n for a, n in votes.items() if not agree(a, leader)), default=0)
    return 0, 0
