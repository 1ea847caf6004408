"""Tasks that wait for their turn on one event loop."""

import asyncio
import heapq
import itertools


class Waiters:
    """The lowest key goes first, and among equals the earliest. Cancelled waiters are passed by."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, asyncio.Future[bool]]] = []
        self._arrivals = itertools.count()

    def __len__(self) -> int:
        """Zero only if nobody waits. A cancelled waiter counts until it reaches the front."""
        while self._heap and self._heap[0][-1].cancelled():
            heapq.heappop(self._heap)
        return len(self._heap)

    def push(self, key: float) -> asyncio.Future[bool]:
        turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._heap, (key, next(self._arrivals), turn))
        return turn

    def wake(self, *, is_admitted: bool = True) -> None:
        if self:
            heapq.heappop(self._heap)[-1].set_result(is_admitted)
