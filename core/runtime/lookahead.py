"""Giving a model's idle slots to calls that a step may need next.

Such a call only fills the cache. A step that does need it finds it there, or waits for it under
way, so traces are the same with and without.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self, TypeVar

from ppcv.core.engines.waiters import Waiters
from ppcv.core.model.errors import PpcvError

Result = TypeVar("Result")

# Time for a reply's own follow-up to take the slot first.
_SETTLE_SECONDS = 0.03


class Guess(NamedTuple):
    key: Hashable
    # That the step will need it.
    chance: float
    make: Callable[[], Awaitable[object]]


class IdleSlots:
    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._in_use = 0
        self._waiting = Waiters()
        self._is_offer_due = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._in_use += 1
        self._offer_soon()
        try:
            yield
        finally:
            self._in_use -= 1
            self._offer_soon()

    async def wait(self, chance: float) -> None:
        turn = self._waiting.push(-chance)
        self._offer_soon()
        await turn

    def _offer_soon(self) -> None:
        if self._waiting and self._in_use < self.slots and not self._is_offer_due:
            self._is_offer_due = True
            asyncio.get_running_loop().call_later(_SETTLE_SECONDS, self._offer)

    def _offer(self) -> None:
        self._is_offer_due = False
        # A run that finds everything in the cache must make no call.
        if self._in_use:
            for _ in range(self.slots - self._in_use):
                self._waiting.wake()


class Lookahead:
    """One step's guesses. Those still under way when it ends are cancelled."""

    def __init__(self, idle: IdleSlots) -> None:
        self._idle = idle
        self._started: dict[Hashable, asyncio.Task[None]] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._started.values():
            task.cancel()

    async def during(
        self, needed: Awaitable[Result], guess: Callable[[], Iterable[Guess]]
    ) -> Result:
        """`guess` gives the likeliest first, and is called only once a slot is idle."""
        if not self._idle.slots:
            return await needed
        feeding = asyncio.create_task(self._feed(guess))
        try:
            return await needed
        finally:
            feeding.cancel()

    async def finish(self) -> None:
        await asyncio.gather(*self._started.values())

    async def _feed(self, guess: Callable[[], Iterable[Guess]]) -> None:
        await self._idle.wait(1)
        for key, chance, make in guess():
            if key not in self._started:
                await self._idle.wait(chance)
                self._started[key] = asyncio.create_task(_quietly(make))


async def _quietly(make: Callable[[], Awaitable[object]]) -> None:
    # If the call turns out to be needed, it fails again and is reported then.
    with suppress(PpcvError):
        await make()
