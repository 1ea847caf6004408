"""Whole responses: generating one, and finding its answer."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ppcv.core.engines.protocol import Prompt, Sampling
from ppcv.core.engines.thinking import find_block
from ppcv.core.method.trace import Attempt, Question, Response, Trace

if TYPE_CHECKING:
    from ppcv.core.answers import Extraction, Grader
    from ppcv.core.execution.context import Context


async def respond(
    trace: Trace,
    context: Context,
    *,
    branch: int = 0,
    variant: int = 0,
    sampling: Sampling | None = None,
) -> Response:
    """A response to one variant, from its start."""
    attempt = await context.model.generate(
        context.prompt(trace, variant),
        max_tokens=context.settings.max_tokens,
        sampling=sampling,
        branch=branch,
        variant=variant,
    )
    return as_response(trace, context, (), attempt, branch=branch, variant=variant)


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
        generated_tokens=attempt.length,
        is_retokenized=attempt.is_retokenized,
    )


def with_thought(prompt: Prompt, text: str) -> str:
    """A response that never left the think block of its prompt is marked as all thinking."""
    block = find_block(prompt.open_thought)
    return prompt.open_thought + text if block and block.closer not in text else text


def path_as_response(trace: Trace, context: Context, branch: int = 0) -> Response:
    path = as_response(trace, context, (), trace.solved_path, branch=branch, variant=0)
    return replace(path, prefix_tokens=path.generated_tokens, generated_tokens=0)


def extract(grader: Grader, question: Question, response: Response) -> Extraction | None:
    return grader.extract(
        response.text,
        choices=question.choices,
        labels=question.labels,
        is_truncated=response.finish_reason == "length",
    )
