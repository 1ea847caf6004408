"""A stage as a Prefect task over a shard."""

from collections.abc import Callable, Sequence
from typing import Any

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.context import Step, take_step
from ppcv.core.runtime.shard import Shard

ShardTask = Task[[Shard], Shard]
Rule = Callable[[Sequence[Trace], Settings], list[Trace]]


def stage_task(stage: Stage, step: Step, *, then: Rule | None = None) -> ShardTask:
    """Takes the step on each trace, and then applies an SQL rule to all of them in one query."""

    def run(shard: Shard) -> Shard:
        traces = take_step(shard, stage, step)
        shard.traces = then(traces, shard.plan.settings) if then else traces
        return shard

    return shard_task(stage, run)


def shard_task(stage: Stage, function: Callable[[Shard], Shard]) -> ShardTask:
    """Caching is the store's job: Prefect's would key on the shard, not on each call's content."""
    return Task(
        function,
        name=stage.name,
        task_run_name=stage.name + "-{shard.number}",
        retries=2,
        retry_delay_seconds=[1, 5],
        retry_condition_fn=_is_unexpected,
        cache_policy=NO_CACHE,
        persist_result=False,
    )


def _is_unexpected(task: Any, run: Any, state: State[Any]) -> bool:
    """The engines retry requests themselves, so an error that has been explained is final."""
    return not isinstance(state.result(raise_on_failure=False), PpcvError)
