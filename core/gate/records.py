"""The rows that the files in sql/gate end with. Those that users get as dicts are TypedDicts."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from ppcv.core.model.check import Role

Gate = Literal["pass", "regression", "inconclusive", "incomplete", "incomparable", "baseline"]
# The worst first. Only a night of release 0.2 or earlier is unknown.
Status = Literal["regression", "outage", "failure", "inconclusive", "unknown", "success"]


class Overlap(TypedDict):
    """How many distinct questions two sides share, and why others are left out."""

    shared: int
    only_in_base: int
    only_in_new: int
    without_gold: int
    regraded: int
    other_gold_ids: list[str]
    other_paraphrases: int
    reused_paths: int


class MethodFigures(TypedDict):
    """One pair of methods on one set, or on all. docs/gate.md describes the fields."""

    method: str
    base_method: str
    questions: int
    base_questions: int
    base_accuracy: float
    new_accuracy: float
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    level: float | None
    fixed: int
    broken: int
    more_wrong: int
    more_unparsed: int
    more_truncated: int
    more_refused: int
    more_errors: int
    is_main: bool
    is_gated: bool
    is_significant_drop: bool
    broken_to_fail: int | None
    smallest_visible_drop: float | None
    finding: str


class Difference(TypedDict):
    """A fact or setting in which two runs differ. The values are JSON, and None where unset."""

    name: str
    base: str | None
    new: str | None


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
