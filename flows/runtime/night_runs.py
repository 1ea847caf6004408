"""A night as a flow run: how it begins, and how its steps' outcomes pass through Prefect."""

import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect import get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Completed, Failed

from ppcv.core.gate import Verdict
from ppcv.core.model.errors import OutageError, PpcvError
from ppcv.core.runtime.process import claim_process
from ppcv.core.store import nights
from ppcv.core.suites import Night, Suite
from ppcv.core.suites.results import UnforeseenError
from ppcv.flows.runtime.artifacts import attach_night_summary, name_flow_run
from ppcv.flows.runtime.outages import close_dead_nights
from ppcv.flows.runtime.prefect_api import describe_fault, quiet_console

log = logging.getLogger(__name__)


class _NotPassedError(PpcvError):
    """Prefect wants an error in a failed state. This one carries the verdict or the night."""

    def __str__(self) -> str:
        return str(self.args[0].status)


def as_state(outcome: Verdict | Night, message: str) -> State[Any]:
    if outcome.status == "success":
        return Completed(message=message, data=outcome)
    return Failed(name=outcome.status.title(), message=message, data=_NotPassedError(outcome))


def result_or_error(step: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
    """Call a task or flow. Returns its result, or its exception as a PpcvError."""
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
def deployment_process() -> Iterator[None]:
    """Set up logging and tune the process, if this is a scheduled night in a process of its own."""
    if _deployed_run() is None:
        yield
        return
    logging.getLogger("ppcv").setLevel(logging.INFO)
    claim_process()
    with quiet_console():
        yield


def is_superseded(suite: Suite, *, fresh: bool) -> bool:
    """Whether a night has begun since this scheduled run was due. One catch-up is enough."""
    run = _deployed_run()
    if run is None or (fresh and not run.auto_scheduled) or run.run_count > 1:
        return False
    due, database = run.expected_start_time, suite.database
    return bool(
        due and database.path.exists() and nights.has_night_since(database, suite.name, due)
    )


@contextmanager
def open_night(suite: Suite, *, fresh: bool) -> Iterator[str]:
    """Lock the database for a night, begin or resume one, and yield its name."""
    database, run = suite.database, _deployed_run()
    database.create()
    with nights.night_lock(database, timeout=None if run else suite.lock_timeout):
        name = nights.begin_night(
            database,
            suite.name,
            suite.today(),
            fresh=fresh,
            flow_run_id=str(run.id) if run else None,
        )
        close_dead_nights(suite, name)
        with _warn_if_prefect_fails():
            name_flow_run(f"{suite.name}@{name}")
        yield name
        nights.end_night(database, suite.name, name)


def report_to_prefect(night: Night) -> State[Any]:
    verdicts = "\n".join(night.lines())
    if _deployed_run():
        log.info("%s", "\n".join([*night.details(), verdicts]))
        get_run_logger().info("%s", verdicts)
    with _warn_if_prefect_fails():
        attach_night_summary(night)
    return as_state(night, verdicts)


def _deployed_run() -> FlowRun | None:
    run = context.flow_run if (context := FlowRunContext.get()) else None
    return run if run and run.deployment_id else None


@contextmanager
def _warn_if_prefect_fails() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        log.warning("The night's summary was not stored in Prefect. %s", describe_fault(error))
