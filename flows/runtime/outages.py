"""Nights that cannot run or end. They are reported without Prefect, which may be the cause."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State

from ppcv.core.gate import Verdict, save_verdicts, verdicts_of_night
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.store import Database, nights
from ppcv.core.suites import Night, Suite, load_suites
from ppcv.core.suites.results import error_verdict
from ppcv.core.suites.webhook import notify
from ppcv.tasks.night.publish import publish

_CUT_OFF = "The night's process ended early."
# The database may be the cause of the outage, and has been waited for once.
_HURRIED_SECONDS = 10


def report_outage(suite: Suite, cause: object, night: str | datetime | None = None) -> Night:
    """Store, publish and post an outage for each entry that has no verdict in this night."""
    found = _store_and_publish(suite, str(cause), night)
    notify(found, suite.options.webhook_env)
    return found


def report_unreadable_suite(suite: str, db: str, error: InputError, webhook_env: str) -> Night:
    """The night of a suite that cannot be read, whose entries and folders are therefore unknown."""
    night = _store_verdicts(
        db, suite, None, datetime.now(UTC).date(), [error_verdict(suite, error)]
    )
    with suppress(InputError):
        notify(night, webhook_env)
    return night


def close_dead_nights(suite: Suite, tonight: str) -> None:
    for dead in nights.open_nights(suite.database, suite.name).keys() - {tonight}:
        _store_and_publish(suite, _CUT_OFF, dead)
        nights.end_night(suite.database, suite.name, dead)


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Run by the scheduler, since a night that was killed cannot speak for itself."""
    if not flow_run.deployment_id:
        return
    given = flow_run.parameters
    try:
        [suite] = load_suites([given["suite"]], config=given["config"], db=given["db"])
    except InputError as error:
        report_unreadable_suite(given["suite"], given["db"], error, given["webhook_env"])
        return
    begun_by = {by: name for name, by in nights.open_nights(suite.database, suite.name).items()}
    report_outage(suite, f"{_CUT_OFF} {state.message}", begun_by.get(str(flow_run.id)))


def _store_and_publish(suite: Suite, cause: str, night: str | datetime | None) -> Night:
    outages = [Verdict(entry.name, "outage", cause) for entry in suite.entries]
    found = _store_verdicts(str(suite.database.path), suite.name, night, suite.today(), outages)
    return replace(found, problems=tuple(publish.fn(suite, found.night))) if found.night else found


def _store_verdicts(
    db: str, suite: str, night: str | datetime | None, today: date, verdicts: list[Verdict]
) -> Night:
    """An entry that has a verdict in this night keeps it."""
    database = Database(db, lock_timeout=_HURRIED_SECONDS)
    try:
        database.create()
        if isinstance(night, datetime):
            night = nights.night_judged_since(database, suite, night)
        night = night or nights.unused_night(database, suite, str(today))
        judged = {each.entry: each for each in verdicts_of_night(database, suite, night)}
        named = (replace(each, suite=suite, night=night) for each in verdicts)
        save_verdicts(database, [each for each in named if each.entry not in judged])
    except PpcvError as error:
        return Night(suite, None, tuple(verdicts), (f"The night was not stored. {error}",))
    return Night(suite, night, tuple(judged.get(each.entry, each) for each in verdicts))
