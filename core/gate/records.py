"""The rows that the files in sql/gate end with."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from ppcv.core.model.check import Role
from ppcv.core.model.verdict import Gate, Status


class Gradings(TypedDict):
    """How each side was graded, where they differ. `run_id` is the base's."""

    base: str
    new: str
    run_id: str


@dataclass(frozen=True)
class SetOutcome:
    """A row of set_verdicts.sql. `position` is that of the check on which it rests."""

    entry: str
    run_id: str
    margin: float | None
    gate: Gate
    status: Status
    reason: str
    position: int | None
    reference: Role | None
    severity: int
    is_sample: bool
    has_gained: bool
    mixed_run_id: str | None
    unfinished_run_id: str | None
    first_error: str | None
    other_grading: Gradings | None
    finished: int
    # The run's own scored questions, and how many of them were compared, and came from the cache.
    questions: int
    compared: int
    cached: int
    accuracy: float | None
    # Set where too many responses are cut off or state no answer.
    unanswered_share: float | None
    # Set where too many of the baseline's questions are missing.
    base_questions: int | None
    missing: int | None
    # Set where today's golds or scorer fail most of the base's right answers: its accuracy before.
    stored_base_accuracy: float | None


@dataclass(frozen=True)
class ModelOutcome:
    """The row of model_verdict.sql. `entry` is the set whose verdict it repeats, if it does."""

    gate: Gate
    status: Status
    reason: str
    entry: str | None
    position: int | None
    method: str | None
    base_method: str | None
    questions_to_settle: int | None
    margin_to_pass: float | None
    could_fail: bool
    may_reword: bool


class NamedQuestion(NamedTuple):
    entry: str
    question_id: str
    question: str


class UnlikeRuns(NamedTuple):
    """A base run whose questions must be scored again, as a new run scores them."""

    base_run_id: str
    run_id: str
    base_question_ids: list[str]
