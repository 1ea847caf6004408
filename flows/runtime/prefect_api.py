"""The Prefect server that a run reports to: the user's, or a quiet temporary one."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import httpx
from prefect import get_client
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from ppcv.core.model.errors import PpcvError
from ppcv.core.runtime.prefect_server import STARTED_AHEAD, LocalServer


class PrefectApi:
    def __init__(self, server: LocalServer | None) -> None:
        self._server = server

    @contextmanager
    def connected(self) -> Iterator[None]:
        with ExitStack() as stack:
            if FlowRunContext.get() is None and "PREFECT_LOGGING_LEVEL" not in os.environ:
                stack.enter_context(quiet_console())
            if self._server:
                self._server.wait_until_ready()
                stack.enter_context(temporary_settings({PREFECT_API_URL: self._server.url}))
                stack.callback(flush_reports)
            yield


def is_recorded() -> bool:
    """Whether a run has a server of the user's to report to. A temporary one keeps nothing."""
    return bool(get_current_settings().api.url or FlowRunContext.get())


@contextmanager
def prefect_api() -> Iterator[PrefectApi]:
    """A temporary server starts at once and is awaited later, while the model loads."""
    url, server = get_current_settings().api.url, STARTED_AHEAD.get()
    if is_recorded():
        if server:
            server.stop()
        if url:
            check_reachable(url)
        yield PrefectApi(None)
        return
    server = server or LocalServer()
    try:
        yield PrefectApi(server)
    finally:
        server.stop()


def check_reachable(url: str) -> None:
    with get_client(sync_client=True) as client:
        problem = client.api_healthcheck()
    if problem:
        host = urlsplit(url).netloc.rpartition("@")[2]
        raise PpcvError(
            f"The Prefect server at {host} does not answer ({type(problem).__name__}). Start it, "
            "or unset PREFECT_API_URL to run without one."
        )


def describe_fault(error: httpx.HTTPError) -> str:
    """Without the error's own text, whose URL may hold a password."""
    cause = type(error).__name__
    if isinstance(error, httpx.HTTPStatusError):
        cause = f"status {error.response.status_code}"
    return f"A call to the Prefect server failed ({cause}). Check that server."


@contextmanager
def quiet_console() -> Iterator[None]:
    """Prefect's logs still reach its server; the terminal gets our own messages alone."""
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
    """Prefect reports from background threads, which would complain of a server that has gone."""
    from prefect.events.worker import EventsWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()
