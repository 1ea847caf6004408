import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.engines.waiters import Waiters


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans())))
def test_live_waiters_wake_by_key_and_then_by_arrival(arrivals):
    async def order():
        waiters, woken = Waiters(), []
        turns = [waiters.push(key) for key, _ in arrivals]
        for turn, (_, is_cancelled) in zip(turns, arrivals, strict=True):
            if is_cancelled:
                turn.cancel()
        while waiters:
            before = {index for index, turn in enumerate(turns) if not turn.done()}
            waiters.wake()
            [index] = [index for index in before if turns[index].done()]
            woken.append(index)
        return woken

    live = [index for index, (_, is_cancelled) in enumerate(arrivals) if not is_cancelled]
    assert asyncio.run(order()) == sorted(live, key=lambda index: arrivals[index][0])
