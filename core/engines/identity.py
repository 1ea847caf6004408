"""Telling new weights behind an old name, by how a model answers a few fixed texts."""

import asyncio
import math
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply
from ppcv.core.engines.tokenizer import Tokenizer

Canaries = list[dict[str, float]]

# TGI's default cap, so that canaries work on a server launched with no flags.
CANARY_TOP_TOKENS = 5
# Stored replies are compared with these, so the texts can never change. Each has one likely next
# token: the runners-up then have small probabilities, whose logarithms move most with the weights.
_TEXTS = (
    "Monday, Tuesday, Wednesday,",
    "Q: What is 17 + 26?\nA: 17 + 26",
    "def mean(values):\n    return sum(values) /",
    "The capital of Japan is the city of",
    "Water is made of hydrogen and",
    "Step 1: Add the numbers.\nStep 2: Divide by two.\nStep",
    "uno, dos, tres, cuatro,",
    "The area of a circle is $A = \\pi r",
)
_NOISY_TOLERANCE = 0.3
_EXACT_TOLERANCE = 0.002
_LEAST_PROBABILITY = 1e-30


class _Answerer(Protocol):
    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply: ...


@dataclass(frozen=True)
class Identity:
    info: ModelInfo
    version: str | None
    canaries: Canaries
    tolerance: float

    def matches(self, other: Canaries) -> bool:
        return self.distance_to(other) <= self.tolerance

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


async def ask_canaries(engine: _Answerer, tokenizer: Tokenizer) -> Canaries:
    prompts = [tokenizer.text_prompt(text) for text in _TEXTS]
    replies = await asyncio.gather(
        *(engine.top_tokens(prompt, (), count=CANARY_TOP_TOKENS) for prompt in prompts)
    )
    return [
        {
            str(token_id): math.log(max(probability or 0, _LEAST_PROBABILITY))
            for token_id, probability in zip(reply.token_ids, reply.probabilities, strict=True)
        }
        for reply in replies
    ]


def default_tolerance(info: ModelInfo) -> float:
    return _EXACT_TOLERANCE if info.is_exact else _NOISY_TOLERANCE
