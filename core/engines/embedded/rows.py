"""One request as a row of the batch: which logits it needs, and what it makes of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future

import torch

from ppcv.core.engines.embedded.logits import LogitRequest, Reading
from ppcv.core.engines.protocol import Reply, Sampling


class Row(ABC):
    def __init__(self, token_ids: list[int], *, first_logit: int, longest: int) -> None:
        self.token_ids = token_ids
        # Logits are computed from this index on; what comes before may be read from a cache.
        self.first_logit = first_logit
        self.longest = longest
        self.input_length = len(token_ids)
        # How many of `token_ids` the model has read.
        self.fed = 0
        # Later requests will branch off what this row generates.
        self.cache_response = False
        # It is one of several that share more than the start of their prompts.
        self.is_branch = False
        self.admitted_at = 0.0
        self.reply: Reply | None = None
        self.future: Future[Reply] = Future()

    @abstractmethod
    def logit_requests(self, count: int) -> list[LogitRequest]:
        """What the row needs at each of its next `count` positions."""

    @abstractmethod
    def consume(self, readings: list[Reading]) -> None:
        """Take the answers to `logit_requests`, and set `reply` once the row is finished."""


class GenerateRow(Row):
    def __init__(
        self,
        token_ids: list[int],
        max_tokens: int,
        sampling: Sampling | None,
        eos_ids: set[int],
        meets_stop: Callable[[list[int]], bool],
    ) -> None:
        length = len(token_ids)
        super().__init__(token_ids, first_logit=length - 1, longest=length + max_tokens)
        self._sampling = sampling
        self._eos_ids = eos_ids
        self._meets_stop = meets_stop
        self._probabilities: list[float | None] = []
        # A generator of its own, so that a sample does not depend on the rest of the batch.
        self._generator = torch.Generator().manual_seed(sampling.seed) if sampling else None

    def logit_requests(self, count: int) -> list[LogitRequest]:
        return [LogitRequest(self._sampling.top_k if self._sampling else 1)] * count

    def consume(self, readings: list[Reading]) -> None:
        [reading] = readings
        rank = self._sample_rank(reading, self._sampling) if self._sampling else 0
        self.token_ids.append(reading.token_ids[rank])
        self._probabilities.append(reading.probabilities[rank])
        generated = self.token_ids[self.input_length :]
        if generated[-1] in self._eos_ids:
            self.reply = Reply(generated, self._probabilities, "eos")
        elif self._meets_stop(generated):
            self.reply = Reply(generated, self._probabilities, "stop")
        elif len(self.token_ids) == self.longest:
            self.reply = Reply(generated, self._probabilities, "length")

    def _sample_rank(self, reading: Reading, sampling: Sampling) -> int:
        """Draw a token by temperature and top_p, and return its index in the reading."""
        weights = (torch.tensor(reading.logits) / sampling.temperature).softmax(-1)
        if sampling.top_p:
            weights *= weights.cumsum(0) - weights < sampling.top_p
        return int(weights.multinomial(1, generator=self._generator))


class ScoreRow(Row):
    def __init__(self, prompt_ids: tuple[int, ...], continuation: tuple[int, ...]) -> None:
        token_ids = [*prompt_ids, *continuation[:-1]]
        super().__init__(token_ids, first_logit=len(prompt_ids) - 1, longest=len(token_ids))
        self._continuation = list(continuation)
        self._expected: list[float | None] = []
        self._top_ids: list[int] = []
        self._top: list[float | None] = []

    def logit_requests(self, count: int) -> list[LogitRequest]:
        return [
            LogitRequest(token_id=each)
            for each in self._continuation[len(self._expected) :][:count]
        ]

    def consume(self, readings: list[Reading]) -> None:
        self._expected += [reading.requested_probability for reading in readings]
        self._top_ids += [reading.token_ids[0] for reading in readings]
        self._top += [reading.probabilities[0] for reading in readings]
        if len(self._expected) == len(self._continuation):
            self.reply = Reply(self._continuation, self._expected, None, self._top_ids, self._top)


class TopTokensRow(Row):
    def __init__(self, token_ids: list[int], count: int) -> None:
        super().__init__(token_ids, first_logit=len(token_ids) - 1, longest=len(token_ids))
        self._count = count

    def logit_requests(self, count: int) -> list[LogitRequest]:
        return [LogitRequest(self._count)] * count

    def consume(self, readings: list[Reading]) -> None:
        self.reply = Reply(readings[0].token_ids, list(readings[0].probabilities))
