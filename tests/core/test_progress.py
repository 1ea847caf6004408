import pytest

from ppcv.core.execution.progress import Pace


def estimate(share_at, seconds):
    pace = Pace(0)
    return [pace.seconds_left(now, share_at(now)) for now in range(1, seconds + 1)][-1]


def test_a_slow_start_gives_no_estimate_and_is_then_forgotten():
    def share_at(now):
        return max(0, now - 40) / 200

    assert estimate(share_at, 45) is None
    assert estimate(share_at, 100) == pytest.approx(140)


def test_work_read_from_the_cache_does_not_count_as_speed():
    assert estimate(lambda now: 0.7 + now / 1000, 50) == pytest.approx(250)


def test_a_long_run_gets_an_estimate_well_before_a_tenth_is_done():
    assert estimate(lambda now: now / 100_000, 700) == pytest.approx(99_300)
