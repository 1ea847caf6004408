"""When the next request may go to a server: by the user's limit, and by the server's own word."""

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime


class Pace:
    def __init__(self, per_minute: float | None) -> None:
        self._spacing = 60 / per_minute if per_minute else 0.0
        self._next_at = 0.0
        self._turn = asyncio.Lock()

    async def wait(self) -> None:
        async with self._turn:
            while (seconds := self._next_at - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
            self._next_at = time.monotonic() + self._spacing

    def hold(self, seconds: float) -> None:
        self._next_at = max(self._next_at, time.monotonic() + seconds)


def seconds_in(retry_after: str | None) -> float:
    """The header is a number of seconds or a date. 0 for none, or one that cannot be read."""
    with suppress(ValueError):
        return max(0.0, float(retry_after or 0))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return 0.0
