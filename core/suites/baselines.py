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
)
from ppcv.core.model.check import Role
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import (
    QuestionKeys,
    ReferenceRun,
    change_reference_runs,
    question_keys,
    reference_runs,
)
from ppcv.core.store.runs import find_runs
from ppcv.core.suites.orphans import orphaned_runs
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


def own_references(
    suite: Suite, asked: QuestionKeys, tonights: Collection[str] = (), *, is_strict: bool = False
) -> References:
    """The references of one target's entries, given their question keys and tonight's run ids.

    If `is_strict`, they include the baselines of sets that the suite no longer has.
    """
    database = suite.database
    [target] = {target_of(entry) for entry in asked}
    known = [run for run in reference_runs(database) if run.run_id not in tonights]
    own = by_target(known).get(target, [])
    if _is_renamed_back(suite, asked, own, known):
        change_reference_runs(database, add=(), drop=own)
        known, own = [run for run in known if run not in own], []
    paired = pair_by_content(database, asked, _in_role(own, "baseline"))
    new = {name: asked[name] for name in paired.with_new_questions}
    borrowed: list[ReferenceRun] = []
    for orphans in orphaned_runs(suite, new, known):
        if not paired.with_new_questions:
            break
        # Another suite with a few of their questions is no rename, but can still show a drop.
        if suite_of(orphans[0].entry) != suite.name and not _has_half_of(database, asked, orphans):
            borrowed += _in_role(orphans, "baseline")
            continue
        inherited = [run._replace(entry=entry_of(target, set_of(run.entry))) for run in orphans]
        change_reference_runs(database, add=inherited)
        own += inherited
        paired = pair_by_content(database, asked, _in_role(own, "baseline"))
    # An entry's own runs are listed even if none of their questions is left, for the gate to see.
    baseline = {
        entry: tuple(dict.fromkeys((*runs, *_run_ids(own, "baseline", entry))))
        for entry, runs in paired.base_runs.items()
    }
    if is_strict and any(baseline.values()):
        left = [run for run in _in_role(own, "baseline") if not run.heir]
        baseline |= dropped_sets(suite, asked, left, baseline)
    stand_ins = pair_by_content(database, asked, borrowed).base_runs if borrowed else {}
    by_role: dict[Role, BaseRuns] = {
        "baseline": baseline,
        "best night": _passed_runs(database, asked, own, "best night"),
        "last pass": _passed_runs(database, asked, own, "last pass"),
        "partial night": {
            entry: _run_ids(own, "partial night", entry)[:1] or stand_ins.get(entry, ())
            for entry in asked
            if not baseline[entry]
        },
    }
    found = {role: runs for role, runs in by_role.items() if any(runs.values())}
    return References(found, paired.with_new_questions)


def dropped_sets(
    suite: Suite, asked: QuestionKeys, candidates: Sequence[ReferenceRun], paired: BaseRuns
) -> BaseRuns:
    """The reference's runs of sets that this suite no longer has, for the gate to miss them."""
    [target] = {target_of(entry) for entry in asked}
    sets, used = {entry.set_name for entry in suite.entries}, set(chain(*paired.values()))
    return {
        entry_of(target, set_of(run.entry)): (run.run_id,)
        for run in candidates
        if suite_of(run.entry) == suite.name
        and set_of(run.entry) not in sets
        and run.run_id not in used
    }


def record_night(
    database: Database,
    target: str,
    *,
    new: Mapping[str, str],
    passed: Mapping[str, str],
    gained: Collection[str] = (),
) -> None:
    """Add the `new` runs to a target's baseline, and make those that `passed` its last pass.

    Both are run ids by entry. For the entries that `gained`, the pass is their best night too.
    It was picked for its score and may have been lucky, so the next pass takes its place, once.
    """
    if not new and not passed:
        return
    own = by_target(reference_runs(database)).get(target, [])
    added = [
        ReferenceRun(entry, run_id, "baseline")
        for entry, run_id in new.items()
        if run_id not in _run_ids(own, "baseline", entry)
    ]
    # A best night that is also the last pass is one that was picked for its score.
    confirmed = [
        entry
        for entry in passed
        if entry not in gained
        and {*_run_ids(own, "best night", entry)} & {*_run_ids(own, "last pass", entry)}
    ]
    best = [*gained, *confirmed]
    added += [ReferenceRun(e, passed[e], "last pass") for e in passed if e not in confirmed]
    added += [ReferenceRun(entry, passed[entry], "best night") for entry in best]
    replaced = _in_role(own, "last pass") if passed else []
    replaced += [run for run in _in_role(own, "best night") if run.entry in best]
    change_reference_runs(database, add=added, drop=replaced)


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


def export_baselines(database: Database, path: Path, suites: Collection[str]) -> list[str]:
    """Write the baselines of every suite to a file, and return the entry of each run written.

    A best night takes the place of the runs that its entry had before, so that its gain is kept.
    It refuses to write over the baselines of one of `suites` that this database has none for.
    """
    accepted: list[ReferenceRun] = []
    for run in reference_runs(database):
        if run.role == "best night":
            accepted = [each for each in accepted if each.entry != run.entry]
        if run.role in ("baseline", "best night") and not run.heir:
            accepted.append(run)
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
    return [run.entry for run in accepted]


def _has_half_of(database: Database, asked: QuestionKeys, runs: Sequence[ReferenceRun]) -> bool:
    """Whether the entries together ask at least half of the questions of one of these runs."""
    keys = set(chain(*asked.values()))
    held = map(set, question_keys(database, [run.run_id for run in runs]).values())
    return any(2 * len(own & keys) >= len(own) for own in held)


def _is_renamed_back(
    suite: Suite, asked: QuestionKeys, own: Sequence[ReferenceRun], known: Sequence[ReferenceRun]
) -> bool:
    """Whether a target that is now gone took over all these runs, so that it has the newer ones."""
    heirs = {run.heir and target_of(run.heir) for run in own}
    if not heirs or None in heirs:
        return False
    orphans = orphaned_runs(suite, asked, [run for run in known if run not in own])
    return bool(orphans) and target_of(orphans[0][0].entry) in heirs


def _passed_runs(
    database: Database, asked: QuestionKeys, own: Sequence[ReferenceRun], role: Role
) -> BaseRuns:
    """The runs of the last pass or of the best night, for the sets that were not accepted since."""
    if not (passed := _in_role(own, role)):
        return {}
    # An entry's own baseline then goes before the pass of a set that it was split from.
    paired = pair_by_content(database, asked, [*passed, *_in_role(own, "baseline")])
    run_ids = {run.run_id for run in passed}
    return {
        entry: tuple(run_id for run_id in runs if run_id in run_ids)
        for entry, runs in paired.base_runs.items()
    }


def _in_role(runs: Sequence[ReferenceRun], role: Role) -> list[ReferenceRun]:
    return [run for run in runs if run.role == role]


def _run_ids(runs: Sequence[ReferenceRun], role: Role, entry: str) -> tuple[str, ...]:
    return tuple(run.run_id for run in _in_role(runs, role) if run.entry == entry)
