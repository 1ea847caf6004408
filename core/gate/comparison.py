"""Comparing two runs or two nights by name, as `ppcv compare` does."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from ppcv.core.gate.baselines import entry_of, pair_with, set_of, target_of
from ppcv.core.gate.inputs import (
    DEFAULT_ALPHA,
    DEFAULT_MARGIN,
    GREATEST_ALPHA,
    GatedSet,
    Reference,
    Rules,
)
from ppcv.core.gate.judging import model_verdict
from ppcv.core.gate.outcomes import find_outcomes
from ppcv.core.gate.records import ModelOutcome
from ppcv.core.model.check import Check
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.verdict import Difference, Gate, MethodFigures, Overlap, Verdict, worst_first
from ppcv.core.store import Database
from ppcv.core.store.nights import run_ids_of_night, runs_of_night
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row


@dataclass(frozen=True)
class Comparison:
    """Two runs or two nights, compared. docs/outputs.md describes the fields.

    `verdicts` has one for each model, the worst first. `decision`, `overlap`, `methods` and
    `checks` are of that first one.
    """

    alpha: float
    margin: float
    verdicts: tuple[Verdict, ...]
    decision: ModelOutcome
    overlap: Overlap
    flips: pl.DataFrame

    @property
    def gate(self) -> Gate:
        return self.decision.gate

    @property
    def methods(self) -> pl.DataFrame:
        return _frame(self.verdicts[0].methods, MethodFigures)

    @property
    def checks(self) -> pl.DataFrame:
        return _frame(list(map(vars, self.verdicts[0].checks)), Check)

    @property
    def differences(self) -> pl.DataFrame:
        """What differs between the two sides, in any set."""
        rows = [row for model in self.verdicts for own in model.sets for row in own.differences]
        return _frame(rows, Difference).cast(pl.String).unique(maintain_order=True)

    def to_dict(self) -> Row:
        """What `ppcv compare --json` prints."""
        verdict = self.verdicts[0]
        decided = ["gate", "reason", "method", "base_method", "could_fail"]
        decided += ["questions_to_settle", "margin_to_pass"]
        return {
            "base_run_id": verdict.baseline_run_id,
            "new_run_id": verdict.run_id,
            **{name: getattr(self.decision, name) for name in decided},
            "headline": verdict.headline,
            "message": verdict.message,
            "alpha": self.alpha,
            "margin": self.margin,
            "overlap": self.overlap,
            "methods": verdict.methods,
            "checks": list(map(asdict, verdict.checks)),
            "entries": [entry.to_dict() for model in self.verdicts for entry in model.sets],
            "evidence": verdict.evidence,
            "differences": self.differences.to_dicts(),
            "flips": self.flips.to_dicts(),
        }


def compare(
    base: str,
    new: str,
    *,
    alpha: float = DEFAULT_ALPHA,
    margin: float = DEFAULT_MARGIN,
    db: str | Path | None = None,
) -> Comparison:
    """Compare two runs (an id, a tag, a suite entry or `latest`) or two nights (SUITE@NIGHT)."""
    return compare_runs(open_database(db), base, new, alpha=alpha, margin=margin)


def compare_runs(
    database: Database,
    base: str,
    new: str,
    *,
    alpha: float = DEFAULT_ALPHA,
    margin: float = DEFAULT_MARGIN,
) -> Comparison:
    """`compare`, on a database that is already chosen."""
    if not 0 < alpha <= GREATEST_ALPHA:
        raise InputError(f"--alpha is {alpha}. Give a level above 0 and up to 0.5, such as 0.05.")
    if not 0 < margin < 1:
        raise InputError(f"--margin is {margin}. Give a share above 0 and below 1, such as 0.05.")
    with database.read():
        models = list(_models(database, base, new))
        rules = Rules(alpha, margin, alpha_share=1 / len(models))
        outcomes, verdicts = {}, []
        for target, sets, reference in models:
            outcomes[target] = find_outcomes(database, sets, [reference], rules, flips_shown=None)
            verdicts.append(model_verdict(target, outcomes[target], [reference], rules, limit=None))
    verdicts = worst_first(verdicts)
    first = outcomes[verdicts[0].entry]
    flips = pl.concat(each.flips for each in outcomes.values())
    return Comparison(alpha, margin, tuple(verdicts), first.model, first.overlaps[None], flips)


def _models(
    database: Database, base: str, new: str
) -> Iterator[tuple[str, list[GatedSet], Reference]]:
    """What to judge: one run, or each model of a night, with its name and its reference."""
    base_night, new_night = (_night_named(database, name) for name in (base, new))
    if not new_night:
        run = find_run(database, new)
        run_ids = [each.run_id for each in base_night.values() or [find_run(database, base)]]
        yield (
            run.label,
            [GatedSet(run.label, run.run_id)],
            Reference("baseline", {run.label: run_ids}),
        )
        return
    if not base_night:
        raise InputError(f"'{new}' is a night, and '{base}' is not. Give two nights or two runs.")
    judged = set(map(target_of, run_ids_of_night(database, new)))
    if absent := judged - set(map(target_of, new_night)):
        raise InputError(
            f"The night {new} has no run of {min(absent)}, so it cannot be compared as a whole. "
            "Finish it with `ppcv nightly`, or compare its runs one by one."
        )
    paired = pair_with(database, base_night, new_night)
    for target in dict.fromkeys(map(target_of, new_night)):
        own = {entry: run for entry, run in new_night.items() if target_of(entry) == target}
        runs = {entry: paired[entry] for entry in own}
        used = {run_id for run_ids in runs.values() for run_id in run_ids}
        rivals = {target_of(entry) for entry, run in base_night.items() if run.run_id in used}
        # The base's sets that this night lacks are questions left out.
        for entry, run in base_night.items():
            if target_of(entry) in rivals and run.run_id not in used:
                runs[entry_of(target, set_of(entry))] = (run.run_id,)
        sets = [GatedSet(entry, run.run_id) for entry, run in own.items()]
        yield target, sets, Reference("baseline", runs)


def _night_named(database: Database, name: str) -> dict[str, RunInfo]:
    """The runs of the night SUITE@NIGHT by entry. Empty if the name is no night's."""
    if "@" not in name or not run_ids_of_night(database, name):
        return {}
    if runs := runs_of_night(database, name):
        return runs
    raise InputError(f"The night {name} has no stored run. Choose another from `ppcv runs`.")


def _frame(rows: Sequence[Mapping[str, object]], record: type) -> pl.DataFrame:
    """The rows as a frame, which has the record's columns even if it is empty."""
    return pl.DataFrame(rows, schema=list(record.__annotations__), infer_schema_length=None)
