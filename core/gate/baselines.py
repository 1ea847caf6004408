"""Choosing the stored runs to compare with. A question is known by its content, not by its entry.

An entry is named SUITE/SET[/MODEL][/SETTINGS]. Its target, which gets one verdict over all of its
sets, is that name without the set.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import (
    QuestionKeys,
    ReferenceRun,
    base_runs_by_set,
    overlapping_runs,
    question_keys,
)

# For each entry, the ids of its base runs. A question pairs with the first that has it.
BaseRuns = dict[str, tuple[str, ...]]


class Pairing(NamedTuple):
    base_runs: BaseRuns
    # The entries with a question that no base run has.
    with_new_questions: frozenset[str]


def suite_of(name: str) -> str:
    """The suite of an entry or a target."""
    return name.partition("/")[0]


def set_of(entry: str) -> str:
    """The name of an entry's set of questions."""
    return entry.split("/")[1]


def target_of(entry: str) -> str:
    """An entry's name without its set: math/next for math/gsm8k/next."""
    suite, _, *variants = entry.split("/")
    return "/".join([suite, *variants])


def variants_of(target: str) -> list[str]:
    """The names of a target's model and settings, where it has them."""
    return target.split("/")[1:]


def entry_of(target: str, set_name: str) -> str:
    """The name of a target's entry for this set."""
    return "/".join([suite_of(target), set_name, *variants_of(target)])


def by_target(runs: Sequence[ReferenceRun]) -> dict[str, list[ReferenceRun]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[target_of(run.entry)].append(run)
    return dict(grouped)


def pair_by_content(
    database: Database, asked: QuestionKeys, candidates: Sequence[ReferenceRun]
) -> Pairing:
    """Find the base runs of one target's entries, given each entry's question keys.

    A set's own runs come first, then the other candidates in their order.
    """
    found = base_runs_by_set(
        database,
        {set_of(entry): keys for entry, keys in asked.items()},
        [(set_of(run.entry), run.run_id) for run in candidates],
    )
    runs = {entry: found.get(set_of(entry), []) for entry in asked}
    return Pairing(
        {entry: tuple(filter(None, run_ids)) for entry, run_ids in runs.items()},
        frozenset(entry for entry, run_ids in runs.items() if None in run_ids),
    )


def counterpart_runs(
    database: Database,
    asked: QuestionKeys,
    stored: Sequence[ReferenceRun],
    settings_names: Collection[str] = (),
) -> list[ReferenceRun]:
    """Of another night's or a file's runs, those to compare one target's entries with.

    That is the target of the same name, or else the only one, or the only one with the same table
    of settings. Raises InputError if several fit alike.
    """
    [target] = {target_of(entry) for entry in asked}
    if not (relevant := [run for run in stored if suite_of(run.entry) == suite_of(target)]):
        overlapping = overlapping_runs(database, asked, [run.run_id for run in stored])
        relevant = [run for run in stored if run.run_id in overlapping]

    def likeness(other: str) -> tuple[bool, bool]:
        theirs, ours = variants_of(other), variants_of(target)
        return theirs == ours, {*theirs} & {*settings_names} == {*ours} & {*settings_names}

    targets = by_target(relevant)
    best = max(map(likeness, targets), default=None)
    closest = [name for name in targets if likeness(name) == best]
    if len({suite_of(name) for name in closest}) < len(closest):
        raise InputError(
            f"{target} could be compared with any of {', '.join(closest)}. Give its model the "
            "`name` that one of those has."
        )
    return [run for name in closest for run in targets[name]]


def as_reference_runs(runs: Mapping[str, RunInfo]) -> list[ReferenceRun]:
    return [ReferenceRun(entry, run.run_id, settings=run.settings) for entry, run in runs.items()]


def pair_with(
    database: Database, base: Mapping[str, RunInfo], new: Mapping[str, RunInfo]
) -> BaseRuns:
    """The base runs of each entry of one night, among those of another. Both are by entry."""
    keys = question_keys(database, [run.run_id for run in new.values()])
    found: BaseRuns = {}
    for runs in by_target(as_reference_runs(new)).values():
        asked = {run.entry: keys[run.run_id] for run in runs}
        candidates = counterpart_runs(database, asked, as_reference_runs(base))
        found |= pair_by_content(database, asked, candidates).base_runs
    return found
