"""A suite's own baselines: the runs that a night is gated against, and how they move."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ppcv.core.gate.baseline_file import BaselineRun, entries_in_baseline_file, write_baseline_file
from ppcv.core.gate.baselines import (
    BaseRuns,
    by_target,
    entry_of,
    pair_by_content,
    set_of,
    suite_of,
    target_of,
    variants_of,
)
from ppcv.core.model.check import Role
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import (
    QuestionKeys,
    ReferenceRun,
    change_reference_runs,
    overlapping_runs,
    reference_runs,
)
from ppcv.core.store.runs import find_runs
from ppcv.core.suites.suites import Suite


@dataclass(frozen=True)
class References:
    """What one target's entries are compared with."""

    by_role: Mapping[Role, BaseRuns] = field(default_factory=dict)
    # The entries with a question that the baseline lacks.
    with_new_questions: frozenset[str] = frozenset()

    def baseline_of(self, entry: str) -> tuple[str, ...]:
        return self.by_role.get("baseline", {}).get(entry, ())

    def run_ids(self, role: Role) -> list[str]:
        """Each run that has this role for some entry, once."""
        return list(dict.fromkeys(chain(*self.by_role.get(role, {}).values())))


def own_references(suite: Suite, asked: QuestionKeys, tonights: Collection[str] = ()) -> References:
    """The references of one target's entries, given their question keys and tonight's run ids."""
    database = suite.database
    [target] = {target_of(entry) for entry in asked}
    known = [run for run in reference_runs(database) if run.run_id not in tonights]
    own = by_target(known).get(target, [])
    paired = pair_by_content(database, asked, _in_role(own, "baseline"))
    if orphans := _orphans(suite, {name: asked[name] for name in paired.with_new_questions}, known):
        inherited = [run._replace(entry=entry_of(target, set_of(run.entry))) for run in orphans]
        change_reference_runs(database, add=inherited)
        own += inherited
        paired = pair_by_content(database, asked, _in_role(own, "baseline"))
    # An entry's own runs are listed even if none of their questions is left, for the gate to see.
    baseline = {
        entry: tuple(dict.fromkeys((*runs, *_run_ids(own, "baseline", entry))))
        for entry, runs in paired.base_runs.items()
    }
    by_role: dict[Role, BaseRuns] = {
        "baseline": baseline,
        "last pass": _last_pass(database, asked, own),
        "partial night": {
            entry: _run_ids(own, "partial night", entry)[:1]
            for entry in asked
            if not baseline[entry]
        },
    }
    found = {role: runs for role, runs in by_role.items() if any(runs.values())}
    return References(found, paired.with_new_questions)


def record_night(
    database: Database, target: str, *, new: Mapping[str, str], passed: Mapping[str, str]
) -> None:
    """Add the `new` runs to a target's baseline, and make those that `passed` its last pass.

    Both are run ids by entry.
    """
    if not new and not passed:
        return
    own = by_target(reference_runs(database)).get(target, [])
    added = [
        ReferenceRun(entry, run_id, "baseline")
        for entry, run_id in new.items()
        if run_id not in _run_ids(own, "baseline", entry)
    ]
    added += [ReferenceRun(entry, run_id, "last pass") for entry, run_id in passed.items()]
    change_reference_runs(database, add=added, drop=_in_role(own, "last pass") if passed else ())


def accept(database: Database, runs: Mapping[str, RunInfo], *, is_whole_night: bool) -> None:
    """Make these runs their entries' baselines, in place of all that those were gated against.

    A whole night also replaces the baselines of sets that its models no longer have.
    """
    for run in runs.values():
        if run.status != "complete" or run.is_mixed:
            state = "mixes two models" if run.is_mixed else f"is {run.status}"
            raise InputError(
                f"Run {run.label} {state}, and a baseline must be complete. Finish it, or choose "
                "another from `ppcv runs`."
            )
    targets = {target_of(entry) for entry in runs} if is_whole_night else set()
    replaced = [
        run
        for run in reference_runs(database)
        if run.entry in runs or target_of(run.entry) in targets
    ]
    added = [ReferenceRun(entry, run.run_id, "baseline") for entry, run in runs.items()]
    change_reference_runs(database, add=added, drop=replaced)


