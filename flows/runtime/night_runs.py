"""A night as a flow run: how it begins, and how its steps' outcomes pass through Prefect."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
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
from ppcv.flows.runtime.artifacts import attach_night_summary, name_flow_run
from ppcv.flows.runtime.outages import close_dead_nights
from ppcv.flows.runtime.prefect_api import describe_fault, is_history_kept, quiet_console
from ppcv.tasks.night.tonight import as_ppcv_error

log = logging.getLogger(__name__)


class _NotPassedError(PpcvError):
    """Prefect needs an error in a failed state. This one carries the verdict or the night."""

    def __init__(self, outcome: Verdict | Night) -> None:
        # Prefect logs an error's arguments, so the outcome is not among them.
        super().__init__(outcome.status)
        self.outcome = outcome


def as_state(outcome: Verdict | Night, message: str) -> State[Any]:
    """A completed state for a success, and else a failed one named after the status."""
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
        return found.outcome
    return as_fault(found) if isinstance(found, BaseException) else found


def as_fault(error: BaseException) -> PpcvError:
    """Any exception as a PpcvError. One from Prefect's client is an outage."""
    if isinstance(error, httpx.HTTPError):
        return OutageError(describe_fault(error))
    return as_ppcv_error(error)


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


def lock_database(suite: Suite) -> AbstractContextManager[None]:
    """Keep other nights out of the database. A scheduled night waits as long as that takes."""
    suite.database.create()
    return nights.night_lock(
        suite.database, timeout=None if _deployed_run() else suite.lock_timeout
    )


@contextmanager
def open_night(suite: Suite, *, fresh: bool) -> Iterator[str]:
    """Begin or resume a night, and yield its name. A block that raises leaves it to be resumed."""
    run = _deployed_run()
    flow_run_id = str(run.id) if run else None
    name = nights.begin_night(
        suite.database,
        suite.name,
        suite.today(),
        fresh=fresh,
        flow_run_id=flow_run_id,
        config=suite.config,
    )
    close_dead_nights(suite, name)
    _show_in_prefect(lambda: name_flow_run(f"{suite.name}@{name}"))
    yield name
    nights.end_night(suite.database, suite.name, name)


def report_to_prefect(night: Night) -> State[Any]:
    """Attach a night's summary to its flow run, and return that run's final state."""
    summary = list(night.summary())
    if _deployed_run():
        log.info("%s", "\n".join(night.lines()))
        get_run_logger().info("%s", "\n".join(summary))
    _show_in_prefect(lambda: attach_night_summary(night, night.page))
    return as_state(night, summary[0])


def _deployed_run() -> FlowRun | None:
    """The current flow run, if a scheduler started it."""
    run = context.flow_run if (context := FlowRunContext.get()) else None
    return run if run and run.deployment_id else None


def _show_in_prefect(send: Callable[[], None]) -> None:
    """Send something for Prefect's pages, if anyone can see them. A failure is only a warning."""
    try:
        if is_history_kept():
            send()
    except httpx.HTTPError as error:
        log.warning("The night's summary was not stored in Prefect. %s", describe_fault(error))
