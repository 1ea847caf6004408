"""Finding the baselines that a renamed model or suite, or a moved set, has left behind."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from ppcv.core.gate.baselines import by_target, set_of, suite_of, target_of, variants_of
from ppcv.core.model.config_file import read_config
from ppcv.core.model.errors import InputError
from ppcv.core.store.gate_baselines import QuestionKeys, ReferenceRun, overlapping_runs
from ppcv.core.store.nights import configs_by_suite
from ppcv.core.suites.entries import Entry
from ppcv.core.suites.suites import Suite


def orphaned_runs(
    suite: Suite, new: QuestionKeys, known: Sequence[ReferenceRun]
) -> list[list[ReferenceRun]]:
    """The runs that a target may take over: a list for each former target, the most alike first.

    `new` has its entries' questions that lack a baseline. The runs belong to entries that ppcv.toml
    no longer has, and that no other target has taken over or resembles more.
    """
    if not new:
        return []
    [target] = {target_of(entry) for entry in new}
    others = [
        run
        for run in known
        if target_of(run.entry) != target and not run.heir and run.role != "partial night"
    ]
    if not others:
        return []
    entries, unreadable = suite.all_entries()
    kept = unreadable | (_suites_of_other_files(suite) - {each.suite for each in entries})
    names, targets = {each.name for each in entries}, {each.target for each in entries}
    settled = {target_of(run.entry) for run in known if run.role == "baseline"}
    gone = [run for run in others if run.entry not in names and suite_of(run.entry) not in kept]
    overlapping = overlapping_runs(suite.database, new, [run.run_id for run in gone])
    formers, own, found = by_target(gone), suite.targets[target][0], []
    unsettled = [each for each in entries if each.target not in settled]
    for former, runs in formers.items():
        asked = [run for run in runs if run.run_id in overlapping]
        if asked and target not in settled and former not in targets:
            if not _has_closer_heir(own, runs, unsettled, formers.values()):
                # Also the sets that cannot be run tonight.
                found.append(runs)
        elif asked and variants_of(former) == variants_of(target):
            found.append(asked)
    # One target of each suite: the most alike and, of equals, the newest.
    found.sort(key=lambda runs: _likeness(own, runs))
    closest = {suite_of(runs[0].entry): runs for runs in found}.values()
    return sorted(closest, key=lambda runs: _likeness(own, runs), reverse=True)


def _has_closer_heir(
    own: Entry,
    runs: Sequence[ReferenceRun],
    unsettled: Sequence[Entry],
    formers: Collection[Sequence[ReferenceRun]],
) -> bool:
    """Whether another target without a baseline is more like these runs, and would choose them."""
    sets = {set_of(run.entry) for run in runs}
    rivals = {
        each.target: each
        for each in reversed(unsettled)
        if each.target != own.target and (each.suite == own.suite or each.set_name in sets)
    }
    return any(
        _likeness(own, runs) < _likeness(rival, runs) == max(_likeness(rival, f) for f in formers)
        for rival in rivals.values()
    )


def _suites_of_other_files(suite: Suite) -> set[str]:
    """The suites that share this one's database, and are still in the file that they came from.

    A file with this one's name may be an older checkout of it, and so does not count.
    """
    found = set()
    for name, config in configs_by_suite(suite.database).items():
        with suppress(InputError):
            if config.name != suite.config.name and name in read_config(config).get("suites", ()):
                found.add(name)
    return found


def _likeness(entry: Entry, runs: Sequence[ReferenceRun]) -> tuple[bool, int, bool]:
    """How far an entry resembles a former target: by its names, its settings, and its suite."""
    former, values = target_of(runs[-1].entry), entry.settings.model_dump(mode="json")
    return (
        variants_of(former) == variants_of(entry.target),
        sum(values.get(name) == value for name, value in runs[-1].settings.items()),
        suite_of(former) == entry.suite,
    )
