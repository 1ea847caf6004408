"""What `--against` names: another model of the suite, a stored night, or a baseline file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppcv.core.gate.baseline_file import import_baseline_file
from ppcv.core.gate.baselines import (
    as_reference_runs,
    counterpart_runs,
    pair_by_content,
)
from ppcv.core.model.errors import InputError
from ppcv.core.store.gate_baselines import QuestionKeys, ReferenceRun
from ppcv.core.store.nights import runs_of_night
from ppcv.core.suites.baselines import References, dropped_sets
from ppcv.core.suites.entries import Entry
from ppcv.core.suites.suites import Suite


@dataclass(frozen=True)
class Against:
    """A named reference. It takes the place of the suite's own baselines, and moves none."""

    name: str
    # The runs of a night or a file. None for a model, whose runs are tonight's.
    stored: Sequence[ReferenceRun] | None
    file: Path | None = None

    def is_reference(self, entry: Entry) -> bool:
        """Whether this entry belongs to the model that the others are gated against."""
        return self.stored is None and entry.variants["model"].name == self.name

    def is_same_as(self, suite: Suite, entry: Entry) -> bool:
        """Whether an entry has the very settings of the reference model's, its server included."""
        return any(
            other.settings == entry.settings for other in filter(self.is_reference, suite.entries)
        )

    def references(
        self, suite: Suite, asked: QuestionKeys, tonights: Mapping[str, str]
    ) -> References:
        """Pair each entry in `asked` with the reference's runs, by question content."""
        if self.stored is None:
            [table] = {each.variants["settings"] for each in suite.entries if each.name in asked}
            candidates = [
                ReferenceRun(each.name, tonights[each.name])
                for each in filter(self.is_reference, suite.entries)
                if each.variants["settings"] == table and each.name in tonights
            ]
        else:
            tables = {each.variants["settings"].name for each in suite.entries}
            candidates = counterpart_runs(suite.database, asked, self.stored, tables)
        paired = pair_by_content(suite.database, asked, candidates)
        if not any(paired.base_runs.values()):
            return References({}, paired.with_new_questions)
        base_runs = dropped_sets(suite, asked, candidates, paired.base_runs) | paired.base_runs
        return References({"baseline": base_runs}, paired.with_new_questions)


def check_against(suite: Suite, name: str) -> None:
    """Raise InputError unless `name` is a file, has an "@", or is one of several models."""
    models = _model_names(suite)
    if not name:
        raise InputError("--against is empty. Give a model's name, a night or a baseline file.")
    if models == [name]:
        raise InputError(
            f"--against names {name}, the only model of suite {suite.name}, so nothing would be "
            "gated. Add the candidate to its `models`."
        )
    if name not in models and not Path(name).is_file() and "@" not in name:
        named = ", ".join(filter(None, models))
        raise InputError(
            f"Cannot find {name}, which --against names. Give a file that `ppcv baseline --out` "
            f"wrote, a night as SUITE@NIGHT, or the name of a model in suite {suite.name}"
            f"{f' ({named})' if named else ''}."
        )


def read_against(suite: Suite, name: str) -> Against:
    """Look `name` up. A file's runs are imported into the suite's database."""
    check_against(suite, name)
    if name in _model_names(suite):
        return Against(name, None)
    if (path := Path(name)).is_file():
        imported = import_baseline_file(suite.database, path)
        runs = [ReferenceRun(entry, run.run_id, settings=run.settings) for entry, run in imported]
        return Against(path.name, runs, path)
    if not (night := runs_of_night(suite.database, name)):
        raise InputError(
            f"Cannot find {name}, either as a file or as a night in {suite.database.path}. "
            'List the nights with: ppcv sql "select distinct suite, night from verdicts"'
        )
    return Against(name, as_reference_runs(night))


def _model_names(suite: Suite) -> list[str]:
    return list(dict.fromkeys(entry.variants["model"].name for entry in suite.entries))
