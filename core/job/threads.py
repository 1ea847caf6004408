"""Slow work that must not hold up calls to the model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class SideThreads:
    """Not `asyncio.to_thread`: TGI's client passes every reply through that one's queue."""

    def __init__(self, name: str, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, thread_name_prefix=f"ppcv-{name}")

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.wrap_future(self._pool.submit(work, *arguments))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
