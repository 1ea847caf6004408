"""What a night's steps share: its questions, its runs, and what they are compared with."""

import logging
import os
import re
import traceback
from collections import defaultdict
from collections.abc import Sequence

from ppcv.core.gate import Rules, Verdict
from ppcv.core.gate.baselines import target_of
from ppcv.core.gate.sequential import GATE_SHARE_OF_ALPHA
from ppcv.core.model.errors import PpcvError
from ppcv.core.runtime.specs import RunSpec, load_questions
from ppcv.core.store.gate_baselines import ReferenceRun, reference_runs
from ppcv.core.store.nights import run_ids_of_night
from ppcv.core.store.results import Run
from ppcv.core.suites import Entry, Suite
from ppcv.core.suites.against import Against
from ppcv.core.suites.baselines import References, own_references
from ppcv.core.suites.results import UnforeseenError

log = logging.getLogger(__name__)


class Tonight:
    """A night under way. A target is one model under one table of settings, with all its sets.

    This is no dataclass, since Prefect would walk through one at every task.
    """

    def __init__(
        self, suite: Suite, name: str, against: Against | None, *, until_settled: bool
    ) -> None:
        self.suite, self.name, self.against = suite, name, against
        self.until_settled = until_settled
        self.database = suite.database
        suite.keep_names((against and against.stored) or _recent_references(suite))
        self.targets = suite.targets
        # By entry. One that has an error has no run.
        self.specs: dict[str, RunSpec] = {}
        self.runs: dict[str, Run] = {}
        self.errors: dict[str, PpcvError] = {}
        # The verdicts that a sample has settled, by target.
        self.settled: dict[str, Verdict] = {}
        # By entry and base run, the run that has its responses as tonight's grader judges them.
        self.rejudged: dict[tuple[str, str], str] = {}

    @property
    def checks_drift(self) -> bool:
        """Whether to check drift. Against another model or a file, only if it is gated."""
        is_model_or_file = self.against and (self.against.file or not self.against.stored)
        return self.suite.options.fail_on_drift or not is_model_or_file

    @property
    def gated_targets(self) -> list[str]:
        """All targets but those of the model that --against names."""
        return [
            target
            for target, entries in self.targets.items()
            if not (self.against and self.against.is_reference(entries[0]))
        ]

    def read_questions(self) -> None:
        """Read each entry's questions, and log each note on them once."""
        notes: dict[str, dict[str, str]] = defaultdict(dict)
        for entry in self.suite.entries:
            try:
                dataset = load_questions(entry.source, entry.settings)
                self.specs[entry.name] = entry.spec(dataset, f"{entry.name}@{self.name}")
            except Exception as error:  # noqa: BLE001 (no entry may stop another)
                self.errors[entry.name] = as_ppcv_error(error)
                continue
            # Sets of one kind differ in this line only by their counts.
            notes[re.sub(r"[\d,]+", "", dataset.kind_line)][entry.set_name] = dataset.kind_line
            for note in dataset.notes:
                notes[note][entry.set_name] = note
        for (name, note), *others in (by_set.items() for by_set in notes.values()):
            more = f" and {len(others)} more set{'s' * (len(others) > 1)}" if others else ""
            log.info("[%s%s] %s", name, more, note)

    def check_references(self) -> None:
        """Raise InputError, before any call, if several models of a file or night fit a target."""
        if self.against and self.against.stored:
            for target in self.targets:
                self.references(target)

    def specs_of(self, targets: Sequence[str]) -> dict[str, RunSpec]:
        """The specs of these targets' entries, less those that have failed."""
        names = (entry.name for target in targets for entry in self.targets[target])
        return {name: self.specs[name] for name in names if name not in self.errors}

    def add_outcome(self, entry: str, outcome: Run | Exception) -> None:
        """Note an entry's run, or why it has none."""
        if isinstance(outcome, Run):
            self.runs[entry] = outcome
        else:
            self.runs.pop(entry, None)
            self.errors[entry] = as_ppcv_error(outcome)

    def entries_with_runs(self, target: str) -> list[Entry]:
        return [entry for entry in self.targets[target] if entry.name in self.runs]

    def references(self, target: str) -> References:
        """What a target is compared with. None of its own runs of tonight is among that."""
        specs = self.specs_of([target])
        if not specs or target not in self.gated_targets:
            return References()
        asked = {name: spec.questions["question_key"].to_list() for name, spec in specs.items()}
        run_ids = {name: run.run_id for name, run in self.runs.items()}
        if self.against:
            return self.against.references(self.suite, asked, run_ids)
        return own_references(self.suite, asked, set(run_ids.values()), is_strict=is_ci())

    def rules(self, target: str) -> Rules:
        """What the gate asks of a target. All that are gated share the suite's alpha."""
        options = self.suite.options
        if target not in self.gated_targets:
            return Rules(is_reference=True)
        return Rules(
            alpha=options.alpha,
            margin=options.margin,
            limits=options.limits,
            alpha_share=(GATE_SHARE_OF_ALPHA if self.until_settled else 1)
            / len(self.gated_targets),
            is_drift_gated=options.fail_on_drift,
            needs_comparison=bool(self.against) or is_ci(),
        )


def _recent_references(suite: Suite) -> list[ReferenceRun]:
    """Those of the last night's targets. A model that left earlier may have passed its URL on."""
    targets = set(map(target_of, run_ids_of_night(suite.database, suite.name)))
    known = reference_runs(suite.database)
    return [run for run in known if target_of(run.entry) in targets]


def as_ppcv_error(error: BaseException) -> PpcvError:
    """The error itself, or a failure that names it. An unforeseen one's traceback is logged."""
    if isinstance(error, PpcvError):
        return error
    log.error("%s", "".join(traceback.format_exception(error)))
    return UnforeseenError(f"{type(error).__name__}: {error}")


def is_ci() -> bool:
    return os.environ.get("CI", "").strip().lower() not in ("", "0", "false", "no")
