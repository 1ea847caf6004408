"""Progress on stderr: a bar for each stage on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Sequence
from datetime import timedelta

from rich import progress as bars
from rich.console import Console

from ppcv.core.model.stages import BASELINES, STAGES, Stage
from ppcv.core.model.trace import Call, Trace
from ppcv.core.runtime.estimate import Estimate

_LINE_SECONDS = 30
_ESTIMATE_SECONDS = 2


def _tokens_of(call: Call) -> dict[str, int]:
    """For the time left alone, where a call of unknown size still counts as a call."""
    return {"sent": call.prompt_tokens or 0, "generated": call.generated_tokens or 0}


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
        self._estimate = Estimate((), 0)
        self._started = self._last_line = self._last_estimate = time.monotonic()
        self._time_left = ""
        self._landed = 0

    def start(self, stages: Sequence[Stage], questions: int) -> None:
        self._total = questions
        self._done = dict.fromkeys(stages, 0)
        self._tasks = {s: self._bars.add_task(s.name, total=questions, note="") for s in stages}
        self._estimate = Estimate(stages, questions)
        self._started = self._last_line = time.monotonic()
        self._bars.start()

    def note_computed(self, *, sent: int, generated: int) -> None:
        with self._lock:
            now = time.monotonic() - self._started
            self._estimate.compute(now, sent=sent, generated=generated)

    def note_used(self, question_key: str, call: Call) -> None:
        stage = STAGES.get(call.stage, BASELINES)
        with self._lock:
            self._estimate.spend(stage, question_key, **_tokens_of(call))

    def advance(self, stage: Stage, question_key: str) -> None:
        with self._lock:
            if stage in self._done:
                self._done[stage] = min(self._total, self._done[stage] + 1)
                self._estimate.finish(stage, question_key)
                self._show()

    def note_landed(self, traces: Sequence[Trace], *, is_elsewhere: bool) -> None:
        """These have passed every stage. A worker's progress is known only now."""
        for trace in traces if is_elsewhere else ():
            for call in trace.calls:
                self.note_used(trace.question.key, call)
                if not call.is_cached:
                    self.note_computed(**_tokens_of(call))
            for stage in self._done:
                self.advance(stage, trace.question.key)
        with self._lock:
            self._landed += len(traces)
            self._done = {stage: max(done, self._landed) for stage, done in self._done.items()}
            self._show()

    def stop(self) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def _show(self) -> None:
        now = time.monotonic()
        is_line_due = self._bars.disable and now - self._last_line > _LINE_SECONDS
        if is_line_due or (
            not self._bars.disable and now - self._last_estimate > _ESTIMATE_SECONDS
        ):
            self._last_estimate, left = now, self._estimate.seconds_left()
            self._time_left = f"about {timedelta(seconds=round(left))} left" if left else ""
        if is_line_due:
            self._last_line = now
            counts = ", ".join(f"{stage.name} {done}" for stage, done in self._done.items())
            line = f"Of {self._total} questions: {counts}; {self._time_left}".removesuffix("; ")
            self._bars.console.print(line, soft_wrap=True, highlight=False)
        elif not self._bars.disable:
            for place, (stage, done) in enumerate(self._done.items(), 1):
                note = self._time_left if place == len(self._done) else ""
                self._bars.update(self._tasks[stage], completed=done, note=note)
