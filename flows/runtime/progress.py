"""A flow run's progress in Prefect: a bar among its artifacts, and a log line now and then."""

import threading
from contextlib import suppress
from typing import cast
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.context import FlowRunContext

from ppcv.core.runtime.progress import Progress, Report
from ppcv.flows.runtime.prefect_api import is_history_kept


class PrefectProgress:
    """It does nothing unless the flow run is on a server that someone can look at."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._is_on = FlowRunContext.get() is not None and is_history_kept()
        self._artifact: UUID | None = None
        self._lock = threading.Lock()

    def update_if_due(self) -> None:
        if self._is_on and (report := self._progress.due_report()):
            self._send(report)

    def finish(self) -> None:
        """Send the final progress, if any was sent before."""
        if self._artifact:
            self._send(self._progress.report())

    def _send(self, report: Report) -> None:
        get_run_logger().info("%s", report.line)
        percent = round(100 * report.share_done, 1)
        # The work matters more than its bar, and the flow run's end reports a lost server.
        with self._lock, suppress(httpx.HTTPError):
            if self._artifact:
                update_progress_artifact(self._artifact, percent, description=report.line)
            else:
                created = create_progress_artifact(percent, description=report.line)
                self._artifact = cast(UUID, created)
