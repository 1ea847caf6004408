"""The Prefect server that a run reports to: the user's, or a quiet temporary one."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import httpx
from prefect import get_client
from prefect.client.base import ServerType
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from ppcv.core.model.errors import OutageError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.runtime.prefect_server import LocalServer
from ppcv.core.store import Database
from ppcv.core.store.results import Run
from ppcv.flows.runtime.artifacts import attach_run_summary

log = logging.getLogger(__name__)

_TEMPORARY: dict[Any, bool] = {
    # Its version is our own, and being asked for it would make it build every route.
    "client.server_version_check_enabled": False,
    "logging.to_api.enabled": False,
}
_IS_TEMPORARY = ContextVar("is_temporary", default=False)


class PartialRunError(PpcvError):
    """Fails the flow run in Prefect, while the caller still gets the run."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return f"Run {self.run.run_id} is {self.run.status}: {self.run.message}"


def is_recorded() -> bool:
    """Whether a flow has a server to report to, without a temporary one."""
    return bool(get_current_settings().api.url or FlowRunContext.get())


def is_history_kept() -> bool:
    """False on a temporary server, whose pages nobody sees."""
    return not _IS_TEMPORARY.get()


@contextmanager
def connected(ahead: LocalServer | None = None) -> Iterator[None]:
    """Flows may run in this block. `ahead` is a temporary server that is already starting."""
    with ExitStack() as stack:
        if FlowRunContext.get() is None and "PREFECT_LOGGING_LEVEL" not in os.environ:
            stack.enter_context(quiet_console())
        if is_recorded():
            if ahead:
                ahead.close()
            if url := get_current_settings().api.url:
                check_reachable(url)
        else:
            server = stack.enter_context(closing(ahead or LocalServer()))
            server.wait_until_ready()
            stack.enter_context(temporary_settings({PREFECT_API_URL: server.url, **_TEMPORARY}))
            stack.callback(flush_reports)
            stack.callback(_IS_TEMPORARY.reset, _IS_TEMPORARY.set(True))
        try:
            yield
        except httpx.HTTPError as error:
            raise OutageError(f"{describe_fault(error)} Finished work is kept.") from None


def reported(run: Run) -> Run:
    """Give the flow run its run's id and summary. A partial run fails it."""
    if (context := FlowRunContext.get()) and context.flow_run and is_history_kept():
        try:
            context.client.update_flow_run(context.flow_run.id, name=run.run_id)
            attach_run_summary(run.run_id, run.status, Database(run.db))
        except httpx.HTTPError as error:
            log.warning("The run's summary was not stored in Prefect. %s", describe_fault(error))
    if run.status != "complete":
        raise PartialRunError(run)
    return run


def check_reachable(url: str) -> None:
    """Raise PpcvError unless a Prefect server of our major version answers at `url`."""
    server = f"The Prefect server at {urlsplit(url).netloc.rpartition('@')[2]}"
    without = "or unset PREFECT_API_URL to run without one."
    with get_client(sync_client=True) as client:
        if problem := client.api_healthcheck():
            raise PpcvError(
                f"{server} does not answer ({type(problem).__name__}). Start it, {without}"
            )
        if client.server_type == ServerType.CLOUD:
            return
        try:
            theirs, ours = str(client.api_version()), client.client_version().partition(".")[0]
        except (httpx.HTTPError, ValueError) as error:
            raise PpcvError(
                f"{server} does not give its version ({type(error).__name__}). Check that "
                f"PREFECT_API_URL ends in /api, check PREFECT_API_AUTH_STRING, {without}"
            ) from None
    if theirs.partition(".")[0] != ours:
        raise PpcvError(
            f"{server} is version {one_line(theirs, 20)}, and ppcv needs Prefect {ours}. "
            f"Upgrade it, {without}"
        )


def describe_fault(error: httpx.HTTPError) -> str:
    """A message for a failed call to Prefect. It omits the URL, which may hold a password."""
    cause = type(error).__name__
    if isinstance(error, httpx.HTTPStatusError):
        cause = f"status {error.response.status_code}"
    return f"A call to the Prefect server failed ({cause}). Check that server."


@contextmanager
def quiet_console() -> Iterator[None]:
    """Keep Prefect's logs off the terminal in this block. They still reach its server."""
    handlers = [h for h in logging.getLogger().handlers if isinstance(h, PrefectConsoleHandler)]
    others = logging.Filter("ppcv")
    for handler in handlers:
        handler.addFilter(others)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(others)


def flush_reports() -> None:
    """Wait until Prefect's background threads have sent their logs and events to its server."""
    from prefect.events.worker import EventsWorker

    # On a thread with a running event loop, as in a notebook, these would only return coroutines.
    with ThreadPoolExecutor(1) as thread:
        for worker in (APILogWorker, EventsWorker):
            thread.submit(worker.drain_all).result()
