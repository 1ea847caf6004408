"""Running a recipe as a Prefect flow: a bounded number of shards at a time, landed as they end."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any

import httpx
from prefect import flow
from prefect.exceptions import UnfinishedRun
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from ppcv.core.model.errors import OutageError, PpcvError
from ppcv.core.runtime.deciding import decide_again
from ppcv.core.runtime.job import Job, open_job
from ppcv.core.runtime.orders import Order
from ppcv.core.runtime.shard import Shard
from ppcv.core.store.results import Run
from ppcv.flows.runtime.artifacts import attach_run_summary
from ppcv.flows.runtime.cluster import check_ray_is_installed, ray_task_runner
from ppcv.flows.runtime.prefect_api import describe_fault, is_recorded, prefect_api
from ppcv.tasks.stage import ShardTask

log = logging.getLogger(__name__)

Recipe = Sequence[ShardTask]

_SIGNAL_SECONDS = 0.5

# Prefect stores a flow's parameters and sends its function to workers, so neither holds the job.
_WORK: ContextVar[tuple[Job, Recipe]] = ContextVar("work")


class _PartialRunError(PpcvError):
    """Fails the flow run in Prefect, while the caller still gets the run."""


def run_flow(name: str, order: Order, recipe: Recipe) -> Run:
    if not order.calls_model and not is_recorded():
        return decide_again(order)
    if _is_on_ray(order):
        check_ray_is_installed()
    with prefect_api() as api, open_job(order) as job:
        with api.connected(), _task_runner(job) as runner, suppress(_PartialRunError):
            run = flow(name=name, flow_run_name="{run_id}", task_runner=runner)(_run_job)
            token = _WORK.set((job, recipe))
            try:
                run(job.run_id, order.dataset)
            except httpx.HTTPError as error:
                if job.status is None:
                    raise OutageError(
                        f"{describe_fault(error)} The same command resumes."
                    ) from None
                log.warning("The run's end was not recorded in Prefect. %s", describe_fault(error))
            finally:
                _WORK.reset(token)
        return job.run


def _is_on_ray(order: Order) -> bool:
    return bool(order.settings.ray) and order.calls_model


def _task_runner(job: Job) -> AbstractContextManager[TaskRunner[Any]]:
    if _is_on_ray(job.order):
        return ray_task_runner(str(job.order.settings.ray), job.shards)
    # A task holds a thread while it waits for the stage before it.
    threads = job.shards.window * len(job.order.stages)
    return nullcontext(ThreadPoolTaskRunner(max_workers=threads))


def _run_job(run_id: str, dataset: str) -> None:
    job, recipe = _WORK.get()
    window = _Window(job)
    try:
        for shard in job.shards:
            if len(window.running) == job.shards.window:
                window.land_one()
            if job.session.budget.is_spent:
                break
            window.add(shard, recipe)
        while window.running:
            window.land_one()
    except BaseException as cause:
        # Prefect waits for running tasks before it lets an error out, so they are stopped first.
        job.session.stop(cause)
        if _is_on_ray(job.order):
            window.keep_finished_stages()
        raise
    job.finish()
    attach_run_summary(job.run_id, str(job.status), job.database)
    if job.status != "complete":
        raise _PartialRunError(job.message)


class _Window:
    """The shards under way: the futures of each one's stages, under that of its last."""

    def __init__(self, job: Job) -> None:
        self.running: dict[PrefectFuture[Shard], list[PrefectFuture[Shard]]] = {}
        self._job = job
        self._ended: SimpleQueue[PrefectFuture[Shard]] = SimpleQueue()

    def add(self, shard: Shard, recipe: Recipe) -> None:
        stages: list[Any] = []
        for task in recipe:
            stages.append(task.submit(stages[-1] if stages else shard))
        self.running[stages[-1]] = stages
        stages[-1].add_done_callback(self._ended.put)

    def land_one(self) -> None:
        last = None
        while last is None:
            # A signal that reaches another thread is acted on only once this one wakes.
            with suppress(Empty):
                last = self._ended.get(timeout=_SIGNAL_SECONDS)
        if self._job.session.failure:
            raise self._job.session.failure
        last.wait()
        if not last.state.is_completed():
            raise _first_failure(self.running[last])
        del self.running[last]
        self._job.land(last.result())

    def keep_finished_stages(self) -> None:
        """A worker's calls travel with their shard, and would be lost with it."""
        for stages in self.running.values():
            for stage in reversed(stages):
                stage.wait(0)
                with suppress(TimeoutError, UnfinishedRun):
                    if isinstance(shard := stage.result(0, raise_on_failure=False), Shard):
                        self._job.keep_calls(shard)
                        break


def _first_failure(stages: list[PrefectFuture[Shard]]) -> PpcvError:
    """After a failure, the later stages say only "not ready"."""
    for stage in stages:
        stage.wait()
        if not stage.state.is_completed():
            break
    cause = stage.state.result(raise_on_failure=False) if stage.state.is_final() else None
    if isinstance(cause, PpcvError):
        return cause
    error = PpcvError(
        f"A stage failed: {str(stage.state.message).rstrip('.')}. Finished work is kept, and the "
        "same command resumes it. PREFECT_LOGGING_LEVEL=ERROR shows the traceback."
    )
    error.__cause__ = cause if isinstance(cause, BaseException) else None
    return error
