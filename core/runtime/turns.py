"""The order in which calls reach a server, so that it stays full until the run's last seconds.

First come, first served moves all questions through the stages in step: the server idles while
they are probed, and again while the last few search their grids. Oldest first leaves the last
question's whole chain of calls for the end. So older shards go first, but a call is moved forward
by how much may still have to follow it, and a run ends on short rollouts.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ppcv.core.engines.waiters import Waiters
from ppcv.core.runtime.shard import Shard

# A shard's one-token calls come in a burst, and each would hold a slot idle until the replies
# before it were read. So while generations wait, they get only one slot in so many.
_SLOTS_PER_SHORT_CALL = 24
# Where replies are slow, questions would pile up at the probe. So many waiting earn one more slot.
_BACKLOG_PER_SLOT = 16


@dataclass
class _Lane:
    in_flight: int = 0
    waiting: Waiters = field(default_factory=Waiters)


class Turns:
    def __init__(self, *, capacity: int, replicas: int) -> None:
        # Questions spread unevenly over replicas, so each needs a queue of its own to draw on.
        self._limit = capacity * min(2, replicas)
        self._short_share = max(1, self._limit // _SLOTS_PER_SHORT_CALL)
        self._short, self._long = _Lane(), _Lane()
        self._longest_path = 1

    @asynccontextmanager
    async def wait(
        self, shard: Shard, question_key: str, *, fork: int, max_tokens: int
    ) -> AsyncIterator[None]:
        """Calls from one fork have one place, and so go out together."""
        lane = self._long if max_tokens else self._short
        place = self._place(shard, question_key, fork) if max_tokens else shard.number
        turn = lane.waiting.push(place)
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                lane.in_flight -= 1
                self._admit()

    def _admit(self) -> None:
        short, long = self._short, self._long
        while short.in_flight + long.in_flight < self._limit and (short.waiting or long.waiting):
            share = self._short_share + len(short.waiting) // _BACKLOG_PER_SLOT
            has_room = short.in_flight < share or not long.waiting
            lane = short if short.waiting and has_room else long
            lane.in_flight += 1
            lane.waiting.wake()

    def _place(self, shard: Shard, question_key: str, fork: int) -> float:
        # A short rollout may be followed by long ones, so it is the fork's place that counts.
        reach = 1.0
        if path_tokens := shard.path_lengths.get(question_key):
            self._longest_path = max(self._longest_path, path_tokens)
            reach = max(0, path_tokens - fork) / self._longest_path
        return shard.place * (1 - shard.lead * reach)
