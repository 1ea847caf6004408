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

_EXPLAINED_A_NIGHT = 20


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="drift {target}")
def drift(tonight: Tonight, target: str, base_ids: list[str], connections: Connections) -> Drift:
    """Check a target's model against these runs, starting from the tokens of tonight's."""
    entries = tonight.entries_with_runs(target)
    runs = {tonight.runs[entry.name].run_id: entry.settings for entry in entries}
    bases = list(find_runs(tonight.database, base_ids).values())
    return check_night(tonight.database, bases, runs, open_models(connections, entries[0].settings))


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="explain")
def explain_sets(
    tonight: Tonight, target: str, base_ids: dict[str, str], connections: Connections
) -> dict[str, list[str]]:
    """Find the breaking tokens of a target's share of the night's broken answers.

    `base_ids` has the base run of each entry to explain, the worst first. Returns lines by entry.
    """
    entries = {entry.name: entry for entry in tonight.targets[target]}
    pairs = {
        name: ExplainPair(base_id, tonight.runs[name].run_id, _afresh(entries[name].settings))
        for name, base_id in base_ids.items()
    }
    models = connections.of(entries[next(iter(pairs))].settings)
    limit = ceil(_EXPLAINED_A_NIGHT / len(tonight.gated_targets))
    found = explain.fn(tonight.database, [*pairs.values()], models, limit=limit)
    return {
        name: found[pair.run_id].lines() for name, pair in pairs.items() if pair.run_id in found
    }


def open_models(connections: Connections, settings: Settings) -> Models:
    """The night's connection to a model. It is opened if it is not yet, or was unloaded."""
    models = connections.of(settings)
    models.open(settings, [COT])
    return models


def _afresh(settings: Settings) -> Settings:
    """These settings, for calls that reuse nothing from other runs."""
    return settings.model_copy(update={"fresh": True})
