"""How long a run has left: the work that its questions still need, at its recent speed."""

from collections import deque
from collections.abc import Hashable, Sequence
from math import inf

from ppcv.core.model.stages import Stage

# A prompt's token costs about this much of a generated one.
_PROMPT_WEIGHT = 0.02
_LEAST_SHARE_TO_JUDGE_BY = 0.1
_PATIENCE_SECONDS = 300
# Its share stands in for so many questions, until a stage has seen more of its own.
_PRIOR_QUESTIONS = 2
_LEAST_STALL_SECONDS = 3.0


def _work(sent: int, generated: int) -> float:
    """The size of a call, in generated tokens."""
    return 1 + generated + _PROMPT_WEIGHT * sent


class _Ledger:
    """One stage's work, by question."""

    def __init__(self) -> None:
        self.open: dict[Hashable, float] = {}
        self.done: list[float] = []
        self.questions = 0

    def left(self, prior: float) -> float:
        """The work still to do. `prior` is a guess at one question's, until enough are done.

        Quick questions finish first, so one under way is expected to end as those that got
        further did (Kaplan and Meier's estimate).
        """
        ends = [*self.done, *[prior] * _PRIOR_QUESTIONS]
        seen = [(work, True) for work in ends] + [(work, False) for work in self.open.values()]
        total = left = 0.0
        for count, (work, has_ended) in enumerate(sorted(seen, reverse=True)):
            expected = work if has_ended else total / count if count else 1.25 * work
            total += expected
            left += expected - work
        unstarted = max(0, self.questions - len(self.done) - len(self.open))
        return left + unstarted * total / len(seen)


class Estimate:
    def __init__(self) -> None:
        self._ledgers: dict[Stage, _Ledger] = {}
        self._computed = 0.0
        # A clock that stops during an outage, with the work computed by each time.
        self._marks = deque([(0.0, 0.0)])
        self._clock = self._longest_gap = 0.0
        self._last_reply = 0.0

    def expect(self, stages: Sequence[Stage], questions: int) -> None:
        """Add so many questions, which will each take these stages."""
        for stage in stages:
            if stage.share:
                self._ledgers.setdefault(stage, _Ledger()).questions += questions

    def spend(self, stage: Stage, question: Hashable, *, sent: int, generated: int) -> None:
        """Count a call that the question used, whether or not the cache held it."""
        if ledger := self._ledgers.get(stage):
            ledger.open[question] = ledger.open.get(question, 0) + _work(sent, generated)

    def compute(self, now: float, *, sent: int, generated: int) -> None:
        """Count a call that the model answered, `now` seconds into the run."""
        # Replies come in bursts, so a silence is an outage only if no earlier one was near as long.
        longest = max(_LEAST_STALL_SECONDS, 2 * self._longest_gap) if self._computed else inf
        gap = min(now - self._last_reply, longest)
        self._longest_gap = max(self._longest_gap, gap)
        # Mark about once a second, before the gap: a burst's work was done during that gap.
        if int(self._clock + gap) > int(self._clock):
            self._marks.append((self._clock, self._computed))
        self._clock, self._last_reply = self._clock + gap, now
        self._computed += _work(sent, generated)
        while len(self._marks) > 1 and self._marks[1][0] <= self._clock / 3:
            self._marks.popleft()

    def finish(self, stage: Stage, question: Hashable) -> None:
        """Note that a question has passed a stage."""
        if ledger := self._ledgers.get(stage):
            ledger.done.append(ledger.open.pop(question, 0))

    def seconds_left(self) -> float | None:
        """The estimated time left. None while there is too little to judge by."""
        shares = sum(stage.share * len(ledger.done) for stage, ledger in self._ledgers.items())
        then, computed_then = self._marks[0]
        if not shares or self._computed == computed_then or self._clock == then:
            return None
        per_share = sum(sum(ledger.done) for ledger in self._ledgers.values()) / shares
        left = sum(ledger.left(stage.share * per_share) for stage, ledger in self._ledgers.items())
        is_early = self._computed < _LEAST_SHARE_TO_JUDGE_BY * (self._computed + left)
        if is_early and self._clock < _PATIENCE_SECONDS:
            return None
        return left * (self._clock - then) / (self._computed - computed_then)
