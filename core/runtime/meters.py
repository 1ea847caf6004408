"""Counting what calls cost, in time and against a budget."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ppcv.core.runtime.concurrency import LeftForLater


class BusyClock:
    """Splits time evenly among the calls under way, so that their seconds sum to the busy time."""

    def __init__(self) -> None:
        self._calls = 0
        self._share = 0.0
        self._last = time.monotonic()

    def join(self) -> float:
        """Note that a call starts. Give the result to `leave`."""
        return self._advance(1)

    def leave(self, joined: float) -> float:
        """Note that a call ends, and return its share of the time, in seconds."""
        return self._advance(-1) - joined

    def _advance(self, change: int) -> float:
        """Change the number of calls, and return the time so far that one call would be charged."""
        now = time.monotonic()
        if self._calls:
            self._share += (now - self._last) / self._calls
        self._last = now
        self._calls += change
        return self._share


class TokenBudget:
    """A hard cap on generated tokens: a call starts only if its longest reply would fit."""

    def __init__(self, tokens: int | None) -> None:
        self.is_spent = False
        self._left = tokens
        self._reserved = 0
        self._turn = asyncio.Lock()
        self._released = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, tokens: int) -> AsyncIterator[None]:
        """Wait until `tokens` fit in the budget. LeftForLater if they never can."""
        if self._left is None or not tokens:
            yield
            return
        async with self._turn:
            while self._reserved + tokens > self._left:
                if not self._reserved:
                    self.is_spent = True
                    raise LeftForLater
                self._released.clear()
                await self._released.wait()
            self._reserved += tokens
        try:
            yield
        finally:
            self._reserved -= tokens
            self._released.set()

    def spend(self, tokens: int) -> None:
        if self._left is not None:
            self._left -= tokens
