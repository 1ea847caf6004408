"""Finding the highest token limit that a server accepts, where it reports none."""

import re
from collections.abc import Awaitable, Callable

from ppcv.core.engines.servers.faults import RefusedError

PROMPT_ROOM = 1024
_COUNTS_THE_PROMPT = re.compile(r"(?i)context|input|prompt")


async def highest_token_limit(
    send: Callable[[int], Awaitable[object]], *, wanted: int, needed: int
) -> int:
    """The limit from `needed` to `wanted` that `send` is first answered with, trying high to low.

    Raises the server's RefusedError if it refuses `needed` too.
    """
    limit = max(wanted, needed)
    while True:
        try:
            await send(limit)
        except RefusedError as error:
            if limit <= needed:
                raise
            limit = max(_next_limit(error.detail, limit, needed), needed)
        else:
            return limit


def _next_limit(refusal: str, refused: int, needed: int) -> int:
    """The cap that the refusal names, or else half of the limit that it refused."""
    message = re.sub(r"^HTTP \d+", "", refusal)
    numbers = [int(each.replace(",", "")) for each in re.findall(r"\d+(?:,\d{3})*", message)]
    cap = max((number for number in numbers if needed <= number < refused), default=refused // 2)
    return cap - PROMPT_ROOM if _COUNTS_THE_PROMPT.search(message) else cap
