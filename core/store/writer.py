"""A job's one writer. Finished calls are on disk within a second, whoever holds the database."""

import logging
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl

from ppcv.core.model.trace import Attempt
from ppcv.core.store.attempts import attempt_frames
from ppcv.core.store.database import Database, LockedError
from ppcv.core.store.pending import land_batches, write_batch

log = logging.getLogger(__name__)

_SAVE_SECONDS = 0.4
_LAND_SECONDS = 8
_PATIENCE_SECONDS = 2


class Writer:
    """Saves to the pending folder, and moves that into the database, on threads of its own."""

    def __init__(self, database: Database, on_failure: Callable[[BaseException], None]) -> None:
        self._database = database
        self._on_failure = on_failure
        self._unsaved: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        self._saving = threading.Lock()
        self._closing = threading.Event()
        self._known_holder: str | None = None
        self._threads = ThreadPoolExecutor(2, thread_name_prefix="ppcv-writer")
        for seconds, work in ((_SAVE_SECONDS, self._save), (_LAND_SECONDS, self._land_if_free)):
            self._threads.submit(self._repeat, seconds, work).add_done_callback(
                self._report_failure
            )

    def add_attempt(self, attempt: Attempt) -> None:
        """Queue a finished call, to be saved with the next batch."""
        self._unsaved.put(attempt)

    def add_results(self, frames: Mapping[str, pl.DataFrame]) -> None:
        """Write these tables' rows as a pending batch."""
        # Attempts go first, so that no stored result points at a call that was lost.
        self._save()
        write_batch(self._database, frames)

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown()
        self._save()

    def _repeat(self, seconds: float, work: Callable[[], None]) -> None:
        """Call `work` every so many seconds until the writer closes."""
        while not self._closing.wait(seconds):
            work()

    def _report_failure(self, thread: Future[None]) -> None:
        if error := thread.exception():
            self._on_failure(error)

    def _save(self) -> None:
        """Write the queued attempts as a pending batch."""
        with self._saving:
            attempts = [self._unsaved.get() for _ in range(self._unsaved.qsize())]
            if attempts:
                write_batch(self._database, attempt_frames(attempts))

    def _land_if_free(self) -> None:
        """Move the pending batches into the database, or warn once that it is held."""
        try:
            land_batches(self._database, timeout=_PATIENCE_SECONDS)
        except LockedError as locked:
            if locked.holder != self._known_holder:
                self._known_holder = locked.holder
                log.warning(
                    "%s is held by %s. The run goes on, and keeps its results beside it meanwhile.",
                    self._database.path,
                    locked.holder,
                )
