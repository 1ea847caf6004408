"""The order in which calls reach a server, so that it stays full until the run's last seconds.

First come, first served moves all questions through the stages in step: the server idles while
they are probed, and again while the last few search their grids. Oldest first leaves the last
question's whole chain of calls for the end. So older shards go first, but a call is moved forward
by how much may still have to follow it, and a run ends on short rollouts.
"""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ppcv.core.engines.servers.gate import Gate
from ppcv.core.job.shard import Shard

# How far the longest rollout is moved forward, where the stages before rollout have 1.
_ROLLOUT_REACH = 0.75
_ARRIVAL_BITS = 40


class Turns:
    def __init__(self, *, capacity: int, replicas: int) -> None:
        # Questions spread unevenly over replicas, so each needs a queue of its own to draw on.
        self._gate = Gate(capacity * min(2, replicas))
        self._arrivals = itertools.count()
        self._longest_path = 1

    @asynccontextmanager
    async def wait(
        self, shard: Shard, question_key: str, *, prefix_tokens: int, max_tokens: int
    ) -> AsyncIterator[None]:
        """Calls that share a prefix have one place, and so go out together."""
        place = self._place(shard, question_key, prefix_tokens) if max_tokens else -1
        await self._gate.enter((place << _ARRIVAL_BITS) + next(self._arrivals))
        try:
            yield
        finally:
            self._gate.leave()

    def _place(self, shard: Shard, question_key: str, prefix_tokens: int) -> int:
        reach = 1.0
        if path_tokens := shard.path_lengths.get(question_key):
            self._longest_path = max(self._longest_path, path_tokens)
            reach = _ROLLOUT_REACH * max(0, path_tokens - prefix_tokens) / self._longest_path
        return round(100 * shard.number * (1 - shard.lead * reach))
