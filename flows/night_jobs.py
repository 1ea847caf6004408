"""Asking a night's questions, as one job for each model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ppcv.core.runtime.models import Connections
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


def ask_until_settled(tonight: Tonight, connections: Connections) -> None:
    """Ask each target until the sequential test settles it, or to the end if the gate disagrees."""
    gated = tonight.gated_targets
    ask(tonight, [target for target in tonight.targets if target not in gated], connections)
    stops = {target: early_stop_for(tonight, target) for target in gated}
    ask(tonight, gated, connections, stops)
    unsettled = []
    for target, stop in stops.items():
        if stop and stop.verdict:
            verdict = gate_target(tonight, target, tonight.references(target))
            if verdict.gate == stop.verdict:
                tonight.settled[target] = verdict
            else:
                log.info("The sample of %s leaves a doubt, so it is asked the rest.", target)
                unsettled.append(target)
    ask(tonight, unsettled, connections)
