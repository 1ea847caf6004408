"""Environment variables for a moment, for libraries that take their options no other way."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[dict[str, str | None]]:
    """Set these until the block ends. Yields what they were before."""
    before = {name: os.environ.get(name) for name in values}
    set_variables(values)
    try:
        yield before
    finally:
        set_variables(before)


def set_variables(values: Mapping[str, str | None]) -> None:
    """Set these environment variables, and unset those whose value is None."""
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
