"""A limit on requests in flight that adapts to what the server can take."""

import asyncio
import heapq
import itertools
import time

# Slow enough that a full server turns away about one request in nine.
_SLOW_GROWTH = 1 / 8
_FAST_GROWTH_STREAK = 32


class AdaptiveLimiter:
    """Admits requests by priority, lowest first. Overloads and timeouts lower the limit."""

    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.in_flight = 0
        self._limit = float(cap)
        self._streak = 0
        self._halved_at = 0.0
        self._waiting: list[tuple[int, int, asyncio.Future[bool]]] = []
        self._arrivals = itertools.count()

    @property
    def limit(self) -> int:
        return min(int(self._limit), self.cap)

    @property
    def load(self) -> float:
        """The requests in flight or waiting, as a multiple of the limit."""
        return (self.in_flight + len(self._waiting)) / self.limit

    async def enter(self, priority: int) -> bool:
        """Wait for a slot, which `leave` gives back. False if `reject_waiters` came first."""
        turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), turn))
        self._admit()
        try:
            return await turn
        except asyncio.CancelledError:
            if not turn.cancelled() and turn.result():
                self.leave()
            raise

    def leave(self) -> None:
        self.in_flight -= 1
        self._admit()

    def reject_waiters(self) -> None:
        """Make every waiting `enter` return False."""
        while self._waiting:
            self._wake(is_admitted=False)

    def note_success(self) -> None:
        """Raise the limit: slowly at first, and by one after a streak of successes."""
        self._streak += 1
        self._limit = min(
            self._limit + (1 if self._streak > _FAST_GROWTH_STREAK else _SLOW_GROWTH), self.cap
        )

    def note_overload(self) -> None:
        """Lower the limit by one."""
        # A full server refuses exactly the excess, so one step per refusal finds its capacity.
        self._streak = 0
        self._limit = max(min(self._limit, self.cap) - 1, 1)

    def note_timeout(self, sent_at: float) -> None:
        """Halve the limit, unless that was already done since this request was sent."""
        # Requests sent together time out together, so halve once for all of them.
        self._streak = 0
        if sent_at > self._halved_at:
            self._halved_at = time.monotonic()
            self._limit = max(self._limit / 2, 1)

    def _admit(self) -> None:
        while self._waiting and self.in_flight < self.limit:
            self._wake(is_admitted=True)

    def _wake(self, *, is_admitted: bool) -> None:
        """End the wait of the first request in line, with or without a slot."""
        if not (turn := heapq.heappop(self._waiting)[-1]).cancelled():
            self.in_flight += is_admitted
            turn.set_result(is_admitted)