def export_baselines(database: Database, path: Path, suites: Collection[str]) -> int:
    """Write the accepted runs of every suite to a baseline file, and return how many they are.

    It refuses to write over the baselines of one of `suites` that this database has none for.
    """
    accepted = [
        run for run in _in_role(reference_runs(database), "baseline") if not run.is_inherited
    ]
    if not accepted:
        raise InputError(
            f"There is no baseline in {database.path}. Run `ppcv nightly` first, or accept a "
            "night as you write it: ppcv baseline SUITE --out FILE.jsonl"
        )
    missing = {*suites} - {suite_of(run.entry) for run in accepted}
    if lost := missing & set(map(suite_of, entries_in_baseline_file(path))):
        raise InputError(
            f"{path} was left as it is, since it also has the baselines of suite {min(lost)} and "
            f"this database has none. Accept a night of that too: ppcv baseline {min(lost)} --out "
            f"{path}"
        )
    runs = find_runs(database, [run.run_id for run in accepted])
    write_baseline_file(
        database, [BaselineRun(run.entry, runs[run.run_id]) for run in accepted], path
    )
    return len(accepted)


def _last_pass(database: Database, asked: QuestionKeys, own: Sequence[ReferenceRun]) -> BaseRuns:
    """The runs of the last night that passed, for the sets that were not accepted since."""
    if not (passed := _in_role(own, "last pass")):
        return {}
    # An entry's own baseline then goes before the last pass of a set that it was split from.
    paired = pair_by_content(database, asked, [*passed, *_in_role(own, "baseline")])
    run_ids = {run.run_id for run in passed}
    return {
        entry: tuple(run_id for run_id in runs if run_id in run_ids)
        for entry, runs in paired.base_runs.items()
    }


def _orphans(suite: Suite, new: QuestionKeys, known: Sequence[ReferenceRun]) -> list[ReferenceRun]:
    """The runs that a target lost when its model or suite was renamed, or a set changed suites.

    `new` has its entries' questions that lack a baseline. The runs hold those questions, and
    belong to entries that ppcv.toml no longer has and that no other target has taken over.
    """
    if not new:
        return []
    [target] = {target_of(entry) for entry in new}
    others = [run for run in known if target_of(run.entry) != target]
    if not (others := [run for run in others if not run.is_inherited]):
        return []
    current = suite.current_entries({run.entry for run in others})
    current_targets = set(map(target_of, current))
    has_baseline = any(target_of(run.entry) == target for run in _in_role(known, "baseline"))

    def may_inherit(run: ReferenceRun) -> bool:
        other = target_of(run.entry)
        if run.entry in current or run.role == "partial night":
            return False
        is_renamed = not has_baseline and other not in current_targets
        return is_renamed or variants_of(other) == variants_of(target)

    lost = list(filter(may_inherit, others))
    overlapping = overlapping_runs(suite.database, new, [run.run_id for run in lost])
    owners = by_target([run for run in lost if run.run_id in overlapping])
    settings = suite.targets[target][0].settings

    def likeness(other: str) -> tuple[bool, int, bool]:
        is_namesake = variants_of(other) == variants_of(target)
        same_suite = suite_of(other) == suite.name
        return is_namesake, _equal_settings(settings, owners[other][-1]), same_suite

    # One target of each suite: the most alike and, of equals, the newest.
    closest = {suite_of(other): other for other in sorted(owners, key=likeness)}.values()
    return [run for other in sorted(closest, key=likeness, reverse=True) for run in owners[other]]


def _equal_settings(settings: Settings, run: ReferenceRun) -> int:
    """How many of these settings the run had too."""
    values = settings.model_dump(mode="json")
    return sum(values.get(name) == value for name, value in run.settings.items())


def _in_role(runs: Sequence[ReferenceRun], role: Role) -> list[ReferenceRun]:
    return [run for run in runs if run.role == role]


def _run_ids(runs: Sequence[ReferenceRun], role: Role, entry: str) -> tuple[str, ...]:
    return tuple(run.run_id for run in _in_role(runs, role) if run.entry == entry)
