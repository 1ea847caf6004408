"""Asking a night's questions, as one job for each model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ppcv.core.model.errors import InputError
from ppcv.core.model.stages import GRADE
from ppcv.core.runtime.models import Connections
from ppcv.core.runtime.reruns import rejudging_spec
from ppcv.core.store.rescoring import judged_like, keep_behind_parent
from ppcv.core.store.results import Run
from ppcv.flows.evaluate import execute_runs
from ppcv.tasks.night.early_stop import StopWhenSettled, early_stop_for
from ppcv.tasks.night.gate import gate_target
from ppcv.tasks.night.tonight import Tonight

log = logging.getLogger(__name__)


def ask(
    tonight: Tonight,
    targets: Sequence[str],
    connections: Connections,
    stops: Mapping[str, StopWhenSettled | None] | None = None,
) -> None:
    """Run all sets of these targets, and note the outcomes. One that has a stop may end early."""
    specs = {
        entry: replace(spec, early_stop=stops[target]) if stops else spec
        for target in targets
        for entry, spec in tonight.specs_of([target]).items()
    }
    outcomes = execute_runs(list(specs.values()), connections) if specs else []
    for entry, outcome in zip(specs, outcomes, strict=True):
        tonight.add_outcome(entry, outcome)
    for target in targets:
        _judge_bases_again(tonight, target, connections)


def ask_until_settled(tonight: Tonight, connections: Connections) -> None:
    """Ask each target until the sequential test settles it, or to the end if a doubt is left."""
    gated = tonight.gated_targets
    ask(tonight, [target for target in tonight.targets if target not in gated], connections)
    stops = {target: early_stop_for(tonight, target) for target in gated}
    ask(tonight, gated, connections, stops)
    unsettled = []
    for target, stop in stops.items():
        if stop and stop.verdict:
            verdict = gate_target(tonight, target, tonight.references(target))
            if stop.is_borne_out(verdict):
                tonight.settled[target] = verdict
            else:
                log.info("The verdict on %s is not yet certain, so it gets every question.", target)
                unsettled.append(target)
    ask(tonight, unsettled, connections)


def _judge_bases_again(tonight: Tonight, target: str, connections: Connections) -> None:
    """Have tonight's grader model judge the base runs that another judged, or by other golds.

    Where that fails, the gate finds that the two sides were graded differently.
    """
    database, entries = tonight.database, tonight.entries_with_runs(target)
    judged = [each.name for each in entries if GRADE in tonight.specs[each.name].stages]
    for base_runs in tonight.references(target).by_role.values() if judged else ():
        for entry, base_id in ((name, each) for name in judged for each in base_runs.get(name, ())):
            spec = tonight.specs[entry]
            found = judged_like(database, base_id, tonight.runs[entry].run_id)
            if found is None:
                log.info("%s: the grader model judges the responses of run %s too.", entry, base_id)
                try:
                    [outcome] = execute_runs([rejudging_spec(base_id, spec)], connections)
                except InputError as error:
                    outcome = error
                if not isinstance(outcome, Run):
                    log.warning("Run %s could not be judged again. %s", base_id, outcome)
                    continue
                keep_behind_parent(database, found := outcome.run_id)
            tonight.rejudged[entry, base_id] = found
