"""Math-Verify in a child process, which can be killed when a formula takes too long.

Its own limit is an alarm signal, which needs the main thread and cannot stop a long integer power.
"""

import atexit
import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ppcv.core.model.errors import PpcvError
from ppcv.core.scoring.numerals import Number

TIME_LIMIT_SECONDS = 5.0
_MAX_FORMULA_LENGTH = 1000

_log = logging.getLogger(__name__)


class _Worker:
    """The child process. It starts on first use, and again after a time-out."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the child process without stopping it, and take a new lock."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, *formulas: str) -> object:
        """The child's value for one formula, or whether two are equal. None after a time-out."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            reply = self._send_and_receive(TIME_LIMIT_SECONDS, formulas)
        if not reply:
            _log.warning(
                "The formulas %.80r took over %g s, so they are compared as text.",
                *(formulas, TIME_LIMIT_SECONDS),
            )
        return json.loads(reply) if reply else None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(BrokenPipeError), process:
                pass

    def _start(self) -> None:
        self.stop()
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("latex_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Else Ctrl-C would kill it and pass for a verdict.
        )
        # The first parse builds the parser's tables; that is no formula's fault.
        if self._send_and_receive(120, (r"\frac{\sqrt{4}x}{2} + (1)", "x + 1")).strip() != b"true":
            raise PpcvError(
                "Math-Verify did not start, so formulas cannot be compared. "
                f'Run {sys.executable} -c "import math_verify" to see why.'
            )

    def _send_and_receive(self, seconds: float, formulas: tuple[str, ...]) -> bytes:
        assert self._process and self._process.stdin and self._process.stdout
        reply = b""
        try:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps([seconds, *formulas]).encode() + b"\n")
                self._process.stdin.flush()
                reply = self._process.stdout.readline()
        finally:
            if not reply:  # After an interrupt too, or the next caller would get this reply.
                self.stop()
        return reply


_worker = _Worker()
atexit.register(_worker.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_worker.reset)


@lru_cache(maxsize=1 << 16)
def evaluate(formula: str) -> Number | Literal["symbolic", "unreadable"]:
    """A formula's value if it is a real constant. Cached, so that it times out only once."""
    reply = _worker.ask(formula) if len(formula) <= _MAX_FORMULA_LENGTH else None
    if isinstance(reply, list):
        return Number(Fraction(int(reply[0], 16), int(reply[1], 16)))
    return "symbolic" if reply == "symbolic" else "unreadable"


def are_equivalent(first: str, second: str) -> bool:
    return _worker.ask(first, second) is True
