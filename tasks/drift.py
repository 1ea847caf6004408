"""A night's checks that the model is still the same: as its baseline's, and as earlier tonight."""

import logging
from contextlib import suppress

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.model.errors import PpcvError
from ppcv.core.monitoring.drift import Drift
from ppcv.core.monitoring.drift.check import check_drift
from ppcv.core.monitoring.nightly import Entry, Suite
from ppcv.core.monitoring.verdicts import Verdict
from ppcv.core.store.nights import last_run_of_night, unused_night
from ppcv.core.store.pending import land_batches
from ppcv.core.store.runs import find_run

log = logging.getLogger(__name__)


@task(cache_policy=NO_CACHE, persist_result=False)
def drift(suite: Suite, entry: Entry, verdict: Verdict) -> Drift:
    base = find_run(suite.database, str(verdict.baseline_run_id))
    return check_drift(suite.database, base, entry.settings, night=verdict.run_id)


def tag_for(suite: Suite, entry: Entry, night: str) -> str:
    """A run with an earlier one's tag takes over its answers, so the model must be the same."""
    database = suite.database
    if (run_id := last_run_of_night(database, entry.name, night)) is None:
        return f"{entry.name}@{night}"
    land_batches(database)
    earlier = find_run(database, run_id)
    with suppress(PpcvError):
        if check_drift(database, earlier, entry.settings).status == "unchanged":
            return str(earlier["settings"]["tag"])
    log.info("Run %s is not kept, since its model was not shown to be the one served now.", run_id)
    return f"{entry.name}@{unused_night(database, suite.name, night)}"
