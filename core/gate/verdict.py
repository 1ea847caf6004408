"""The one record of a verdict, which is stored and which everything else renders."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from ppcv.core.store import Database
from ppcv.core.store.tables import Row
from ppcv.core.store.verdicts import read_verdicts, store_verdicts

# The worst first. Only a night of release 0.2 or earlier is unknown.
Status = Literal["regression", "outage", "failure", "inconclusive", "unknown", "success"]

EXIT_CODES = {"regression": 3, "outage": 1, "failure": 1, "inconclusive": 4, "success": 0}

_NOT_STORED = ("compare_command", "drift_figures", "is_bad_input")


def worst(*statuses: Status) -> Status:
    return min(statuses, key=get_args(Status).index)


@dataclass(frozen=True)
class Verdict:
    """sql/views/verdicts.sql describes the fields. Outside a night, `entry` is what was judged."""

    entry: str
    status: Status
    # Empty where only drift was checked.
    message: str
    suite: str | None = None
    night: str | None = None
    gate: str | None = None
    run_id: str | None = None
    tag: str | None = None
    model: str | None = None
    baseline_run_id: str | None = None
    baseline_tag: str | None = None
    baseline_model: str | None = None
    alpha: float | None = None
    margin: float | None = None
    coverage: str | None = None
    methods: list[Row] = field(default_factory=list)
    drift: str | None = None
    drift_message: str | None = None
    is_drift_gated: bool | None = None
    evidence: dict[str, list[str]] = field(default_factory=dict)
    compare_command: str | None = None
    drift_figures: Row | None = None
    is_bad_input: bool = False

    @property
    def headline(self) -> str:
        if not self.message:
            return f"Model {self.drift}" if self.drift != "inconclusive" else "Inconclusive"
        is_sound = self.gate in ("pass", "baseline")
        words = str(self.gate if is_sound and self.status == "success" else self.status).title()
        if self.drift == "changed" and self.status == "regression" and self.gate != "regression":
            return "Regression: the model changed"
        if self.drift == "changed":
            return f"{words}, {'but' if is_sound else 'and'} the model changed"
        return words

    @property
    def sentences(self) -> list[str]:
        return [each for each in (self.message, self.drift_message) if each]

    def led_by(self, heading: str, lines: list[str]) -> "Verdict":
        return replace(self, evidence={heading: lines} | self.evidence) if lines else self

    def to_dict(self) -> Row:
        names = ["entry", "status", "headline", "message", "gate", "run_id", "tag"]
        names += ["baseline_run_id", "compare_command", "margin", "methods"]
        return {name: getattr(self, name) for name in names} | {"drift": self.drift_figures}


def save_verdicts(database: Database, verdicts: list[Verdict]) -> None:
    rows = [vars(verdict) | {"headline": verdict.headline} for verdict in verdicts]
    store_verdicts(database, ({k: v for k, v in r.items() if k not in _NOT_STORED} for r in rows))


def verdicts_of_night(database: Database, suite: str, night: str) -> list[Verdict]:
    return [Verdict(**row) for row in read_verdicts(database, suite, night)]
