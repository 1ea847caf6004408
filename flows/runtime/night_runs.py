"""A night as a flow run: how it begins and ends, and what is left of one that cannot."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import httpx
from prefect import Flow, get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed

from ppcv.core.model.errors import InputError, OutageError, PpcvError
from ppcv.core.monitoring.nightly import Night, Suite, load_suites
from ppcv.core.monitoring.nightly.results import UnforeseenError, error_verdict
from ppcv.core.monitoring.nightly.webhook import notify
from ppcv.core.monitoring.verdicts import Verdict, verdicts_of_night
from ppcv.core.runtime.process import claim_process
from ppcv.core.store import Database, nights
from ppcv.flows.runtime.artifacts import attach_night_summary, name_flow_run
from ppcv.flows.runtime.prefect_api import describe_fault, quiet_console
from ppcv.tasks.publish import publish, record_outage

log = logging.getLogger(__name__)

OUTAGES = (PpcvError, httpx.HTTPError)
_CUT_OFF = "The night's process ended early."


class _NotPassedError(PpcvError):
    """Prefect wants an error in a failed state. This one carries the verdict or the night."""


def as_state(outcome: Verdict | Night, message: str) -> State[Any]:
    if outcome.status == "success":
        return Completed(message=message, data=outcome)
    return Failed(name=outcome.status.title(), message=message, data=_NotPassedError(outcome))


def attempt(step: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
    """What a task or a flow gave, or its fault as a PpcvError. Prefect holds either in a state."""
    try:
        found = step(*arguments, **keywords, return_state=True).result(raise_on_failure=False)
    except httpx.HTTPError as error:
        found = error
    if isinstance(found, _NotPassedError):
        return found.args[0]
    if isinstance(found, httpx.HTTPError):
        return OutageError(describe_fault(found))
    if isinstance(found, BaseException) and not isinstance(found, PpcvError):
        log.error("%s", "".join(traceback.format_exception(found)))
        return UnforeseenError(f"{type(found).__name__}: {found}")
    return found


@contextmanager
def own_process() -> Iterator[None]:
    """A deployment's night has a process to itself, which no command has set up."""
    if _deployed_run() is None:
        yield
        return
    logging.getLogger("ppcv").setLevel(logging.INFO)
    claim_process()
    with quiet_console():
        yield


def is_overtaken(suite: Suite, *, fresh: bool) -> bool:
    """After a pause or an overlong night, one catch-up is enough, however many were missed."""
    run = _deployed_run()
    if run is None or (fresh and not run.auto_scheduled) or run.run_count > 1:
        return False
    due, database = run.expected_start_time, suite.database
    return bool(
        due and database.path.exists() and nights.has_night_since(database, suite.name, due)
    )


@contextmanager
def begun(suite: Suite, *, fresh: bool) -> Iterator[str]:
    """The night is closed last, so that a kill may repeat its webhook, but never loses it."""
    database, run = suite.database, _deployed_run()
    database.create()
    with nights.only_night(database, timeout=None if run else suite.lock_timeout):
        name = nights.begin_night(
            database, suite.name, suite.today(), fresh=fresh, flow_run_id=run and str(run.id)
        )
        for dead in nights.open_nights(database, suite.name).keys() - {name}:
            record_outage(database, suite.name, dead, _outages(suite, _CUT_OFF))
            nights.set_state(database, suite.name, dead, "unfinished")
        with _reporting():
            name_flow_run(f"{suite.name}@{name}")
        yield name
        gates = {verdict.gate for verdict in verdicts_of_night(database, suite.name, name)}
        is_finished = not gates & {None, "incomplete"}
        nights.set_state(database, suite.name, name, "finished" if is_finished else "unfinished")


def ended(night: Night) -> State[Any]:
    verdicts = "\n".join(night.lines())
    if _deployed_run():
        log.info("%s", "\n".join([*night.details(), verdicts]))
        get_run_logger().info("%s", verdicts)
    with _reporting():
        attach_night_summary(night)
    return as_state(night, verdicts)


def abandon(suite: Suite, cause: str | Exception, night: str | None = None) -> Night:
    """Without Prefect, which may be the cause."""
    said = describe_fault(cause) if isinstance(cause, httpx.HTTPError) else str(cause)
    when = night or suite.today()
    return publish.fn(suite, record_outage(suite.database, suite.name, when, _outages(suite, said)))


def refuse(suite: str, db: str, error: InputError, webhook_env: str) -> Night:
    """The night of a suite that cannot be read, whose entries are therefore unknown."""
    today = datetime.now(UTC).date()
    night = record_outage(Database(db), suite, today, [error_verdict(suite, error)])
    with suppress(InputError):
        notify(night, webhook_env)
    return night


def report_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Run by the scheduler, since a night that was killed cannot speak for itself."""
    if not flow_run.deployment_id:
        return
    given = flow_run.parameters
    try:
        [suite] = load_suites([given["suite"]], config=given["config"], db=given["db"])
    except InputError as error:
        refuse(given["suite"], given["db"], error, given["webhook_env"])
        return
    begun_by = {by: name for name, by in nights.open_nights(suite.database, suite.name).items()}
    abandon(suite, f"{_CUT_OFF} {state.message}", begun_by.get(str(flow_run.id)))


def _outages(suite: Suite, cause: str) -> list[Verdict]:
    return [Verdict(entry.name, "outage", cause) for entry in suite.entries]


def _deployed_run() -> FlowRun | None:
    run = (context := FlowRunContext.get()) and context.flow_run
    return run if run and run.deployment_id else None


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        log.warning("The night's summary was not stored in Prefect. %s", describe_fault(error))
