"""What the stage tasks have in common."""

from collections.abc import Callable
from typing import Any

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from ppcv.core.errors import PpcvError
from ppcv.core.job.shard import Shard


def _is_unexpected(task: Any, run: Any, state: State[Any]) -> bool:
    """The engines retry requests themselves, so an error that has been explained is final."""
    return not isinstance(state.result(raise_on_failure=False), PpcvError)


def stage_task(function: Callable[[Shard], Shard]) -> Task[[Shard], Shard]:
    """Caching is the store's job: Prefect's would key on the shard, not on each call's content."""
    return task(
        function,
        task_run_name=function.__name__ + "-{shard.number}",
        retries=2,
        retry_delay_seconds=[1, 5],
        retry_condition_fn=_is_unexpected,
        cache_policy=NO_CACHE,
        persist_result=False,
    )
