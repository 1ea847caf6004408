"""How good a response is."""

from collections.abc import Sequence
from typing import NamedTuple

# The name of a main score that was given no other.
CORRECT = "correct"


class Score(NamedTuple):
    """A named value from 0 to 1. A response has one or more, and the first is its main score."""

    name: str
    value: float


Scores = tuple[Score, ...]


def is_correct(scores: Sequence[Score]) -> bool | None:
    """Whether the main score is above one half. None if there are no scores."""
    return scores[0].value > 0.5 if scores else None
