"""What a stand-in asks of its model, and decoding on top of that."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ppcv.core.engines.tokenizer import Tokenizer


class Distribution:
    """The likeliest next tokens, in order. `salt` varies the tiny logprobs of all the others."""

    __slots__ = ("ids", "logprobs", "salt")

    def __init__(self, ids, logprobs, salt=0):
        self.ids = ids
        self.logprobs = logprobs
        self.salt = salt

    def logprob(self, token_id):
        if token_id in self.ids:
            return self.logprobs[self.ids.index(token_id)]
        return -22 - hash((self.salt, token_id)) % 397 / 100

    def top(self, count):
        return list(zip(self.ids[:count], self.logprobs[:count], strict=True))


class Backend(Protocol):
    tokenizer: Tokenizer

    def distributions(self, token_ids: list[int], start: int) -> Iterator[Distribution]:
        """The distribution at position `start`, then at each later one.

        Once the list's end is reached, the caller appends a token before asking for more.
        """


@dataclass(slots=True)
class Step:
    token_id: int
    logprob: float
    # After temperature and top-k.
    warped_logprob: float
    distribution: Distribution


class Decoded(NamedTuple):
    prefill: list[Step]
    steps: list[Step]
    has_ended: bool
    stop: str | None = None


def decode(backend, token_ids, *, max_tokens, score_from=None, sampling=None, stop=()):
    """Score the input from position `score_from` (1 or more), then generate.

    As on TGI, a stop string is met only at the end of a token, and only in what is generated.
    """
    token_ids = list(token_ids)
    start = len(token_ids) if score_from is None else score_from
    distributions = backend.distributions(token_ids, start)
    prefill = []
    for token_id in token_ids[start:]:
        distribution = next(distributions)
        logprob = distribution.logprob(token_id)
        prefill.append(Step(token_id, logprob, logprob, distribution))
    draws = sampling and random.Random(sampling.seed)
    ends = backend.tokenizer.end_token_ids
    steps = []
    for _ in range(max_tokens):
        found = next(distributions)
        if sampling:
            step = _sample(found, sampling, draws)
        else:
            step = Step(found.ids[0], found.logprobs[0], found.logprobs[0], found)
        steps.append(step)
        if step.token_id in ends:
            return Decoded(prefill, steps, has_ended=True)
        token_ids.append(step.token_id)
        text = stop and backend.tokenizer.continuation_text(token_ids[-len(steps) :])
        if met := next((each for each in stop if text.endswith(each)), None):
            return Decoded(prefill, steps, has_ended=False, stop=met)
    return Decoded(prefill, steps, has_ended=False)


def _sample(distribution, sampling, draws):
    logprobs = distribution.logprobs[: sampling.top_k]
    weights = [math.exp((each - logprobs[0]) / sampling.temperature) for each in logprobs]
    total = sum(weights)
    while len(weights) > 1 and sum(weights[:-1]) >= (sampling.top_p or 2) * total:
        weights.pop()
    [rank] = draws.choices(range(len(weights)), weights)
    warped = math.log(weights[rank] / sum(weights))
    return Step(distribution.ids[rank], logprobs[rank], warped, distribution)
