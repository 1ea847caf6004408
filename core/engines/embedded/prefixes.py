"""Keys and values of texts already read, so that every branch of a prefix reads it once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

# Below this many tokens, reading again costs about as much as copying.
WORTH_SHARING = 8


def shared_length(one: NDArray[np.int64], other: NDArray[np.int64]) -> int:
    length = min(len(one), len(other))
    differences = np.flatnonzero(one[:length] != other[:length])
    return int(differences[0]) if len(differences) else length


@dataclass(eq=False)
class Prefix:
    token_ids: NDArray[np.int64]
    layers: list[torch.Tensor]

    @property
    def size(self) -> int:
        return sum(layer.nbytes for layer in self.layers)


class PrefixCache:
    """The least recently used prefixes leave first."""

    def __init__(self, budget_bytes: int) -> None:
        self._budget = budget_bytes
        self._used = 0
        self._prefixes: list[Prefix] = []

    def find(self, token_ids: Sequence[int]) -> tuple[Prefix | None, int]:
        """The prefix that shares the most with these tokens, and how many."""
        wanted = np.array(token_ids, dtype=np.int64)
        lengths = [shared_length(wanted, prefix.token_ids) for prefix in self._prefixes]
        longest = max(lengths, default=0)
        if not longest:
            return None, 0
        self._prefixes.append(self._prefixes.pop(lengths.index(longest)))
        return self._prefixes[-1], longest

    def add(self, prefix: Prefix) -> None:
        for older in list(self._prefixes):
            if shared_length(older.token_ids, prefix.token_ids) == len(older.token_ids):
                self._drop(older)
        self._prefixes.append(prefix)
        self._used += prefix.size
        while self._used > self._budget:
            self._drop(self._prefixes[0])

    def _drop(self, prefix: Prefix) -> None:
        self._prefixes.remove(prefix)
        self._used -= prefix.size
