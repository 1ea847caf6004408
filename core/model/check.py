"""One tested claim of a verdict."""

from dataclasses import dataclass
from typing import Literal

# What is compared besides scores. A suite's `limits` has these keys.
MEASURES = ("tokens", "latency", "refusals", "cut_offs", "retries")
ACCURACY = "accuracy"
# The gain over the paraphrases, beside the gain as the questions were first worded.
REWORDED_GAIN = "reworded_gain"

Role = Literal["baseline", "best night", "last pass", "partial night"]


@dataclass(frozen=True)
class Check:
    """A paired test of one metric on one subject. sql/views/checks.sql describes the fields."""

    position: int
    subject: str
    scope: Literal["all", "set", "slice"]
    entry: str | None
    column_name: str | None
    value: str | None
    metric: str
    is_score: bool
    reference: Role
    questions: int
    base_mean: float
    new_mean: float
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    level: float | None
    margin: float | None
    ratio_limit: float | None
    broken: int
    fixed: int
    is_gated: bool
    finding: str
    gate: Literal["regression", "inconclusive", "pass"]

    @property
    def is_accuracy(self) -> bool:
        """Whether this is the main score of a whole set, or of all sets."""
        return self.metric == ACCURACY and self.scope != "slice"

    @property
    def has_moved(self) -> bool:
        """Whether a set's accuracy changed at all, or anything else clearly did."""
        if not self.is_score:
            return self.finding not in ("steady", "too few questions", "not tested")
        is_clear = self.gate != "pass" or not self.ci_low <= 0 <= self.ci_high
        return is_clear or (self.is_accuracy and self.difference != 0)
