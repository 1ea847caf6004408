"""A stage as a Prefect task over a shard."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import STAGES, Stage
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.context import Step, take_step
from ppcv.core.runtime.shard import Shard

ShardTask = Task[[Shard], Shard]
Rule = Callable[[Sequence[Trace], Settings], list[Trace]]


class _SkipSuccesses(logging.Filter):
    """Drops Prefect's line for each stage task that ends well. A long run has hundreds."""

    def filter(self, record: logging.LogRecord) -> bool:
        is_stage = getattr(record, "task_name", None) in STAGES
        return not (is_stage and record.getMessage().startswith("Finished in state Completed"))


logging.getLogger("prefect.task_runs").addFilter(_SkipSuccesses())


def stage_task(stage: Stage, step: Step, *, then: Rule | None = None) -> ShardTask:
    """A task that takes `step` on each trace, and `then` an SQL rule on all of them at once."""

    def run(shard: Shard) -> Shard:
        traces = take_step(shard, stage, step)
        shard.traces = then(traces, shard.plan.settings) if then else traces
        return shard

    return shard_task(stage, run)


def shard_task(stage: Stage, function: Callable[[Shard], Shard]) -> ShardTask:
    """A stage's function as a task, retried after an unexpected error. It is never cached."""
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
    """Whether a failed task is worth retrying. A PpcvError is final, as the engines retry."""
    return not isinstance(state.result(raise_on_failure=False), PpcvError)
