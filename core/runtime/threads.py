"""Slow work that must not hold up calls to the model."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from ppcv.core.engines.servers.limiter import AdaptiveLimiter

Result = TypeVar("Result")

_BACKGROUND_NICENESS = 10


class SideThreads:
    """A pool of threads for async code.

    `asyncio.to_thread` would not do: host names are looked up in its pool, and would have to wait.
    """

    def __init__(self, name: str, count: int, *, is_background: bool = False) -> None:
        initializer = _lower_priority if is_background else None
        self._pool = ThreadPoolExecutor(count, f"ppcv-{name}", initializer)
        # One more than the threads, so that none waits for the event loop to hand it work.
        self._slots = AdaptiveLimiter(count + 1)

    async def run(self, work: Callable[..., Result], *arguments: Any, rank: int = 0) -> Result:
        """Call `work` on one of the threads. Waiting work of the lowest rank goes first."""
        await self._slots.enter(rank)
        try:
            return await asyncio.wrap_future(self._pool.submit(work, *arguments))
        finally:
            self._slots.leave()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _lower_priority() -> None:
    # Only on Linux is this the thread's priority, and not the whole process's.
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.nice(_BACKGROUND_NICENESS)
