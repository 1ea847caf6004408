"""What the stage tasks have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from prefect import State, Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from ppcv.core.common.errors import PpcvError
from ppcv.core.job.shard import Shard

_BEFORE: WeakKeyDictionary[PrefectFuture[Shard], PrefectFuture[Shard]] = WeakKeyDictionary()


class StageTask(Task[[Shard], Shard]):
    def submit(self, shard: Shard | PrefectFuture[Shard]) -> PrefectFuture[Shard]:  # type: ignore[override]
        future: PrefectFuture[Shard] = super().submit(shard)  # type: ignore[arg-type]
        if isinstance(shard, PrefectFuture):
            _BEFORE[future] = shard
        return future


def stages_up_to(last: PrefectFuture[Shard]) -> list[PrefectFuture[Shard]]:
    """A shard's task runs in order. After a failure, the later ones say only "not ready"."""
    return [*stages_up_to(_BEFORE[last]), last] if last in _BEFORE else [last]


def _is_unexpected(task: Any, run: Any, state: State[Any]) -> bool:
    """The engines retry requests themselves, so an error that has been explained is final."""
    return not isinstance(state.result(raise_on_failure=False), PpcvError)


def stage_task(function: Callable[[Shard], Shard]) -> StageTask:
    """Caching is the store's job: Prefect's would key on the shard, not on each call's content."""

    @wraps(function)
    def all_or_nothing(shard: Shard) -> Shard:
        questions, frames = shard.questions, dict(shard.frames)
        try:
            return function(shard)
        except BaseException:
            # A retry would add the stage's rows twice. Its finished calls stay in the cache.
            shard.questions, shard.frames = questions, frames
            raise

    return StageTask(
        all_or_nothing,
        task_run_name=function.__name__ + "-{shard.number}",
        retries=2,
        retry_delay_seconds=[1, 5],
        retry_condition_fn=_is_unexpected,
        cache_policy=NO_CACHE,
        persist_result=False,
    )
