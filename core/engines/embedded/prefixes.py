"""Keys and values of texts already read, so that every branch of a prefix reads it once."""

from bisect import bisect
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter, eq

import torch

# Below this many tokens, reading again costs about as much as copying.
MIN_SHARED_TOKENS = 8
_TOKENS = attrgetter("token_ids")


@dataclass(eq=False)
class Prefix:
    token_ids: list[int]
    layers: list[torch.Tensor]

    def shared_length(self, token_ids: list[int]) -> int:
        """How many leading tokens this prefix has in common with these."""
        return sum(takewhile(bool, map(eq, self.token_ids, token_ids)))


class PrefixCache:
    """Prefixes within a budget of bytes. The least recently used are evicted first."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget, self._bytes = budget_bytes, 0
        # A GPU holds thousands. Sorted by tokens, a text shares the most with a neighbour.
        self._sorted: list[Prefix] = []
        self._sizes_by_age: dict[Prefix, int] = {}

    def find(self, token_ids: list[int]) -> tuple[Prefix | None, int]:
        """The prefix that shares the most with these tokens, and how many."""
        place = bisect(self._sorted, token_ids, key=_TOKENS)
        neighbours = self._sorted[max(0, place - 1) : place + 1]
        best = max(neighbours, key=lambda each: each.shared_length(token_ids), default=None)
        if best is None:
            return None, 0
        self._sizes_by_age[best] = self._sizes_by_age.pop(best)
        return best, best.shared_length(token_ids)

    def add(self, prefix: Prefix) -> None:
        """Store a prefix, in place of one that it extends, and evict down to the budget."""
        older, shared = self.find(prefix.token_ids)
        if older and shared == len(older.token_ids):
            self._drop(older)
        self._sorted.insert(bisect(self._sorted, prefix.token_ids, key=_TOKENS), prefix)
        self._sizes_by_age[prefix] = sum(layer.nbytes for layer in prefix.layers)
        self._bytes += self._sizes_by_age[prefix]
        self.keep_bytes(self._budget)

    def keep_bytes(self, most: int) -> None:
        """Evict the least recently used prefixes until at most `most` bytes are left."""
        while self._bytes > most:
            self._drop(next(iter(self._sizes_by_age)))

    def keep_newest(self, count: int) -> None:
        for prefix in list(self._sizes_by_age)[:-count]:
            self._drop(prefix)

    def _drop(self, prefix: Prefix) -> None:
        self._sorted.remove(prefix)
        self._bytes -= self._sizes_by_age.pop(prefix)
