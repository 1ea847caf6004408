"""Identifying a model by its canaries: its top tokens after a few fixed texts."""

import asyncio
import math
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean
from typing import Protocol

from ppcv.core.engines.protocol import Engine, ModelInfo, Prompt, Reply
from ppcv.core.engines.tokenizer import Tokenizer

Canaries = list[dict[str, float]]

# TGI's default cap, so that canaries work on a server launched with no flags.
CANARY_TOP_TOKENS = 5
# Stored replies are compared with these, so the texts can never change. Each has one likely next
# token: the runners-up then have small probabilities, whose logarithms move most with the weights.
_CANARY_TEXTS = (
    "Monday, Tuesday, Wednesday,",
    "Q: What is 17 + 26?\nA: 17 + 26",
    "def mean(values):\n    return sum(values) /",
    "The capital of Japan is the city of",
    "Water is made of hydrogen and",
    "Step 1: Add the numbers.\nStep 2: Divide by two.\nStep",
    "uno, dos, tres, cuatro,",
    "The area of a circle is $A = \\pi r",
)
_NOISE_MULTIPLE = 4
_CHAT_TOLERANCE = 0.3
STEADY_TOLERANCE = 0.005
_EXACT_TOLERANCE = 0.002
_LEAST_PROBABILITY = 1e-30
_HALF_PRECISION_STEPS = [2.0**-bits for bits in range(2, 9)]
_FLOAT32_ERROR = 2e-5
_OTHER_TEXTS = "other"


class _TopTokenSource(Protocol):
    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply: ...


@dataclass(frozen=True)
class Identity:
    """What a model reports about itself, and how it answered the canaries."""

    info: ModelInfo
    version: str | None
    canaries: Canaries
    # The setting canary_tolerance.
    fixed_tolerance: float | None = None
    # The distance between two rounds of canaries on the same server.
    noise: float = 0.0
    # The URLs at which it answered.
    servers: frozenset[str] = frozenset()

    @property
    def has_probabilities(self) -> bool:
        """Whether the canaries hold real logprobs, which a chat endpoint may not give."""
        return all(_OTHER_TEXTS not in canary and len(canary) > 1 for canary in self.canaries)

    @property
    def noise_floor(self) -> float:
        """The measured noise, but at least what half-precision rounding can cause."""
        return max(self.noise, _rounding_step(self.canaries) / 2)

    def matches(self, other: "Identity") -> bool:
        """Whether both are the same model, so that one's cached calls serve the other."""
        if self.info.engine == "chat":
            # Many models give the same text here, so matching across URLs needs logprobs.
            is_provable = self.has_probabilities or self.servers & other.servers
            if self.info.revision != other.info.revision or not is_provable:
                return False
        is_near = self.distance_to(other.canaries) <= self.tolerance_for(other)
        return is_near and not self.info.served.contradicts(other.info.served)

    def tolerance_for(self, other: "Identity") -> float:
        """The largest canary distance at which both still count as one model."""
        steps = [_rounding_step(each.canaries) for each in (self, other)]
        noises = [self.noise_floor, other.noise_floor]
        fingerprints = {each.info.served.fingerprint for each in (self, other)} - {None}
        # If the server's setup changed, use the smaller noise: the larger could hide the change.
        is_set_up_alike = len(fingerprints) < 2 and max(steps) <= 2 * min(steps)
        noise = max(noises) if is_set_up_alike else min(noises)
        least = _EXACT_TOLERANCE if self.info.is_exact else STEADY_TOLERANCE
        if self.info.engine == "chat" and self.servers & other.servers:
            # One URL may spread calls over many machines, so two rounds understate its noise.
            least = _CHAT_TOLERANCE
        return self.fixed_tolerance or max(_NOISE_MULTIPLE * noise, least)

    def distance_to(self, other: Canaries) -> float:
        """The mean absolute difference of log-probabilities."""
        differences = []
        for ours, theirs in zip(self.canaries, other, strict=True):
            for token in ours.keys() | theirs.keys():
                if token in ours and token in theirs:
                    differences.append(abs(ours[token] - theirs[token]))
                else:
                    # Absent from a list, a token is at most as likely as that list's last.
                    listed, unlisted = (ours, theirs) if token in ours else (theirs, ours)
                    differences.append(max(0.0, listed[token] - min(unlisted.values())))
        return fmean(differences)


async def identify(engine: Engine, tokenizer: Tokenizer, known: Identity) -> Identity:
    """Return `known` with today's canaries and noise.

    The canaries are asked in one batch and then one by one, since batching causes the noise. A chat
    endpoint gets two batches: its calls are slow, and its tolerance allows for other users' load.
    """
    first = replace(known, info=engine.info, canaries=await ask_canaries(engine, tokenizer))
    if engine.info.is_exact:
        return first
    if engine.info.engine == "chat":
        again = await ask_canaries(engine, tokenizer)
    else:
        again = [await _ask_canary(engine, tokenizer.text_prompt(text)) for text in _CANARY_TEXTS]
    return replace(first, noise=first.distance_to(again))


async def ask_canaries(engine: _TopTokenSource, tokenizer: Tokenizer) -> Canaries:
    """The model's top tokens after each canary text, all asked at once."""
    return await asyncio.gather(
        *(_ask_canary(engine, tokenizer.text_prompt(text)) for text in _CANARY_TEXTS)
    )


async def _ask_canary(engine: _TopTokenSource, prompt: Prompt) -> dict[str, float]:
    """The top tokens after the prompt, as logprobs by token id."""
    reply = await engine.top_tokens(prompt, (), count=CANARY_TOP_TOKENS)
    if set(reply.probabilities) == {None}:
        # A text and no logprobs: two such canaries lie 2/3 apart if their texts differ.
        return {str(reply.token_ids[0]): 0.0, _OTHER_TEXTS: -1.0}
    return {
        str(token_id): math.log(max(probability, _LEAST_PROBABILITY))
        for token_id, probability in zip(reply.token_ids, reply.probabilities, strict=True)
        if probability is not None
    }


def _rounding_step(canaries: Canaries) -> float:
    """The spacing of half-precision logits, which shows in the gaps between logprobs; else 0.

    An idle GPU can repeat itself exactly, and still move by such steps once it is busy.
    """
    lists = [sorted(canary.values()) for canary in canaries if _OTHER_TEXTS not in canary]
    gaps = [high - low for each in lists for low, high in pairwise(each) if high > low]
    for step in _HALF_PRECISION_STEPS:
        on_step = sum(abs(math.remainder(gap, step)) < _FLOAT32_ERROR for gap in gaps)
        if on_step > len(gaps) * 3 / 4:
            return step
    return 0.0
