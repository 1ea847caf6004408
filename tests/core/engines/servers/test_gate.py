import asyncio
import time

import pytest

from ppcv.core.engines.servers.gate import Gate

pytestmark = pytest.mark.anyio


def test_stray_refusals_leave_the_limit_near_the_cap():
    gate = Gate(128)
    for call in range(2000):
        gate.note_success() if call % 20 else gate.note_overload()
        assert gate.limit >= 127


def test_the_limit_recovers():
    gate = Gate(128)
    for _ in range(500):
        gate.note_overload()
    assert gate.limit == 1
    for _ in range(160):
        gate.note_success()
    assert gate.limit == 128


def test_timeouts_of_one_wave_halve_the_limit_once():
    gate = Gate(128)
    sent_at = time.monotonic()
    for _ in range(128):
        gate.note_timeout(sent_at)
    assert gate.limit == 64


async def test_a_retry_keeps_its_place():
    gate = Gate(1)
    await gate.enter(0)
    late, retry = (asyncio.create_task(gate.enter(ticket)) for ticket in (9, 1))
    await asyncio.sleep(0)
    gate.leave()
    assert await retry
    gate.turn_away()
    assert not await late


@pytest.mark.parametrize("is_admitted", [False, True])
async def test_a_cancelled_waiter_holds_no_place(is_admitted):
    gate = Gate(1)
    await gate.enter(0)
    waiter = asyncio.create_task(gate.enter(1))
    await asyncio.sleep(0)
    for step in (gate.leave, waiter.cancel) if is_admitted else (waiter.cancel, gate.leave):
        step()
    await asyncio.wait([waiter])
    assert gate.in_flight == 0
