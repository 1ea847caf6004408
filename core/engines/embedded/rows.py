"""One request as a row of the batch: which logits it needs, and what it makes of them."""

from abc import ABC, abstractmethod
from concurrent.futures import Future

import torch

from ppcv.core.engines.embedded.drafts import Phrases
from ppcv.core.engines.embedded.logits import Reading, Wish
from ppcv.core.engines.protocol import Reply, Sampling


class Row(ABC):
    def __init__(self, token_ids: list[int], *, first_logit: int, longest: int) -> None:
        self.token_ids = token_ids
        # Logits are computed from this index on; what comes before may be read from a cache.
        self.first_logit = first_logit
        self.longest = longest
        self.input_length = len(token_ids)
        self.fed = 0
        # Guessed tokens, fed after `token_ids` in this step.
        self.draft: list[int] = []
        # Later requests will branch off what this row generates.
        self.is_trunk = False
        self.reply: Reply | None = None
        self.future: Future[Reply] = Future()

    def guess(self, least_chance: float) -> list[int]:
        return []

    @abstractmethod
    def wishes(self, count: int) -> list[Wish]:
        """For its next so many positions."""

    @abstractmethod
    def consume(self, readings: list[Reading]) -> None:
        """Take what was wished for, and set `reply` once finished."""


class GenerateRow(Row):
    def __init__(
        self,
        token_ids: list[int],
        max_tokens: int,
        sampling: Sampling | None,
        eos_ids: set[int],
        phrases: Phrases,
    ) -> None:
        length = len(token_ids)
        super().__init__(token_ids, first_logit=length - 1, longest=length + max_tokens)
        self._sampling = sampling
        self._eos_ids = eos_ids
        self._phrases = phrases
        self._learnt = 0
        self._probabilities: list[float | None] = []
        # A generator of its own, so that a sample does not depend on the rest of the batch.
        self._generator = torch.Generator().manual_seed(sampling.seed) if sampling else None

    def guess(self, least_chance: float) -> list[int]:
        if self.fed < self.input_length:
            return []
        self._phrases.learn(self.token_ids, self._learnt)
        self._learnt = len(self.token_ids)
        most = self.longest - len(self.token_ids) - 1
        return self._phrases.guess(self.token_ids, most=most, least_chance=least_chance)

    def wishes(self, count: int) -> list[Wish]:
        return [Wish(self._sampling.top_k if self._sampling else 1)] * count

    def consume(self, readings: list[Reading]) -> None:
        for reading, guessed in zip(readings, [*self.draft, None], strict=True):
            self._choose(reading)
            if self.reply or self.token_ids[-1] != guessed:
                break
        # The keys of wrong guesses stay in the slot, masked until they are overwritten.
        self.fed = len(self.token_ids) - 1

    def _choose(self, reading: Reading) -> None:
        rank = 0
        if self._sampling:
            weights = (torch.tensor(reading.logits) / self._sampling.temperature).softmax(-1)
            rank = int(weights.multinomial(1, generator=self._generator))
        token_id = reading.token_ids[rank]
        self.token_ids.append(token_id)
        self._probabilities.append(reading.probabilities[rank])
        has_ended = token_id in self._eos_ids
        if has_ended or len(self.token_ids) == self.longest:
            generated = self.token_ids[self.input_length :]
            self.reply = Reply(generated, self._probabilities, "eos" if has_ended else "length")


class ScoreRow(Row):
    def __init__(self, prompt_ids: tuple[int, ...], continuation: tuple[int, ...]) -> None:
        token_ids = [*prompt_ids, *continuation[:-1]]
        super().__init__(token_ids, first_logit=len(prompt_ids) - 1, longest=len(token_ids))
        self._continuation = list(continuation)
        self._expected: list[float | None] = []
        self._top_ids: list[int] = []
        self._top: list[float] = []

    def wishes(self, count: int) -> list[Wish]:
        return [Wish(token_id=each) for each in self._continuation[len(self._expected) :][:count]]

    def consume(self, readings: list[Reading]) -> None:
        self._expected += [reading.wished_probability for reading in readings]
        self._top_ids += [reading.token_ids[0] for reading in readings]
        self._top += [reading.probabilities[0] for reading in readings]
        if len(self._expected) == len(self._continuation):
            self.reply = Reply(self._continuation, self._expected, None, self._top_ids, self._top)


class TopTokensRow(Row):
    def __init__(self, token_ids: list[int], count: int) -> None:
        super().__init__(token_ids, first_logit=len(token_ids) - 1, longest=len(token_ids))
        self._count = count

    def wishes(self, count: int) -> list[Wish]:
        return [Wish(self._count)] * count

    def consume(self, readings: list[Reading]) -> None:
        self.reply = Reply(readings[0].token_ids, list(readings[0].probabilities))
