"""Passing shards through stage tasks. Shards overlap, so the model never waits between stages."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from ppcv.core.model.errors import PpcvError
from ppcv.core.runtime.runner import Runner
from ppcv.core.runtime.shard import Shard
from ppcv.flows.runtime.cluster import ray_task_runner
from ppcv.tasks.stage import ShardTask

Pending = Future[Shard] | PrefectFuture[Shard]

_SIGNAL_SECONDS = 0.5


def run_stages(recipe: Sequence[ShardTask], runner: Runner) -> Iterator[Shard]:
    """Each of the runner's shards, once it has passed the recipe's tasks for its stages."""
    tasks = [task for task in recipe if any(task.name == stage.name for stage in runner.stages)]
    ended: SimpleQueue[tuple[Pending, int]] = SimpleQueue()
    session, under_way = runner.session, 0
    with _submitter(runner) as submit:

        def start(shard: Shard, step: int) -> None:
            pending = submit(tasks[step], shard)
            pending.add_done_callback(lambda _: ended.put((pending, step)))

        try:
            unstarted = iter(runner.shards if tasks else ())
            while True:
                has_room = under_way < runner.shards.window and not session.budget.is_spent
                if has_room and (shard := next(unstarted, None)):
                    start(shard, 0)
                    under_way += 1
                    continue
                if not under_way:
                    return
                pending, step = _next_to_end(ended)
                if session.failure:
                    raise session.failure
                runner.keep_calls(shard := _result(pending))
                if step + 1 < len(tasks):
                    start(shard, step + 1)
                else:
                    under_way -= 1
                    yield shard
        except BaseException as cause:
            # Running tasks are waited for before an error is let out, so they are stopped first.
            session.stop(cause)
            raise


@contextmanager
def _submitter(runner: Runner) -> Iterator[Callable[[ShardTask, Shard], Pending]]:
    """Outside a flow run, as in a dry run, there is no Prefect server to tell of the tasks."""
    if FlowRunContext.get() is None:
        with ThreadPoolExecutor(runner.shards.window) as threads:
            yield lambda task, shard: threads.submit(task.fn, shard)
        return
    address = runner.spec.calls_model and runner.spec.settings.ray
    chosen: Any = (
        ray_task_runner(address, runner.shards)
        if address
        else ThreadPoolTaskRunner(max_workers=runner.shards.window)
    )
    with chosen as tasks:
        yield lambda task, shard: tasks.submit(task, {"shard": shard})


def _next_to_end(ended: SimpleQueue[tuple[Pending, int]]) -> tuple[Pending, int]:
    while True:
        # A signal that reaches another thread is acted on only once this one wakes.
        with suppress(Empty):
            return ended.get(timeout=_SIGNAL_SECONDS)


def _result(pending: Pending) -> Shard:
    if isinstance(pending, Future):
        return pending.result()
    pending.wait()
    found = pending.state.result(raise_on_failure=False)
    if isinstance(found, Shard):
        return found
    if isinstance(found, PpcvError):
        raise found
    raise PpcvError(
        f"A stage failed: {str(pending.state.message).rstrip('.')}. Finished work is kept, and the "
        "same command resumes it. PREFECT_LOGGING_LEVEL=ERROR shows the traceback."
    ) from (found if isinstance(found, BaseException) else None)
