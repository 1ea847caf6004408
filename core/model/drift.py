"""The records of a drift check, and of explaining a broken answer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from ppcv.core.model.question import GoldQuestion, Question
from ppcv.core.model.trace import Attempt

DriftStatus = Literal["changed", "unchanged", "inconclusive"]


@dataclass(frozen=True)
class StoredPath:
    """A question with the base run's response and, in a night, tonight's."""

    # Its turn in the check, from 0.
    step: int
    question: Question
    base: Attempt
    base_run_id: str
    prompt_tokens: int | None
    tonight: Attempt | None = None
    tonight_run_id: str | None = None


class TokenReading(NamedTuple):
    """One token's probability then and now, and the token that leads now if that is another."""

    token: str
    probability: float | None
    new_probability: float | None
    new_token: str | None


class Ending(NamedTuple):
    """Where today's response ends, beside the base's."""

    place: Literal["earlier", "later", "alike"]
    # If one response is the start of the other: how sure either was of its token where they differ.
    probability: float | None = None


@dataclass(frozen=True)
class MovedToken:
    """A question's token that moved most. sql/drift/moved.sql computes it."""

    # The night's run that has the question. None for `ppcv drift`.
    run_id: str | None
    question_id: str
    position: int
    token: str
    probability: float
    new_probability: float
    new_token: str | None
    divergence: float
    text_before: str | None
    question_divergence: float


@dataclass(frozen=True)
class DriftCheck:
    """A row of the view `drift_checks`, which describes the fields, with the tokens that moved."""

    check_id: str
    base_run_id: str
    run_id: str | None
    server: str | None
    checked_at: datetime
    seconds: float
    basis: str | None
    message: str | None
    other_model: str | None
    base_questions: int | None
    is_changed: bool | None
    is_settled: bool
    cause: str | None
    p_value: float | None
    questions: int
    moved_questions: int
    tokens: int
    divergence: float | None
    divergence_low: float | None
    divergence_high: float | None
    flipped_share: float | None
    flipped_low: float | None
    flipped_high: float | None
    shift: float | None
    noise: float | None
    unrepeated_moves: int | None
    moved_share_high: float | None
    least_shift: float | None
    least_jump: float | None
    status: DriftStatus
    moved: list[MovedToken]


@dataclass(frozen=True)
class BrokenAnswer:
    """A question that the base run got right and the new run wrong, with both responses."""

    asked: GoldQuestion
    base: Attempt
    new: Attempt


@dataclass(frozen=True)
class TurningPoint:
    """Where a broken answer turns from wrong to right: a row of the table `explanations`."""

    position: int
    parting: int
    base_tokens: int
    text_before: str
    base_token: str
    base_probability: float | None
    base_probability_now: float | None
    new_token: str
    new_probability: float | None
    wrong_response: str
    wrong_answer: str | None
    right_response: str
    right_answer: str | None
    is_repeated: bool
    rollouts: int


@dataclass(frozen=True)
class BreakingToken:
    """A row of the view `breaking_tokens`, which describes the fields, and its question's text."""

    base_run_id: str
    run_id: str
    question_id: str
    question: str
    position: int
    base_token: str
    new_token: str
    text_before: str
    base_probability: float | None
    base_probability_now: float | None
    new_probability: float | None
    wrong_answer: str | None
    right_answer: str | None
    wrong_response: str
    right_response: str
    is_noise: bool
    is_first_parting: bool
    token_kind: str
    place: str
    base_tokens: int
    rollouts: int
