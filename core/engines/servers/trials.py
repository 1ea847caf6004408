"""The checks that call the model. Each returns its finding, or raises InputError."""

import asyncio
import math
from dataclasses import replace
from functools import partial

from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.servers.faults import RefusedError, ServerFaultError
from ppcv.core.engines.servers.server import Server
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError

# Control tokens, digits, runs of spaces and split characters are where tokenizers differ.
_SAMPLE = "Zoë's café sold 1,234 crêpes  at €5.60 each 🙂.\n\nHow much is that?"
_DIGITS_AFTER_BLANKS = "Well:\n\n43 and  7"
_STORY = "Once upon a"
_SEQUEL = " time there was a small green frog who wanted to bake bread for all of the birds in town"
_BATCH = 5
_SAME_PROBABILITY = 1e-4
_LEAST_MASS, _MOST_MASS = 1e-4, 1.5


async def check_tokenizer(server: Server) -> Tokenizer:
    """Return the tokenizer, with or without a BOS token, that splits text as the server does."""
    ours = server.tokenizer
    for tokenizer in (ours, ours.with_bos_toggled()):
        # Given ids, a server need only share our vocabulary. Its own reading of control tokens
        # may differ, as mistral-common's does, and so may its rules for digits.
        chat = _sample_prompt(replace(server, tokenizer=tokenizer)).text + _DIGITS_AFTER_BLANKS
        text = chat if server.takes_text else _SAMPLE
        if await server.transport.retry(partial(server.tokenize, text)) == tokenizer.encode(text):
            return tokenizer if server.takes_text else ours
    raise InputError(
        f"{server.subject} splits text into other tokens than the tokenizer '{ours.name}' does. "
        f"Give --tokenizer that of '{server.description.name}', as a Hub name or as the folder "
        "that the server loaded."
    )


async def check_adapter(adapted: Server, base: Server) -> str:
    """Check that the server has loaded the LoRA adapter. `base` is the same without it."""
    remedy = f"Launch it with {base.flags.adapter}, or correct --adapter."
    try:
        own = await base.transport.retry(partial(adapted.top_tokens, _sample_prompt(base), (), 5))
    except (RefusedError, ServerFaultError) as error:
        if isinstance(error, ServerFaultError) and error.kind != "missing":
            raise
        raise InputError(f"{base.subject} has no adapter '{adapted.adapter}'. {remedy}") from error
    # TGI answers for an adapter it does not have with the base model, silently.
    if base.description.kind == "tgi":
        plain = await base.transport.retry(partial(base.top_tokens, _sample_prompt(base), (), 5))
        if _mean_logprob_gap(own.probabilities, plain.probabilities) < _SAME_PROBABILITY:
            raise InputError(
                f"{base.subject} answers the same with the adapter '{adapted.adapter}' as "
                f"without, so it has not loaded it. {remedy}"
            )
    return f"'{adapted.adapter}' answers"


async def check_prompt_logprobs(server: Server) -> str:
    """Check that the server can score a given text and, on TGI, that batching does not shift it."""
    prompt = server.tokenizer.text_prompt(_STORY)
    sequel = server.tokenizer.encode(_STORY + _SEQUEL)[len(prompt.token_ids) :]

    async def score(dropped: int) -> list[float | None]:
        continuation = sequel[: len(sequel) - dropped]
        return (
            await server.transport.retry(partial(server.score, prompt, continuation))
        ).probabilities

    try:
        alone = await score(0)
    except RefusedError as error:
        remedy = f"Launch it with {server.flags.scores}, or use --method cot."
        raise InputError(f"{error} {remedy}") from error
    if not any(each is not None for each in alone):
        raise InputError(
            f"{server.subject} returns only null logprobs for the prompt. "
            "Launch it with another --dtype, or use --method cot."
        )
    # For models without flash attention, TGI puts a padded prompt's logprobs one token late.
    if server.description.kind == "tgi":
        for batched in await asyncio.gather(*map(score, range(_BATCH))):
            if 2 * _mean_logprob_gap(batched[1:], alone) < _mean_logprob_gap(batched, alone):
                raise InputError(
                    f"{server.subject} gives each token its neighbour's logprob when prompts "
                    "share a batch. Launch it with --max-batch-size 1, or use --method cot."
                )
    return "on"


async def check_top_tokens(server: Server, count: int) -> str:
    """Check that the server gives `count` top tokens, with real logprobs."""
    remedy = f"Launch it with {server.flags.top_tokens} {count}, or lower --top-k."
    try:
        reply = await server.transport.retry(
            partial(server.top_tokens, _sample_prompt(server), (), count)
        )
    except RefusedError as error:
        raise InputError(f"{error} {remedy}") from error
    if len(reply.token_ids) < count:
        raise InputError(
            f"{server.subject} gives {len(reply.token_ids)} top tokens of {count}. {remedy}"
        )
    # Logits read as probabilities are 1 where positive, and next to nothing where negative.
    if not _LEAST_MASS < sum(filter(None, reply.probabilities)) < _MOST_MASS:
        raise InputError(
            f"{server.subject} gives numbers for its top tokens that are not logprobs. Launch "
            "it without --logprobs-mode, or with --logprobs-mode raw_logprobs."
        )
    return f"ppcv asked for {count} for each token, and got them"


def _mean_logprob_gap(first: list[float | None], second: list[float | None]) -> float:
    """The mean gap between logprobs, where both are known."""
    gaps = [abs(math.log(a / b)) for a, b in zip(first, second, strict=False) if a and b]
    return sum(gaps) / len(gaps) if gaps else math.inf


def _sample_prompt(server: Server) -> Prompt:
    return server.tokenizer.chat_prompt([{"role": "user", "content": _SAMPLE}])
