"""Progress on stderr: a bar for each stage on a terminal, and a line now and then in a log."""

import threading
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from datetime import timedelta
from typing import NamedTuple, Self

from rich import progress as bars
from rich.console import Console

from ppcv.core.model.stages import BASELINES, DECIDE, STAGES, Stage
from ppcv.core.model.trace import Call, Trace
from ppcv.core.runtime.estimate import Estimate

_LINE_SECONDS = 30
_BAR_SECONDS = 0.25
_ESTIMATE_SECONDS = 2
_REPORT_SECONDS = 15


class Report(NamedTuple):
    share_done: float
    line: str


class Progress:
    """A context manager that several jobs can share. Outside its block it shows nothing."""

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
        self._is_shown, self._last_line = False, ""
        self._questions = 0
        self._totals, self._done = Counter[Stage](), Counter[Stage]()
        self._tasks: dict[Stage, bars.TaskID] = {}
        self._estimate = Estimate()
        self._started = self._shown_at = self._estimated_at = time.monotonic()
        self._reported_at: float | None = None
        self._time_left = ""

    def __enter__(self) -> Self:
        self._is_shown = True
        return self

    def __exit__(self, *_: object) -> None:
        if self._tasks:
            self._bars.stop()
        if self._last_line:  # Or a log would end on "99% done".
            self._print_line()

    def expect(self, stages: Sequence[Stage], questions: int) -> None:
        """Add so many questions, which will each take these stages."""
        with self._lock:
            if not self._questions:
                self._started = self._shown_at = time.monotonic()
            self._questions += questions
            self._totals.update(dict.fromkeys(stages, questions))
            self._estimate.expect(stages, questions)
            if self._is_shown and not self._bars.disable:
                for stage in stages:
                    if stage not in self._tasks:
                        self._tasks[stage] = self._bars.add_task(
                            stage.name, total=questions, note=""
                        )
                self._bars.start()

    def note_call(self, question: Hashable, call: Call, *, is_computed: bool) -> None:
        """Count a call that a question used. `is_computed` if the model has just answered it."""
        tokens = {"sent": call.prompt_tokens or 0, "generated": call.generated_tokens or 0}
        with self._lock:
            self._estimate.spend(STAGES.get(call.stage, BASELINES), question, **tokens)
            if is_computed:
                self._estimate.compute(time.monotonic() - self._started, **tokens)

    def note_finished(self, stage: Stage, question: Hashable) -> None:
        with self._lock:
            self._done[stage] = min(self._totals[stage], self._done[stage] + 1)
            self._estimate.finish(stage, question)
            self._show()

    def note_landed(
        self, traces: Sequence[Trace], stages: Sequence[Stage], *, is_remote: bool
    ) -> None:
        """Count stored questions as done. Of a cluster's, count their calls and stages too."""
        for trace in traces:
            question = (trace.run_id, trace.question.key)
            for call in trace.calls if is_remote else ():
                self.note_call(question, call, is_computed=not call.is_cached)
            for stage in stages if is_remote else [DECIDE]:
                self.note_finished(stage, question)

    def due_report(self) -> Report | None:
        """Where the work stands: at the first call, then every so often, and otherwise None."""
        with self._lock:
            now = time.monotonic()
            if self._reported_at is not None and now - self._reported_at < _REPORT_SECONDS:
                return None
            self._reported_at = now
            return self._report()

    def report(self) -> Report:
        """The share of the work that is done, and a line with the counts and the time left."""
        with self._lock:
            return self._report()

    def _report(self) -> Report:
        def weighted(counts: Counter[Stage]) -> int:
            """The sum of the counts, each times its stage's share of the work."""
            return sum(max(1, stage.share) * count for stage, count in counts.items())

        share = weighted(self._done) / max(1, weighted(self._totals))
        # Deciding only stores what the other stages made, in batches.
        stages = [stage for stage in self._totals if stage is not DECIDE] or self._totals
        if len(stages) == 1:
            [stage] = stages
            parts = [f"{self._done[stage]}/{self._totals[stage]} questions done", self._left()]
        else:
            counts = ", ".join(f"{s.name} {self._done[s]}/{self._totals[s]}" for s in stages)
            parts = [f"{share:.0%} done", self._left(), f"questions by stage: {counts}"]
        return Report(share, "; ".join(filter(None, parts)))

    def _left(self) -> str:
        """The time left in words, or "" if it is unknown."""
        seconds = round(self._estimate.seconds_left() or 0)
        return f"about {timedelta(seconds=seconds)} left" if seconds else ""

    def _print_line(self) -> None:
        if (line := self._report().line) != self._last_line:
            self._bars.console.print(line, soft_wrap=True, highlight=False)
        self._last_line = line

    def _show(self) -> None:
        """Redraw the bars or, without them, print a line, unless that was just done."""
        now = time.monotonic()
        pause = _LINE_SECONDS if self._bars.disable else _BAR_SECONDS
        if not self._is_shown or now - self._shown_at < pause:
            return
        self._shown_at = now
        if self._bars.disable:
            self._print_line()
            return
        if now - self._estimated_at > _ESTIMATE_SECONDS:
            self._estimated_at, self._time_left = now, self._left()
        for place, (stage, task) in enumerate(self._tasks.items(), 1):
            note = self._time_left if place == len(self._tasks) else ""
            self._bars.update(
                task, total=self._totals[stage], completed=self._done[stage], note=note
            )
