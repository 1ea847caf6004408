"""The Prefect server that a run reports to: the user's, or a quiet temporary one."""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlsplit

import httpx
from prefect import get_client
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from ppcv.core.errors import InputError, PpcvError

_START_SECONDS = 300


class LocalServer:
    """A Prefect server on loopback that ends with this process, even if that is killed."""

    def __init__(self, *, home: Path | None = None, port: int = 0) -> None:
        """With a `home` it keeps its state there, schedules, and serves Prefect's pages."""
        self._folder = home or Path(mkdtemp(prefix="ppcv-prefect-"))
        self._folder.mkdir(parents=True, exist_ok=True)
        with socket.socket() as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind(("127.0.0.1", port))
            except OSError as error:
                raise InputError(
                    f"A Prefect server cannot listen on port {port}: {error.strerror}. Give --port "
                    "another, or set PREFECT_API_URL to use a server that is running."
                ) from error
            port = trial.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/api"
        script = str(files("ppcv.flows") / "server_process.py")
        mode = "lasting" if home else "temporary"
        with (self._folder / "server.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, mode, str(self._folder), str(port)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl-C is for the run, which still has its ending to report.
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while self._process.poll() is None and time.monotonic() < deadline:
                try:
                    if client.get(f"{self.url}/health").is_success:
                        return
                except httpx.TransportError:
                    time.sleep(0.1)
        log = (self._folder / "server.log").read_text().strip().splitlines()
        raise PpcvError(
            f"The local Prefect server did not start: {log[-1] if log else 'it timed out'}. "
            "Try again, or set PREFECT_API_URL to a running server."
        )

    def stop(self) -> None:
        # Closing its input is the signal to end.
        self._process.communicate()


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


@contextmanager
def prefect_api() -> Iterator[PrefectApi]:
    """A temporary server starts at once and is awaited later, while the model loads."""
    url = get_current_settings().api.url
    if url or FlowRunContext.get():
        if url:
            check_reachable(url)
        yield PrefectApi(None)
        return
    server = LocalServer()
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
