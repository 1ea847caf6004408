"""Generating a whole response on any engine, within its thinking budget and stop strings."""

from dataclasses import replace
from itertools import accumulate

from ppcv.core.engines.protocol import Engine, Prompt, Reply, Sampling
from ppcv.core.engines.tokenizer import Tokenizer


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
    room = max_tokens if prompt.thinking_budget is None else prompt.thinking_budget - len(prefix)
    reply = Reply([], [], "length")
    if room > 0:
        count = min(room, max_tokens)
        reply = await engine.generate(prompt, prefix, max_tokens=count, sampling=sampling)
        reply = _cut_at_stop(tokenizer, prompt, prefix, reply)
    if reply.finish_reason != "length" or room >= max_tokens:
        return reply
    forced = _closing_tokens(tokenizer, prompt, (*prefix, *reply.token_ids))
    token_ids = [*reply.token_ids, *forced][:max_tokens]
    probabilities = [*reply.probabilities, *[None] * len(forced)][:max_tokens]
    rest = Reply([], [], "length")
    if left := max_tokens - len(token_ids):
        # The answer must not repeat the random draws of the thinking.
        again = sampling and replace(sampling, seed=sampling.seed ^ 1)
        rest = await engine.generate(prompt, (*prefix, *token_ids), max_tokens=left, sampling=again)
    whole = Reply(
        token_ids + rest.token_ids,
        probabilities + rest.probabilities,
        rest.finish_reason,
        is_retokenized=reply.is_retokenized or rest.is_retokenized,
    )
    return _cut_at_stop(tokenizer, prompt, prefix, whole)


def _cut_at_stop(
    tokenizer: Tokenizer, prompt: Prompt, prefix: tuple[int, ...], reply: Reply
) -> Reply:
    """Cut the reply after the token that completes a stop string, and blank that string's text.

    Servers overrun a stop string that ends inside a token, or that began in the prefix.
    """
    if not prompt.stop or reply.finish_reason == "refusal":
        return reply
    pieces = reply.tokens or tokenizer.pieces([*prefix, *reply.token_ids])
    text = "".join(pieces[:-1] if reply.finish_reason == "eos" else pieces)
    ends = [text.find(stop) + len(stop) for stop in prompt.stop if stop in text]
    if not ends:
        return reply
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
