"""How a night went, entry by entry."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ppcv.core.model.errors import InputError
from ppcv.core.monitoring.compare import DEFAULT_ALPHA, Comparison, compare_runs
from ppcv.core.monitoring.compare.wording import gate_sentence, one_line
from ppcv.core.monitoring.drift import Drift
from ppcv.core.monitoring.verdicts.files import Verdict, drift_verdict, gate_verdict
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import baseline_of, record_gate
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row

Status = Literal["regression", "outage", "failure", "success"]

_WORST_FIRST: tuple[Status, ...] = ("regression", "outage", "failure", "success")
_NO_GOLDS = "The questions have no golds, so there is no gate."
_FIRST_ERROR = """
select question_id, error from questions where run_id = ? and error is not null
order by ordinal limit 1
"""


@dataclass(frozen=True)
class EntryResult:
    entry: str
    status: Status
    message: str
    # A row of the view `runs`; None if the entry stopped before its run ended.
    run: Row | None = None
    comparison: Comparison | None = None
    compare_command: str | None = None
    is_bad_input: bool = False
    drift: Drift | None = None
    is_drift_gated: bool = False

    @classmethod
    def of_error(cls, entry: str, error: Exception) -> "EntryResult":
        is_bad_input = isinstance(error, InputError)
        status: Status = "failure" if is_bad_input else "outage"
        return cls(entry, status, one_line(str(error)), is_bad_input=is_bad_input)

    @property
    def is_complete(self) -> bool:
        return self.run is not None and self.run["status"] == "complete"

    @property
    def cannot_fail(self) -> bool:
        comparison = self.comparison
        return comparison is not None and comparison.gate == "pass" and not comparison.could_fail

    def with_drift(self, drift: Drift, *, is_gated: bool) -> "EntryResult":
        """A change is no regression, unless the suite says so."""
        statuses = [self.status]
        if is_gated and drift.is_changed is not False:
            statuses.append("regression" if drift.is_changed else "failure")
        status = min(statuses, key=_WORST_FIRST.index)
        return replace(self, status=status, drift=drift, is_drift_gated=is_gated)

    def verdicts(self) -> Iterator[Verdict]:
        if self.comparison and self.comparison.gate in ("pass", "regression"):
            yield gate_verdict(self.entry, self.comparison)
        else:
            is_ungated = self.status == "success" or self.message == _NO_GOLDS
            yield Verdict(
                self.entry, "accuracy", "skipped" if is_ungated else "error", self.message
            )
        if self.drift:
            yield drift_verdict(self.entry, self.drift, is_gated=self.is_drift_gated)

    def to_dict(self) -> Row:
        comparison = self.comparison
        return {
            "entry": self.entry,
            "status": self.status,
            "message": self.message,
            "run_id": self.run and self.run["run_id"],
            "tag": self.run and self.run["tag"],
            "baseline_run_id": comparison.base["run_id"] if comparison else None,
            "compare_command": self.compare_command,
            "methods": comparison.methods.to_dicts() if comparison else [],
            "drift": self.drift.to_dict() if self.drift else None,
        }


@dataclass(frozen=True)
class Night:
    """One night of one suite. `problems` are what went wrong outside its entries."""

    suite: str
    night: str | None
    entries: tuple[EntryResult, ...]
    problems: tuple[str, ...] = ()

    @property
    def status(self) -> Status:
        statuses: list[Status] = [entry.status for entry in self.entries]
        if self.problems:
            statuses.append("failure" if self.entries else "outage")
        return min(statuses, key=_WORST_FIRST.index)

    def verdicts(self) -> Iterator[Verdict]:
        for entry in self.entries:
            yield from entry.verdicts()
        yield from (Verdict(self.suite, "night", "error", problem) for problem in self.problems)

    def to_dict(self) -> Row:
        return {
            "status": self.status,
            "suite": self.suite,
            "night": self.night,
            "entries": [entry.to_dict() for entry in self.entries],
            "problems": list(self.problems),
        }


def exit_code(nights: list[Night]) -> int:
    statuses = {night.status for night in nights}
    if "regression" in statuses:
        return 3
    if statuses == {"success"}:
        return 0
    entries = [entry for night in nights for entry in night.entries]
    return 2 if entries and all(entry.is_bad_input for entry in entries) else 1


def judge(database: Database, entry: str, run_id: str, *, alpha: float) -> EntryResult:
    """Gate a run that has ended against its entry's baseline."""
    run = find_run(database, run_id)
    if run["status"] != "complete":
        errors = database.query(_FIRST_ERROR, [run_id]).rows()
        examples = "".join(f" Question {name}: {error}" for name, error in errors)
        message = f"Run {run_id} is {run['status']}, so it cannot pass. {run['message']}{examples}"
        return EntryResult(entry, "failure", one_line(message), run)
    baseline = baseline_of(database, entry)
    if baseline is None or baseline == run_id:
        return EntryResult(entry, "success", "This run is the baseline for later nights.", run)
    record_gate(database, run_id, baseline, alpha)
    comparison = compare_runs(database, baseline, run_id, alpha=alpha)
    options = () if alpha == DEFAULT_ALPHA else ("--alpha", str(alpha))
    command = _command("compare", baseline, run_id, *options, db=database.path)
    status: Status = "regression" if comparison.gate == "regression" else "success"
    message = gate_sentence(comparison)
    if comparison.gate not in ("pass", "regression"):
        if _has_golds(database, [baseline, run_id]):
            status = "failure"
            message += f" To start over: {_command('baseline', run_id, db=database.path)}"
        else:
            message = _NO_GOLDS
    return EntryResult(entry, status, message, run, comparison, command)


def _has_golds(database: Database, run_ids: list[str]) -> bool:
    query = "select 1 from questions where list_contains(?, run_id) and gold is not null limit 1"
    return not database.query(query, [run_ids]).is_empty()


def _command(*words: str, db: Path) -> str:
    return shlex.join(["ppcv", *words, "--db", str(db)])
