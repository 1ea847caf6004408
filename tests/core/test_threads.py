import asyncio
import os
import sys
from contextlib import closing

import pytest

from ppcv.core.runtime.threads import SideThreads


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives a thread its own priority")
@pytest.mark.parametrize(("is_background", "lowered_by"), [(True, 10), (False, 0)])
def test_only_background_threads_give_way(is_background, lowered_by):
    usual = os.nice(0)
    with closing(SideThreads("test", 1, is_background=is_background)) as threads:
        assert asyncio.run(threads.run(os.nice, 0)) == min(usual + lowered_by, 19)
    assert os.nice(0) == usual


def test_waiting_work_goes_by_rank_and_then_by_arrival():
    done = []

    async def all_at_once(threads):
        ranks = {"a": 9, "b": 9, "c": 5, "d": 1, "e": 5}
        await asyncio.gather(*(threads.run(done.append, n, rank=r) for n, r in ranks.items()))

    with closing(SideThreads("test", 1)) as threads:
        asyncio.run(all_at_once(threads))
    assert done == list("abdce")
