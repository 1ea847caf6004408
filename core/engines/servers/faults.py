"""The ways in which one request can fail, and how long to wait before the next try."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Literal, TypeVar

from ppcv.core.model.errors import PpcvError, QuestionError

# With one call in five failing, twelve tries lose one call in 240 million.
TRIES = 12
FIRST_PAUSE = 0.05
LONGEST_PAUSE = 4.0

T = TypeVar("T")
FaultKind = Literal[
    "unreachable", "timeout", "overloaded", "no upstream", "missing", "garbled", "failed"
]

# Its own generator, so that processes seeded alike do not retry in step.
_jitter = random.Random()


class ServerFaultError(Exception):
    """A failure that may go away on a retry."""

    def __init__(self, kind: FaultKind, detail: str, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.kind = kind
        self.detail = detail
        # The seconds for which the server asks to be left alone.
        self.retry_after = retry_after

    @property
    def may_be_starting(self) -> bool:
        """Whether a server that is loading its model, or waking from zero replicas, fails so."""
        return self.kind in ("overloaded", "no upstream", "timeout")


class _HttpError(PpcvError):
    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        # The status, and the server's own words.
        self.detail = detail


class RefusedError(_HttpError, QuestionError):
    """The server rejects the request as invalid, so a retry cannot help."""


class DeniedError(_HttpError):
    """The server does not accept the key, or the account has no credit."""


class ForbiddenError(DeniedError):
    """A 403, which a chat endpoint may also say of one option or one question."""


def seconds_in(retry_after: str | None) -> float:
    """Parse a Retry-After header, in seconds or as a date. 0 if absent or unreadable."""
    with suppress(ValueError):
        return max(0.0, float(retry_after or 0))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after or "").timestamp() - time.time())
    return 0.0


def backoff(failures: int, *, longest: float | None = None) -> float:
    """The seconds to wait after this many failures in a row: exponential, with jitter."""
    ceiling = min(FIRST_PAUSE * 2.0 ** min(failures - 1, 16), longest or LONGEST_PAUSE)
    return _jitter.uniform(ceiling / 2, ceiling)


@contextmanager
def reading_reply() -> Iterator[None]:
    """Turn an error in parsing a reply into a ServerFaultError, so that it is retried."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ServerFaultError("garbled", f"an unreadable reply ({error!r:.80})") from error
