"""How good a response is."""

from typing import NamedTuple


class Score(NamedTuple):
    """A named value from 0 to 1. A response has one or more, and the first is its main score."""

    name: str
    value: float
