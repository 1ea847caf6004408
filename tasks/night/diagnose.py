"""What a night asks a model after the gate: whether it drifted, and where its answers broke."""

from math import ceil

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.drift import Drift
from ppcv.core.drift.check import check_night
from ppcv.core.model.method import COT
from ppcv.core.model.settings import Settings
from ppcv.core.runtime.models import Connections, Models
from ppcv.core.store.runs import find_runs
from ppcv.tasks.night.explain import ExplainPair, explain
from ppcv.tasks.night.tonight import Tonight


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="drift {target}")
def drift(tonight: Tonight, target: str, base_ids: list[str], connections: Connections) -> Drift:
    """Check a target's model against these runs, starting from the tokens of tonight's."""
    entries = tonight.entries_with_runs(target)
    runs = {tonight.runs[entry.name].run_id: entry.settings for entry in entries}
    bases = list(find_runs(tonight.database, base_ids).values())
    return check_night(tonight.database, bases, runs, open_models(connections, entries[0].settings))


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="explain")
def explain_sets(
    tonight: Tonight,
    target: str,
    broken: dict[str, dict[str, frozenset[str]]],
    connections: Connections,
) -> dict[str, list[str]]:
    """Find the breaking tokens of a target's share of the night's broken answers.

    `broken` has their question ids by entry, the worst first, and by baseline run. Returns lines by
    entry.
    """
    entries = {entry.name: entry for entry in tonight.targets[target]}
    run_ids = {name: tonight.runs[name].run_id for name in broken}
    pairs = [
        ExplainPair(base_id, run_ids[name], _afresh(entries[name].settings), question_ids)
        for name, by_base in broken.items()
        for base_id, question_ids in by_base.items()
    ]
    models = connections.of(entries[next(iter(broken))].settings)
    limit = ceil(tonight.suite.options.explain / len(tonight.gated_targets))
    found = explain.fn(tonight.database, pairs, models, limit=limit)
    return {name: found[run_id].lines() for name, run_id in run_ids.items() if run_id in found}


def open_models(connections: Connections, settings: Settings) -> Models:
    """The night's connection to a model. It is opened if it is not yet, or was unloaded."""
    models = connections.of(settings)
    models.open(settings, [COT])
    return models


def _afresh(settings: Settings) -> Settings:
    """These settings, for calls that reuse nothing from other runs."""
    return settings.model_copy(update={"fresh": True})
