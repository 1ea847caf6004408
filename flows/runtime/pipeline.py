"""Passing shards through stage tasks. Shards overlap, so the model never waits between stages."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from prefect.context import FlowRunContext
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from ppcv.core.engines.servers import ModelChangedError
from ppcv.core.model.errors import OutageError, PpcvError
from ppcv.core.model.stages import Stage
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.models import role_of
from ppcv.core.runtime.scheduling import SIGNAL_POLL_SECONDS
from ppcv.core.runtime.shard import Shard
from ppcv.flows.runtime.cluster import ray_task_runner
from ppcv.tasks.stage import ShardTask

Pending = Future[Shard] | PrefectFuture[Shard]
Submit = Callable[[Stage, Shard], Pending]


class _TaskRun(NamedTuple):
    pending: Pending
    shard: Shard
    # The stage's place in the shard's plan.
    step: int


def run_stages(
    tasks: Sequence[ShardTask], job: Job, on_tick: Callable[[], None] = lambda: None
) -> Iterator[Shard]:
    """Each of the job's shards, once it has passed the tasks of its stages.

    An error ends only the runs that cause it, and is kept in `job.errors`. It is raised if it
    concerns them all. `on_tick` is called at least twice a second.
    """
    with _submitter(tasks, job) as submit:
        try:
            yield from _Pipeline(job, submit).finished_shards(on_tick)
        except BaseException as cause:
            # The task runner waits for running tasks before it lets an error out, so stop them.
            job.session.stop(cause)
            raise


class _Pipeline:
    def __init__(self, job: Job, submit: Submit) -> None:
        self._job, self._submit = job, submit
        self._ended: SimpleQueue[_TaskRun] = SimpleQueue()
        # The number of questions in each running task, and of those past the last stage.
        self._under_way: dict[int, int] = {}
        self._finished = 0

    def finished_shards(self, on_tick: Callable[[], None]) -> Iterator[Shard]:
        """Start shards while there is room, move each from stage to stage, and yield those done."""
        job, unstarted = self._job, self._job.shards()
        while True:
            while self._has_room() and (shard := next(unstarted, None)):
                self._start(shard, 0)
            if not self._under_way:
                return
            on_tick()
            try:
                pending, shard, step = self._ended.get(timeout=SIGNAL_POLL_SECONDS)
            except Empty:
                continue
            del self._under_way[id(shard)]
            if job.session.failure:
                raise job.session.failure
            if isinstance(result := _result(pending), Exception):
                self._handle_error(result, shard, step)
                continue
            job.save_worker_calls(result)
            if step + 1 == len(result.plan.stages):
                self._finished += len(result.traces)
                yield result
            elif result.traces:
                self._start(result, step + 1)

    def _has_room(self) -> bool:
        """Whether the job's limits on shards and questions under way allow another shard."""
        window, sizes = self._job.window, self._under_way.values()
        return len(sizes) < window.shards and sum(sizes) < window.question_limit(self._finished)

    def _start(self, shard: Shard, step: int) -> None:
        """Submit the shard's next task, leaving out the runs that have failed meanwhile."""
        alive = [run_id for run_id in shard.plans if run_id not in self._job.errors]
        if len(alive) < len(shard.plans):
            shard = shard.part(self._job.session, alive)
        if alive:
            self._under_way[id(shard)] = len(shard.traces)
            pending = self._submit(shard.plan.stages[step], shard)
            pending.add_done_callback(lambda _: self._ended.put(_TaskRun(pending, shard, step)))

    def _handle_error(self, error: Exception, shard: Shard, step: int) -> None:
        """End the shard's run or, if it has several, try each alone to find those at fault."""
        job, is_solver = self._job, role_of(shard.plan.stages[step]) == "solver"
        if job.session.models.is_interrupted or (
            is_solver and isinstance(error, OutageError | ModelChangedError)
        ):
            raise error
        if len(shard.plans) > 1:
            for run_id in shard.plans:
                self._start(shard.part(job.session, [run_id]), step)
            return
        job.errors.setdefault(shard.plan.run_id, error)
        if len(job.errors) == len(job.specs):
            raise error


@contextmanager
def _submitter(tasks: Sequence[ShardTask], job: Job) -> Iterator[Submit]:
    """A function that starts a stage's task: in Prefect or, outside a flow run, on a thread."""
    by_name = {task.name: task for task in tasks}
    if FlowRunContext.get() is None:
        with ThreadPoolExecutor(job.window.shards) as threads:
            yield lambda stage, shard: threads.submit(by_name[stage.name].fn, shard)
        return
    chosen: Any = (
        ray_task_runner(job.ray, job)
        if job.ray
        else ThreadPoolTaskRunner(max_workers=job.window.shards)
    )
    with chosen as runner:
        yield lambda stage, shard: runner.submit(by_name[stage.name], {"shard": shard})


def _result(pending: Pending) -> Shard | Exception:
    """The shard that a finished task returned, or its error."""
    if isinstance(pending, Future):
        error = pending.exception()
        return error if isinstance(error, Exception) else pending.result()
    pending.wait()
    found = pending.state.result(raise_on_failure=False)
    if isinstance(found, Shard | PpcvError):
        return found
    explained = PpcvError(
        f"A stage failed: {str(pending.state.message).rstrip('.')}. Finished work is kept, and the "
        "same command resumes it. PREFECT_LOGGING_LEVEL=ERROR shows the traceback."
    )
    explained.__cause__ = found if isinstance(found, BaseException) else None
    return explained
