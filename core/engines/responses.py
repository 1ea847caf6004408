"""Generating a whole response on any engine, within its thinking budget and stop strings."""

from dataclasses import replace
from functools import partial
from itertools import accumulate

from ppcv.core.engines.protocol import Engine, Prompt, Reply, Sampling
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError
from ppcv.core.model.trace import without_eos


async def generate_response(
    engine: Engine,
    tokenizer: Tokenizer,
    prompt: Prompt,
    prefix: tuple[int, ...],
    *,
    max_tokens: int,
    sampling: Sampling | None = None,
) -> Reply:
    """Like Engine.generate, but held exactly to the prompt's `thinking_budget` and `stop`.

    The tokens that close a think block by force have no probability: the model did not choose them.
    """
    if prompt.has_tools:
        if prompt.thinking_budget:
            raise InputError(
                "thinking_budget cannot be kept for questions with tools, which go through the "
                "server's chat route. Take it out of ppcv.toml for this set."
            )
        return await engine.generate(prompt, prefix, max_tokens=max_tokens, sampling=sampling)
    generate = partial(_generate_to_stop, engine, tokenizer, prompt)
    room = max_tokens if prompt.thinking_budget is None else prompt.thinking_budget - len(prefix)
    reply = Reply([], [], "length")
    if room > 0:
        reply = await generate(prefix, min(room, max_tokens), sampling)
    if reply.finish_reason != "length" or room >= max_tokens:
        return reply
    forced = _closing_tokens(tokenizer, prompt, (*prefix, *reply.token_ids))
    forced = forced[: max_tokens - len(reply.token_ids)]
    reply = _joined(reply, Reply(list(forced), [None] * len(forced), "length"))
    if left := max_tokens - len(reply.token_ids):
        rest = await generate((*prefix, *reply.token_ids), left, _reseeded(sampling, 1))
        reply = _joined(reply, rest)
    return _cut_at_stop(tokenizer, prompt, prefix, reply) or reply


async def _generate_to_stop(
    engine: Engine,
    tokenizer: Tokenizer,
    prompt: Prompt,
    prefix: tuple[int, ...],
    max_tokens: int,
    sampling: Sampling | None,
) -> Reply:
    """Generate up to the answer's first stop string, going on past one inside the thinking."""
    reply = await engine.generate(prompt, prefix, max_tokens=max_tokens, sampling=sampling)
    if cut := _cut_at_stop(tokenizer, prompt, prefix, reply):
        return cut
    if reply.finish_reason != "stop":
        return reply
    if not (left := max_tokens - len(reply.token_ids)):
        return replace(reply, finish_reason="length")
    rest = await engine.generate(
        replace(prompt, stop=()),
        (*prefix, *reply.token_ids),
        max_tokens=left,
        sampling=_reseeded(sampling, 2),
    )
    reply = _joined(reply, rest)
    return _cut_at_stop(tokenizer, prompt, prefix, reply) or reply


def _joined(first: Reply, second: Reply) -> Reply:
    return Reply(
        first.token_ids + second.token_ids,
        first.probabilities + second.probabilities,
        second.finish_reason,
        is_retokenized=first.is_retokenized or second.is_retokenized,
    )


def _reseeded(sampling: Sampling | None, part: int) -> Sampling | None:
    """Another seed for a later part of a response, which must not repeat the first's draws."""
    return sampling and replace(sampling, seed=sampling.seed ^ part)


def _cut_at_stop(
    tokenizer: Tokenizer, prompt: Prompt, prefix: tuple[int, ...], reply: Reply
) -> Reply | None:
    """Cut the reply after the token that completes a stop string, and blank that string's text.

    None if it has none. Servers overrun one that ends inside a token, or began in the prefix.
    """
    if not prompt.stop or reply.finish_reason == "refusal":
        return None
    pieces = reply.tokens or tokenizer.pieces([*prefix, *reply.token_ids])
    text = "".join(without_eos(pieces, reply.finish_reason))
    ends = [end for _, end in prompt.stop_spans(text)]
    if not ends:
        return None
    starts = [start for start in accumulate(map(len, pieces), initial=0) if start < min(ends)]
    end = len(prompt.before_stop("".join(pieces[: len(starts)])))
    kept = [piece[: max(0, end - start)] for piece, start in zip(pieces, starts, strict=False)]
    tokens = kept[len(prefix) :] or [""]
    is_counted = reply.tokens is not None
    return replace(
        reply,
        token_ids=reply.token_ids[: len(tokens)],
        probabilities=reply.probabilities[: len(tokens)],
        finish_reason="stop",
        tokens=tokens,
        generated_tokens=reply.generated_tokens if is_counted else len(reply.token_ids),
    )


def _closing_tokens(
    tokenizer: Tokenizer, prompt: Prompt, response: tuple[int, ...]
) -> tuple[int, ...]:
    """The tokens that close the response's open think block; none if it has no open block."""
    block, text = tokenizer.think_block, tokenizer.continuation_text(response)
    if block is None or not block.is_open(prompt.open_thought + text):
        return ()
    # The model may have begun to leave by itself.
    begun = max(n for n in range(len(block.closing_text)) if text.endswith(block.closing_text[:n]))
    return tokenizer.encode_after(block.closing_text[begun:])
