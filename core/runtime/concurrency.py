"""Making a question's calls side by side."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from ppcv.core.model.errors import QuestionError

Result = TypeVar("Result")


class LeftForLater(Exception):
    """A call may not be made now, so its question is left without a result."""


async def together(calls: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like `asyncio.gather`, but a question's error is raised only once the other calls end.

    Their replies then reach the cache.
    """
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return list(await asyncio.gather(*tasks))
    except (QuestionError, LeftForLater):
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
    finally:
        for task in tasks:
            task.cancel()
