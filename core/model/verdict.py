"""The one record of a verdict, which is stored and which everything else renders."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from operator import attrgetter
from typing import Any, Literal, TypedDict, get_args

import polars as pl

from ppcv.core.model.check import Check

Gate = Literal["pass", "regression", "inconclusive", "incomplete", "incomparable", "baseline"]
# The worst first. Only a night of release 0.2 or earlier is unknown.
Status = Literal["regression", "outage", "failure", "inconclusive", "unknown", "success"]

EXIT_CODES = {"regression": 3, "outage": 1, "failure": 1, "inconclusive": 4, "success": 0}

_HEADLINES = {
    "first run": "Stored as the baseline",
    "not stored": "Nothing was compared",
    "no baseline": "Inconclusive: nothing was compared",
    "reference": "Reference",
    "with suite": "Pass with the suite",
}
# A drift check's message has these words if it found another prompt, but no other model.
PROMPT_CHANGED = "The prompt changed"
_SLICES_OF_A_COLUMN = 5
_IN_JSON = (
    *("entry", "status", "headline", "message", "gate", "reason", "run_id", "tag", "model", "meta"),
    *("baseline_run_id", "compare_command", "margin", "methods", "is_sample"),
)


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
    """One pair of methods on one set, or on all. docs/outputs.md describes the fields."""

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


def without_repeats(differences: list[Difference]) -> list[Difference]:
    """The differences, less those that only say again that the model has another name."""
    names = [(each["base"], each["new"]) for each in differences if each["name"] == "model"]

    def is_repeat(each: Difference) -> bool:
        values = each["base"], each["new"]
        if each["name"] == "quantization":
            # llama.cpp reports a mean, which varies a little between models quantised alike.
            bits = [float(found) for found in re.findall(r"([\d.]+)-bit weights", str(values))]
            return len(bits) == 2 and abs(bits[0] - bits[1]) < 0.1
        return each["name"] == "model_id" or (each["name"] == "served_name" and values in names)

    return [each for each in differences if not (names and is_repeat(each))]


def worst(*statuses: Status) -> Status:
    """The status that decides the exit code: a regression before an outage, and so on."""
    return min(statuses, key=get_args(Status).index)


def worst_first(verdicts: Iterable["Verdict"]) -> list["Verdict"]:
    return sorted(verdicts, key=lambda verdict: get_args(Status).index(verdict.status))


@dataclass(frozen=True)
class Verdict:
    """The verdict on one set, or on a model over its `sets`.

    sql/views/verdicts.sql describes the fields. For a model, `entry` is its target; outside a
    night, it is whatever was judged.
    """

    entry: str
    status: Status
    # Empty where only drift was checked.
    message: str
    suite: str | None = None
    night: str | None = None
    gate: Gate | None = None
    reason: str | None = None
    remark: str | None = None
    run_id: str | None = None
    tag: str | None = None
    model: str | None = None
    meta: dict[str, str] = field(default_factory=dict)
    baseline_run_id: str | None = None
    baseline_tag: str | None = None
    baseline_model: str | None = None
    baseline_meta: dict[str, str] = field(default_factory=dict)
    alpha: float | None = None
    margin: float | None = None
    is_sample: bool = False
    questions: int | None = None
    accuracy: float | None = None
    coverage: str | None = None
    methods: list[MethodFigures] = field(default_factory=list)
    overlap: Overlap | None = None
    differences: list[Difference] = field(default_factory=list)
    drift: str | None = None
    drift_message: str | None = None
    is_drift_gated: bool | None = None
    # Plain lines under their headings. An indented line belongs to the one before it.
    evidence: dict[str, list[str]] = field(default_factory=dict)
    # Both are the worst first.
    sets: tuple["Verdict", ...] = field(default=(), repr=False)
    checks: tuple[Check, ...] = field(default=(), repr=False)
    # These are not read back from the store. A model's flips are saved in store.flips.
    flips: pl.DataFrame | None = field(default=None, repr=False, compare=False)
    compare_command: str | None = None
    drift_figures: dict[str, Any] | None = None
    is_bad_input: bool = False
    # A set, or its whole suite, is clearly better than the baseline and the best night.
    has_gained: bool = False

    @property
    def headline(self) -> str:
        """The verdict in a few words, with any large change in the model or its responses."""
        if not self.message:
            return f"Model {self.drift}" if self.drift != "inconclusive" else "Inconclusive"
        if self.drift == "changed" and self.status == "regression" and self.gate != "regression":
            return f"Regression: {self.drift_remark}"
        is_sound = self.gate in ("pass", "baseline")
        words = str(self.gate if is_sound and self.status == "success" else self.status).title()
        if self.gate == "baseline" or (is_sound and self.status == "success"):
            words = _HEADLINES.get(str(self.reason), words)
        if self.reason in ("suite regressed", "suite unsettled"):
            return "No clear result for this set"
        words += " on a sample" * self.is_sample
        # Beside a failure, longer responses would read as its cause.
        is_beside_the_point = not is_sound and self.reason not in ("over limit", "near limit")
        remarks = [self.drift_remark, None if is_beside_the_point else self.remark]
        if not (also := "; ".join(filter(None, remarks))):
            return words
        # A failure is read further, so one remark will do. Nobody reads beyond a pass.
        return f"{words}, but {also}" if is_sound else f"{words}, and {also.partition('; ')[0]}"

    @property
    def drift_remark(self) -> str | None:
        """What the drift check found to have changed, if anything."""
        changed = "prompt" if PROMPT_CHANGED in (self.drift_message or "") else "model"
        return f"the {changed} changed" if self.drift == "changed" else None

    @property
    def sentences(self) -> list[str]:
        """Its message and its drift check's, where it has them."""
        return [each for each in (self.message, self.drift_message) if each]

    @property
    def entries(self) -> tuple["Verdict", ...]:
        """The verdict of each set. A verdict that has no sets is its own."""
        return self.sets or (self,)

    @property
    def has_broken_answers(self) -> bool:
        """Whether any answer that was right in the baseline is now wrong."""
        return any(row["broken"] for row in self.methods)

    def broken_by_base(self, entry: str) -> dict[str, frozenset[str]]:
        """For a model's verdict: the ids of one set's broken questions, by their baseline run.

        A set has several baseline runs once questions were added to it.
        """
        if self.flips is None:
            return {}
        broken = self.flips.filter(entry=entry, flip="broken")
        groups = broken.group_by("base_run_id", maintain_order=True).agg("question_id")
        return {base_id: frozenset(ids) for base_id, ids in groups.rows()}

    @property
    def overall(self) -> Check | None:
        """The check of accuracy over all sets, if anything was compared."""
        found = (check for check in self.checks if check.is_accuracy and check.scope == "all")
        return next(found, None)

    @property
    def moved(self) -> list[Check]:
        """The other checks that are worth showing, the worst first.

        The slices of a regressed set say nothing new if they all fell alike. So a column's slices
        are left out, unless one of them fell a quarter further than its set.
        """
        overall = self.overall
        drops = {
            check.entry: check.difference
            for check in self.checks
            if check.is_accuracy and check.gate == "regression"
        }
        moved = [check for check in self.checks if check.has_moved and check is not overall]
        telling = {
            (check.entry, check.column_name)
            for check in moved
            if check.scope != "slice" or not 1.25 * drops.get(check.entry, 0) < check.difference < 0
        }
        return [check for check in moved if (check.entry, check.column_name) in telling]

    @property
    def listed(self) -> list[Check]:
        """What moved, and every slice of a small column in which one did not pass.

        One slice alone would suggest that the others held up.
        """
        moved = set(self.moved)
        column_of = attrgetter("entry", "column_name", "metric")
        failed = {column_of(c) for c in self.checks if c.scope == "slice" and c.gate != "pass"}
        sizes = Counter(map(column_of, self.checks))
        whole = {column for column in failed if sizes[column] <= _SLICES_OF_A_COLUMN}
        return [check for check in self.checks if check in moved or column_of(check) in whole]

    def with_evidence(self, heading: str, lines: list[str], entry: str | None = None) -> "Verdict":
        """Add these lines to its own evidence, or in that of the set `entry`."""
        if entry is None:
            return replace(self, evidence=self.evidence | {heading: lines}) if lines else self
        sets = (
            each.with_evidence(heading, lines) if each.entry == entry else each
            for each in self.sets
        )
        return replace(self, sets=tuple(sets))

    def to_dict(self) -> dict[str, Any]:
        """Its JSON. A model's also has its overall check, and those that moved."""
        fields = {name: getattr(self, name) for name in _IN_JSON} | {"drift": self.drift_figures}
        checks = map(asdict, filter(None, (self.overall, *self.moved)))
        return fields | ({"checks": list(checks)} if self.sets else {})
