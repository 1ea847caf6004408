"""Progress on stderr: a bar for each stage on a terminal, and a line now and then in a log."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from ppcv.core.method.stages import DECIDE, Stage

_LINE_SECONDS = 30
_LEAST_SHARE_TO_JUDGE_BY = 0.1
_PATIENCE_SECONDS = 300


class Pace:
    """Goes by the later half of the time so far.

    At first a run is mostly calls under way, or else calls read from the cache.
    """

    def __init__(self, started: float) -> None:
        self._started = started
        self._marks = deque([(started, 0.0)])

    def seconds_left(self, now: float, share_done: float) -> float | None:
        """None while there is too little to judge by."""
        if now - self._marks[-1][0] < 1 and len(self._marks) > 1:
            self._marks[-1] = self._marks[-1][0], share_done
        else:
            self._marks.append((now, share_done))
        while len(self._marks) > 1 and self._marks[1][0] <= (self._started + now) / 2:
            self._marks.popleft()
        then, share_then = self._marks[0]
        gained = share_done - share_then
        is_early = share_done < _LEAST_SHARE_TO_JUDGE_BY and now - then < _PATIENCE_SECONDS
        return None if is_early or gained <= 0 else (1 - share_done) * (now - then) / gained


class Progress:
    """Shows nothing until it is started."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TextColumn("{task.fields[note]}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self._lock = threading.Lock()
        self._done: dict[Stage, int] = {}

    def start(self, stages: Sequence[Stage], questions: int) -> None:
        self._total = questions
        self._done = dict.fromkeys(stages, 0)
        self._tasks = {s: self._bars.add_task(s.name, total=questions, note="") for s in stages}
        self._last_line = time.monotonic()
        self._pace = Pace(self._last_line)
        self._bars.start()

    def advance(self, stage: Stage) -> None:
        with self._lock:
            if stage in self._done:
                self._done[stage] = min(self._total, self._done[stage] + 1)
                self._show()

    def reach(self, questions: int) -> None:
        """This many questions have passed every stage, wherever they were run."""
        with self._lock:
            self._done = {stage: max(done, questions) for stage, done in self._done.items()}
            self._show()

    def stop(self) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def _show(self) -> None:
        time_left = self._time_left()
        for stage, done in self._done.items():
            note = time_left if stage == DECIDE else ""
            self._bars.update(self._tasks[stage], completed=done, note=note)
        if self._bars.disable and time.monotonic() - self._last_line > _LINE_SECONDS:
            self._last_line = time.monotonic()
            counts = ", ".join(f"{stage.name} {done}" for stage, done in self._done.items())
            line = f"Of {self._total} questions: {counts}; {time_left}".removesuffix("; ")
            self._bars.console.print(line, soft_wrap=True, highlight=False)

    def _time_left(self) -> str:
        done = sum(stage.share * count for stage, count in self._done.items())
        share = done / (self._total * sum(stage.share for stage in self._done) or 1)
        left = self._pace.seconds_left(time.monotonic(), share)
        return "" if left is None else f"about {timedelta(seconds=round(left))} left"
