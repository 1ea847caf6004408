"""Slow work that must not hold up calls to the model."""

import asyncio
import itertools
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from heapq import heappop, heappush
from typing import Any, TypeVar

Result = TypeVar("Result")

_BACKGROUND_NICENESS = 10


class SideThreads:
    """Not `asyncio.to_thread`: a new connection's host is looked up through that one's queue."""

    def __init__(self, name: str, count: int, *, is_background: bool = False) -> None:
        self._pool = ThreadPoolExecutor(count, f"ppcv-{name}", _give_way if is_background else None)
        # One more than the threads, so that none waits for the event loop to hand it work.
        self._room = count + 1
        self._waiting: list[tuple[float, int, asyncio.Event]] = []
        self._arrivals = itertools.count()

    async def run(self, work: Callable[..., Result], *arguments: Any, rank: float = 0) -> Result:
        """Work of the lowest rank goes first."""
        if self._room:
            self._room -= 1
        else:
            turn = asyncio.Event()
            heappush(self._waiting, (rank, next(self._arrivals), turn))
            await turn.wait()
        try:
            return await asyncio.wrap_future(self._pool.submit(work, *arguments))
        finally:
            if self._waiting:
                heappop(self._waiting)[-1].set()
            else:
                self._room += 1

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _give_way() -> None:
    # Only on Linux is this the thread's priority, and not the whole process's.
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.nice(_BACKGROUND_NICENESS)
