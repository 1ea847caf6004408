"""Nights that cannot run or end. They are reported without Prefect, which may be the cause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State

from ppcv.core.gate import Verdict, save_verdicts, verdicts_of_night
from ppcv.core.model.errors import InputError, OutageError, PpcvError
from ppcv.core.report.status import write_unstored_night
from ppcv.core.store import Database, nights
from ppcv.core.store.gate_baselines import reference_runs
from ppcv.core.suites import Night, Suite, load_suites
from ppcv.core.suites.results import error_verdict
from ppcv.core.suites.webhook import notify
from ppcv.tasks.night.publish import page_of, publish

_CUT_OFF = "The night's process ended early."
# The database may be the cause of the outage, and has been waited for once.
_HURRIED_SECONDS = 10


def report_outage(
    suite: Suite, error: PpcvError, *, night: str | None = None, since: datetime | None = None
) -> Night:
    """Store, publish and post this error for each entry that has no verdict in the night.

    That is `night`, or else the one that got a verdict after `since`, or else a new one.
    """
    database = Database(suite.database.path, lock_timeout=_HURRIED_SECONDS)
    try:
        database.create()
        if since:
            night = nights.night_judged_since(database, suite.name, since)
        found = _store_outage(suite, database, error, night)
    except PpcvError as fault:
        found = _unstored(suite.name, _error_verdicts(suite, error), fault)
        write_unstored_night(suite.reports, suite.name, found.entries[0].status, str(error))
    else:
        name = str(found.night)
        found = replace(found, problems=tuple(publish.fn(suite, name)), page=page_of(suite, name))
    notify(found, suite.options.webhook_env)
    return found


def report_unreadable_suite(
    suite: str, db: str, error: InputError, webhook_env: str, reports: str | None
) -> Night:
    """Store, show and post the failure of a suite whose entries are unknown."""
    database, verdicts = Database(db, lock_timeout=_HURRIED_SECONDS), [error_verdict(suite, error)]
    write_unstored_night(Path(reports) if reports else None, suite, "failure", str(error))
    try:
        database.create()
        night = _store_verdicts(database, suite, None, datetime.now(UTC).date(), verdicts)
    except PpcvError as fault:
        night = _unstored(suite, verdicts, fault)
    with suppress(InputError):
        notify(night, webhook_env)
    return night


def close_dead_nights(suite: Suite, tonight: str) -> None:
    """End the suite's earlier nights that were cut off, as outages."""
    for dead in nights.open_nights(suite.database, suite.name).keys() - {tonight}:
        _store_outage(suite, suite.database, OutageError(_CUT_OFF), dead)
        publish.fn(suite, dead, is_newest=False)
        nights.end_night(suite.database, suite.name, dead)


def report_early_end(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Report a scheduled night that crashed or was cancelled. The scheduler runs this hook."""
    if not flow_run.deployment_id:
        return
    given = flow_run.parameters
    try:
        [suite] = load_suites([given["suite"]], config=given["config"], db=given["db"])
    except InputError as error:
        places = given["webhook_env"], given.get("reports")
        report_unreadable_suite(given["suite"], given["db"], error, *places)
        return
    cause = f"{_CUT_OFF} {state.message}" if state.is_crashed() else "The night was cancelled."
    begun_by = {}
    with suppress(PpcvError):
        database = Database(suite.database.path, lock_timeout=_HURRIED_SECONDS)
        begun_by = {by: name for name, by in nights.open_nights(database, suite.name).items()}
    report_outage(suite, OutageError(cause), night=begun_by.get(str(flow_run.id)))


def _store_outage(suite: Suite, database: Database, error: PpcvError, night: str | None) -> Night:
    """Store this error for the suite's entries, under the names that they had on other nights."""
    suite.keep_names(reference_runs(database))
    return _store_verdicts(
        database, suite.name, night, suite.today(), _error_verdicts(suite, error)
    )


def _error_verdicts(suite: Suite, error: PpcvError) -> list[Verdict]:
    return [error_verdict(entry.name, error) for entry in suite.entries]


def _store_verdicts(
    database: Database, suite: str, night: str | None, today: date, verdicts: Sequence[Verdict]
) -> Night:
    """Add entries' verdicts to a night, or to a new one. An entry that has one there keeps it."""
    night = night or nights.unused_night(database, suite, str(today))
    stored = verdicts_of_night(database, suite, night)
    judged = {entry.entry for each in stored for entry in each.entries}
    added = [each for each in verdicts if each.entry not in judged]
    save_verdicts(database, suite, night, added)
    return Night(suite, night, (*stored, *added))


def _unstored(suite: str, verdicts: Sequence[Verdict], fault: PpcvError) -> Night:
    """A night whose verdicts could not be stored, because of `fault`."""
    return Night(suite, None, tuple(verdicts), (f"The night was not stored. {fault}",))
