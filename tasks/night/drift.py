"""A night's checks that the model is still the same: as its baseline's, and as earlier tonight."""

import logging
from collections.abc import Callable

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.drift import Drift
from ppcv.core.drift.check import check_drift
from ppcv.core.gate import Verdict
from ppcv.core.model.errors import InputError
from ppcv.core.store.nights import last_run_of_night, unused_night
from ppcv.core.store.pending import land_batches
from ppcv.core.store.runs import find_run
from ppcv.core.suites import Entry, Suite

log = logging.getLogger(__name__)

_WORK_DONE = """
select
    exists (from store.calls where run_id = $1 and stage = 'solve'),
    exists (from store.attempts where run_id = $1 and stage != 'paraphrase')
"""


@task(cache_policy=NO_CACHE, persist_result=False)
def drift(suite: Suite, entry: Entry, verdict: Verdict) -> Drift:
    base = find_run(suite.database, str(verdict.baseline_run_id))
    return check_drift(suite.database, base, entry.settings, night=verdict.run_id)


def tonights_run(suite: Suite, entry: Entry, night: str, run_as: Callable[[str], str]) -> str:
    """A run with an earlier one's tag takes over its answers, so the model must be the same."""
    database = suite.database
    if (earlier := last_run_of_night(database, entry.name, night)) is None:
        return run_as(f"{entry.name}@{night}")
    land_batches(database)
    [(has_paths, has_calls)] = database.query(_WORK_DONE, [earlier]).rows()
    if not has_paths or _is_served_now(suite, entry, earlier):
        run_id = run_as(find_run(database, earlier).settings["tag"])
        # The calls of unfinished questions can be checked only now.
        if has_paths or not has_calls or run_id != earlier or _is_served_now(suite, entry, earlier):
            return run_id
    log.info("Run %s is not kept, since its model was not shown to be the one served now.", earlier)
    return run_as(f"{entry.name}@{unused_night(database, suite.name, night)}")


def _is_served_now(suite: Suite, entry: Entry, run_id: str) -> bool:
    try:
        found = check_drift(suite.database, find_run(suite.database, run_id), entry.settings)
    except InputError:
        return False
    return found.status == "unchanged"
