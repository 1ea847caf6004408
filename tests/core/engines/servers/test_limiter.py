import asyncio
import time

import pytest

from ppcv.core.engines.servers.limiter import AdaptiveLimiter

pytestmark = pytest.mark.anyio


def test_stray_refusals_leave_the_limit_near_the_cap():
    limiter = AdaptiveLimiter(128)
    for call in range(2000):
        limiter.note_success() if call % 20 else limiter.note_overload()
        assert limiter.limit >= 127


def test_the_limit_recovers():
    limiter = AdaptiveLimiter(128)
    for _ in range(500):
        limiter.note_overload()
    assert limiter.limit == 1
    for _ in range(160):
        limiter.note_success()
    assert limiter.limit == 128


def test_timeouts_of_one_wave_halve_the_limit_once():
    limiter = AdaptiveLimiter(128)
    sent_at = time.monotonic()
    for _ in range(128):
        limiter.note_timeout(sent_at)
    assert limiter.limit == 64


async def test_a_retry_keeps_its_place():
    limiter = AdaptiveLimiter(1)
    await limiter.enter(0)
    late, retry = (asyncio.create_task(limiter.enter(priority)) for priority in (9, 1))
    await asyncio.sleep(0)
    limiter.leave()
    assert await retry
    limiter.reject_waiters()
    assert not await late


@pytest.mark.parametrize("is_admitted", [False, True])
async def test_a_cancelled_waiter_holds_no_place(is_admitted):
    limiter = AdaptiveLimiter(1)
    await limiter.enter(0)
    waiter = asyncio.create_task(limiter.enter(1))
    await asyncio.sleep(0)
    for step in (limiter.leave, waiter.cancel) if is_admitted else (waiter.cancel, limiter.leave):
        step()
    await asyncio.wait([waiter])
    assert limiter.in_flight == 0
