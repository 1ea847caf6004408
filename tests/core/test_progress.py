import heapq
import random

import pytest

from ppcv.core.model.stages import ROLLOUT, SOLVE
from ppcv.core.runtime.estimate import Estimate
from ppcv.core.runtime.progress import Progress

QUESTIONS, SLOTS, WINDOW = 600, 32, 96


def replies(seed):
    """A server's replies in order, when a question solves and then rolls out an uneven number."""
    draws = random.Random(seed)
    calls = [
        [SOLVE] + [ROLLOUT] * draws.choice([2, 2, 2, 3, 5, 20]) for _ in range(QUESTIONS + WINDOW)
    ]
    ready, running, now, unstarted = list(range(WINDOW)), [], 0, WINDOW
    while ready or running:
        while ready and len(running) < SLOTS:
            tokens = draws.randint(100, 300)
            heapq.heappush(running, (now + tokens / 100, ready.pop(0), tokens))
        now, question, tokens = heapq.heappop(running)
        stage = calls[question].pop(0)
        yield now, str(question), stage, tokens, calls[question][:1] != [stage]
        if calls[question]:
            ready.append(question)
        elif unstarted < QUESTIONS:
            ready.append(unstarted)
            unstarted += 1


def estimate_of(stages, questions):
    estimate = Estimate()
    estimate.expect(stages, questions)
    return estimate


def errors(seed, *, outage=0):
    """Each estimate over the truth. Later ones run short, as the slots begin to empty."""
    events, estimate = list(replies(seed)), estimate_of([SOLVE, ROLLOUT], QUESTIONS)
    end = events[-1][0]
    for number, (now, question, stage, tokens, is_last) in enumerate(events):
        estimate.spend(stage, question, sent=50, generated=tokens)
        estimate.compute(now + outage * (now > end / 2), sent=50, generated=tokens)
        if is_last:
            estimate.finish(stage, question)
        if number % 50 == 0 and end / 3 < now < 2 * end / 3:
            yield estimate.seconds_left() / (end - now)


@pytest.mark.parametrize("outage", [0, 600])
@pytest.mark.parametrize("seed", range(3))
def test_the_time_left_is_within_a_quarter_through_the_middle_third(seed, outage):
    ratios = list(errors(seed, outage=outage))
    assert len(ratios) > 10
    assert ratios == pytest.approx([1] * len(ratios), abs=0.25)


def solve(estimate, questions, seconds_each=None):
    for number in questions:
        estimate.spend(SOLVE, str(number), sent=0, generated=99)
        if seconds_each:
            estimate.compute((number - questions[0] + 1) * seconds_each, sent=0, generated=99)
        estimate.finish(SOLVE, str(number))


def test_work_read_from_the_cache_does_not_count_as_speed():
    estimate = estimate_of([SOLVE], 1000)
    solve(estimate, range(700))
    assert estimate.seconds_left() is None
    solve(estimate, range(700, 750), seconds_each=2)
    assert estimate.seconds_left() == pytest.approx(500)


def test_only_a_long_run_gets_an_estimate_before_a_tenth_is_done():
    estimate = estimate_of([SOLVE], 10_000)
    solve(estimate, range(20), seconds_each=2)
    assert estimate.seconds_left() is None
    estimate = estimate_of([SOLVE], 10_000)
    solve(estimate, range(200), seconds_each=2)
    assert estimate.seconds_left() == pytest.approx(19_600)


@pytest.mark.parametrize("seconds", [0.5, 4, 10, 25])
def test_replies_that_come_in_bursts_give_the_true_time_left(seconds):
    """Every slot's call takes as long, so whole batches are answered at once."""
    bursts, slots = 20, 64
    estimate = estimate_of([SOLVE], bursts * slots)
    for burst in range(1, bursts * 3 // 4):
        for slot in range(slots):
            estimate.spend(SOLVE, (burst, slot), sent=0, generated=99)
            estimate.compute(burst * seconds + slot / 1000, sent=0, generated=99)
            estimate.finish(SOLVE, (burst, slot))
        if burst > 2:
            assert estimate.seconds_left() == pytest.approx((bursts - burst) * seconds, rel=0.1)


@pytest.mark.parametrize(("pause", "last_lines"), [(0, ["2/2 questions done"]), (999, [])])
def test_a_log_that_showed_progress_shows_its_end(monkeypatch, capsys, pause, last_lines):
    monkeypatch.setattr("ppcv.core.runtime.progress._LINE_SECONDS", pause)
    with Progress() as progress:
        progress.expect([SOLVE], 2)
        progress.note_finished(SOLVE, "first")
        monkeypatch.setattr("ppcv.core.runtime.progress._LINE_SECONDS", 999)
        progress.note_finished(SOLVE, "second")
    assert capsys.readouterr().err.splitlines()[-1:] == last_lines
