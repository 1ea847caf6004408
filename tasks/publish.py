"""Making a night known: its Parquet files, its page and its webhook. An outage gets all three."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.model.errors import PpcvError
from ppcv.core.monitoring.nightly import Night, Suite
from ppcv.core.monitoring.nightly.publish import publish_parquet
from ppcv.core.monitoring.nightly.webhook import notify
from ppcv.core.monitoring.verdicts import Verdict, save_verdicts, verdicts_of_night
from ppcv.core.store import Database
from ppcv.core.store.nights import unused_night

# The database may be the cause of the outage, and has been waited for once.
_HURRIED_SECONDS = 10


@task(cache_policy=NO_CACHE, persist_result=False)
def publish(suite: Suite, night: Night) -> Night:
    """What cannot be written is a problem of the night, and hides no verdict."""
    problems = list(night.problems)
    if night.night and suite.options.parquet:
        problems += publish_parquet(suite.database, suite.name, suite.options.parquet)
    if night.night and suite.reports:
        from ppcv.core.report.site import write_night

        problems += write_night(suite.database, suite.name, night.night, suite.reports)
    night = replace(night, problems=tuple(problems))
    notify(night, suite.options.webhook_env)
    return night


def record_outage(
    database: Database, suite: str, night: str | date, verdicts: Iterable[Verdict]
) -> Night:
    """Store these for the entries that have no verdict yet. A date begins a night of its own."""
    database, verdicts = Database(database.path, lock_timeout=_HURRIED_SECONDS), tuple(verdicts)
    try:
        database.create()
        name = night if isinstance(night, str) else unused_night(database, suite, str(night))
        judged = {each.entry: each for each in verdicts_of_night(database, suite, name)}
        named = (replace(each, suite=suite, night=name) for each in verdicts)
        save_verdicts(database, [each for each in named if each.entry not in judged])
    except PpcvError as error:
        return Night(suite, None, verdicts, (f"The night was not stored. {error}",))
    return Night(suite, name, tuple(judged.get(each.entry, each) for each in verdicts))
