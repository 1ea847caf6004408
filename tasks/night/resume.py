"""Deciding whether a resumed night may keep the answers that it has."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from ppcv.core.drift.check import check_runs
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.runtime.models import Connections
from ppcv.core.store import Database
from ppcv.core.store.nights import drop_failures, newest_runs, run_ids_of_night, unused_night
from ppcv.core.store.pending import land_batches
from ppcv.tasks.night.diagnose import open_models
from ppcv.tasks.night.tonight import Tonight

log = logging.getLogger(__name__)


def resume_unless_changed(tonight: Tonight, connections: Connections) -> None:
    """Give each entry the tag of its earlier run tonight, or a new one if its model has drifted.

    A run takes over the answers of one with its tag. It asks a few of them again, but that can
    miss a change in only some answers, which a drift check finds. Where that check cannot tell,
    as without logprobs, the run asks many again.
    """
    database, suite = tonight.database, tonight.suite.name
    with database.read():
        earlier = newest_runs(database, suite, tonight.name)
        judged = run_ids_of_night(database, f"{suite}@{tonight.name}")
    if removed := judged.keys() - {entry.name for entry in tonight.suite.entries}:
        drop_failures(database, suite, tonight.name, sorted(removed))
    if not earlier:
        return
    land_batches(database)
    for target in tonight.targets:
        specs = {name: spec for name, spec in tonight.specs_of([target]).items() if name in earlier}
        tags = {name: earlier[name].settings["tag"] for name in specs}
        runs = {earlier[name].run_id: spec.settings for name, spec in specs.items()}
        drift = _drift_status(database, runs, connections) if runs else None
        if drift == "changed":
            log.info(
                "The model of %s has changed since the night began, so it starts over.", target
            )
            later = unused_night(database, suite, tonight.name)
            tags = {name: f"{name}@{later}" for name in specs}
        for name, spec in specs.items():
            settings = spec.settings.model_copy(update={"tag": tags[name]})
            tonight.specs[name] = replace(
                spec, settings=settings, is_model_in_doubt=drift == "inconclusive"
            )


def _drift_status(
    database: Database, runs: Mapping[str, Settings], connections: Connections
) -> str:
    """Whether one model is changed or unchanged since these runs, or that is inconclusive."""
    try:
        models = open_models(connections, next(iter(runs.values())))
        return check_runs(database, runs, models).status
    except PpcvError:
        return "inconclusive"
