"""Slow work that must not hold up calls to the model."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

_BACKGROUND_NICENESS = 10


class SideThreads:
    """Not `asyncio.to_thread`: a new connection's host is looked up through that one's queue."""

    def __init__(self, name: str, count: int, *, is_background: bool = False) -> None:
        self._pool = ThreadPoolExecutor(count, f"ppcv-{name}", _give_way if is_background else None)

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self._pool.submit(work, *arguments))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _give_way() -> None:
    # Only on Linux is this the thread's priority, and not the whole process's.
    if sys.platform == "linux":
        with suppress(PermissionError):
            os.nice(_BACKGROUND_NICENESS)
