"""Timing a call by how long the model had it, without the time that it waited in our queues."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class CallTiming:
    # Seconds from sending to the reply, summed over the call's requests and their tries.
    latency: float = 0.0
    retries: int = 0


_current: ContextVar[CallTiming] = ContextVar("call_timing")


@contextmanager
def timed_call() -> Iterator[CallTiming]:
    """Collect the timing of the requests that this task makes inside the block."""
    token = _current.set(timing := CallTiming())
    try:
        yield timing
    finally:
        _current.reset(token)


def current_timing() -> CallTiming:
    """The timing that an engine adds to. Outside `timed_call`, nobody reads it."""
    return _current.get(None) or CallTiming()
