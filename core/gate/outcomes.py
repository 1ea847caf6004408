"""Running the files in sql/gate, which give every figure and decide the verdict."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from ppcv.core.gate.inputs import NEARLY_ALL, GatedSet, Reference, Rules
from ppcv.core.gate.records import ModelOutcome, NamedQuestion, SetOutcome
from ppcv.core.gate.rescoring import score_alike
from ppcv.core.model.check import ACCURACY, MEASURES, REWORDED_GAIN, Check
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.model.verdict import Difference, MethodFigures, Overlap
from ppcv.core.store import Database
from ppcv.core.store.runs import find_runs
from ppcv.core.store.steps import Steps

_LOADING = ("sets", "bases", "asked", "answers", "answer_scores", "samples", "roles")
_PAIRING = ("question_pairs", "gradings", "other_golds", "unlike")
_MEASURING = ("means", "measures", "gains", "changes", "gaps", "members")
TESTING = ("figures", "findings")
_COUNTING = (
    "ranked",
    "all_checks",
    "shown_checks",
    "freshness",
    "overlap_counts",
    "left_out",
    "spoiled",
    "clear_gains",
    "set_facts",
)
_DECIDING = ("reasons", "set_verdicts", "method_figures", "model_verdict", "base_runs")
_DETAILING = (
    "cited_checks",
    "moved",
    "partings",
    "flips",
    "differences",
    "narrow_gains",
    "unknown_slices",
)


@dataclass(frozen=True)
class Outcomes:
    """All that SQL found for one model. Where a key is an entry, None stands for all sets."""

    model: ModelOutcome
    sets: list[SetOutcome]
    checks: list[Check]
    # By position, those on which a verdict rests.
    cited: dict[int | None, Check]
    overlaps: dict[str | None, Overlap]
    methods: dict[str | None, list[MethodFigures]]
    # By entry, the run that most of its questions were compared with.
    bases: dict[str, RunInfo]
    # By id, the runs of both sides.
    runs: dict[str, RunInfo]
    flips: pl.DataFrame
    differences: dict[str | None, list[Difference]]
    narrow_gains: list[NamedQuestion]
    unknown_slices: list[str]
    # By entry, why its base could not be scored as its new run was.
    refusals: dict[str, str]


def find_outcomes(
    database: Database,
    sets: Sequence[GatedSet],
    references: Sequence[Reference],
    rules: Rules,
    *,
    flips_shown: int | None,
    has_stopped_sets: bool = False,
) -> Outcomes:
    """Judge all the sets in one pass. `flips_shown` is how many of a set's flips get details."""
    bases = [
        {"entry": entry, "reference": reference.role, "run_id": run_id, "position": position}
        for reference in references
        for entry, run_ids in reference.runs.items()
        for position, run_id in enumerate(run_ids)
    ]
    run_ids = sorted({each.run_id for each in sets} | {str(base["run_id"]) for base in bases})
    with database.read() as connection:
        runs, steps = find_runs(database, run_ids), Steps(connection, "gate")
        steps.set_variables(
            sets=json.dumps(list(map(asdict, sets))),
            bases=json.dumps(bases),
            runs=run_ids,
            has_stopped_sets=has_stopped_sets,
            flips_shown=flips_shown,
            taken_names=[ACCURACY, REWORDED_GAIN, *MEASURES],
            defaults=Settings.model_validate({}).model_dump_json(),
            **variables_of(rules),
        )
        steps.run(*_LOADING, *_PAIRING)
        refused = score_alike(database, steps, runs)
        steps.run(*_MEASURING, *TESTING, *_COUNTING, *_DECIDING, *_DETAILING)
        [model] = steps.records("model_verdict", ModelOutcome)
        return Outcomes(
            model=model,
            sets=steps.records("set_verdicts", SetOutcome),
            checks=steps.records("shown_checks", Check),
            cited={check.position: check for check in steps.records("cited_checks", Check)},
            overlaps={entry: row for entry, [row] in _by_entry(steps, "overlap_counts").items()},
            methods=_by_entry(steps, "method_figures"),
            bases={
                row["entry"]: runs[row["base_run_id"]]
                for row in steps.records("base_runs", dict[str, str])
            },
            runs=runs,
            flips=steps.frame("flips"),
            differences=_by_entry(steps, "differences"),
            narrow_gains=steps.records("narrow_gains", NamedQuestion),
            unknown_slices=steps.frame("unknown_slices")["name"].to_list(),
            refusals={each.entry: refused[each.run_id] for each in sets if each.run_id in refused},
        )


def _by_entry(steps: Steps, step: str) -> dict[str | None, list[Any]]:
    """A step's rows under their entry. An entry without rows has an empty list."""
    grouped = defaultdict(list)
    for row in steps.records(step, dict[str, Any]):
        grouped[row.pop("entry")].append(row)
    return grouped


def variables_of(rules: Rules) -> dict[str, object]:
    """The rules as the SQL variables that the files read."""
    return asdict(rules) | {
        "alpha": float(rules.alpha * rules.alpha_share),
        "limits": json.dumps(dict(rules.limits)),
        "nearly_all": NEARLY_ALL,
    }
