"""A user's scorer, run in child processes: a thread that hangs cannot be ended, a process can."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppcv.core.model.errors import InputError, PpcvError, QuestionError
from ppcv.core.model.score import CORRECT, Score, Scores
from ppcv.core.scoring import scorer_worker
from ppcv.core.scoring.user_functions import source_digest

_LOAD_SECONDS = 600
# A call waits this long for a free process before it starts one, so a quick scorer needs only one.
_WAIT_SECONDS = 0.2


class ScorerPool:
    """Up to `size` processes, each of which loads the scorer once and takes a call at a time."""

    def __init__(self, name: str, folder: Path, *, size: int, timeout: float) -> None:
        """Starts the first process, and raises InputError if the scorer cannot be loaded."""
        self.size = size
        self._name, self._folder, self._timeout = name, folder, timeout
        self._workers: set[_Worker] = set()
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._finalizer = weakref.finalize(self, _stop_all, self._workers)
        first, self.digest = self._start()
        self._idle.put(first)

    def score(self, row: Mapping[str, object], response: str) -> Scores:
        """Call the scorer. Raises QuestionError if it fails, hangs or returns no score."""
        worker = self._take()
        reply = worker.exchange([row, response], self._timeout)
        if worker.is_stopped:
            self._workers.discard(worker)
        else:
            self._idle.put(worker)
        self._check_open()
        if "error" in reply:
            raise QuestionError(f'The scorer "{self._name}" {reply["error"]}.')
        return tuple(Score(name or CORRECT, value) for name, value in reply["scores"])

    def close(self) -> None:
        self._finalizer()

    def _take(self) -> "_Worker":
        """An idle process or, if none comes free soon and there is room, a new one."""
        while True:
            self._check_open()
            with suppress(queue.Empty):
                return self._idle.get(timeout=_WAIT_SECONDS)
            with self._starting:
                if len(self._workers) < self.size and self._idle.empty():
                    worker, digest = self._start()
                    if digest != self.digest:
                        raise PpcvError(f"{self._name} was edited during the run. Run it again.")
                    return worker

    def _start(self) -> tuple["_Worker", str]:
        """A new process, and the digest of the source that it loaded."""
        self._check_open()
        self._workers.add(worker := _Worker())
        request = [self._name, str(self._folder), list(map(str, sys.path)), self._timeout]
        reply = worker.exchange(request, _LOAD_SECONDS)
        if "error" in reply:
            worker.stop()
            raise InputError(f'The scorer "{self._name}" {reply["error"]}')
        return worker, source_digest(self._name, Path(reply["source"]))

    def _check_open(self) -> None:
        if not self._finalizer.alive:
            raise PpcvError("Scoring was stopped.")


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", scorer_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # So that Ctrl-C is not taken for the scorer's failure, and its children can be found.
            start_new_session=True,
        )
        self._stopping = threading.Lock()
        self.is_stopped = False

    def exchange(self, request: object, timeout: float) -> dict[str, Any]:
        """Send a request and return its reply, which is an `error` if the process hung or died."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        timer, line = threading.Timer(timeout, self.stop), b""
        timer.daemon = True
        timer.start()
        try:
            with suppress(BrokenPipeError, ValueError):  # It has died, or `stop` closed the pipe.
                requests.write(json.dumps(request).encode() + b"\n")
                requests.flush()
                line = replies.readline()
        finally:
            timer.cancel()
            timer.join()  # If it has just fired, `is_stopped` must say so.
        if line.endswith(b"\n"):
            return dict(json.loads(line))
        if self.is_stopped:
            return {"error": f"was stopped after {timeout:g} s, the limit set by scorer_timeout"}
        self.stop()
        return {"error": f"ended its process, with exit code {self._process.returncode}"}

    def stop(self) -> None:
        """Kill the process and all that it has started."""
        import psutil  # Imported late, since most commands have no scorer.

        with self._stopping:
            if self.is_stopped:
                return
            self.is_stopped = True
            # Either search misses some: children in a session of their own, or orphans.
            with suppress(psutil.Error):
                for child in psutil.Process(self._process.pid).children(recursive=True):
                    with suppress(psutil.Error):
                        child.kill()
            if sys.platform != "win32":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError), self._process:
                self._process.kill()


def _stop_all(workers: set[_Worker]) -> None:
    for worker in list(workers):
        worker.stop()
