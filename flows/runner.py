"""Running a recipe as a Prefect flow: a bounded number of shards at a time, landed as they end."""

import gc
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any

import httpx
from prefect import flow
from prefect.exceptions import UnfinishedRun
from prefect.futures import PrefectFuture
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from ppcv.core.common.errors import OutageError, PpcvError
from ppcv.core.execution.progress import ConsoleProgress
from ppcv.core.job.intake import Order
from ppcv.core.job.job import Job, open_job, stages_of
from ppcv.core.job.shard import Shard
from ppcv.core.store.results import Run
from ppcv.flows.artifacts import attach_run_summary
from ppcv.flows.runtime.cluster import check_ray_is_installed, ray_task_runner
from ppcv.flows.runtime.prefect_api import describe_fault, prefect_api
from ppcv.tasks.stage import stages_up_to

log = logging.getLogger(__name__)

_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_SWITCH_SECONDS = 0.0005

Recipe = Callable[[Shard], PrefectFuture[Shard]]

# Prefect stores a flow's parameters and sends its function to workers, so neither holds the job.
_WORK: ContextVar[tuple[Job, Recipe]] = ContextVar("work")


class _PartialRunError(PpcvError):
    """Fails the flow run in Prefect, while the caller still gets the run."""


def run_flow(name: str, order: Order, recipe: Recipe) -> Run:
    if _is_on_ray(order):
        check_ray_is_installed()
    with prefect_api() as api, open_job(order, ConsoleProgress()) as job:
        with api.connected(), _task_runner(job) as runner, suppress(_PartialRunError):
            run = flow(name=name, flow_run_name="{run_id}", task_runner=runner)(_run_job)
            token = _WORK.set((job, recipe))
            try:
                with _favouring_calls():
                    run(job.run_id, order.dataset)
            except httpx.HTTPError as error:
                if job.status is None:
                    raise OutageError(
                        f"{describe_fault(error)} The same command resumes."
                    ) from None
                log.warning("The run's end was not recorded in Prefect. %s", describe_fault(error))
            finally:
                _WORK.reset(token)
        assert job.status is not None
        return Run(job.run_id, job.status, job.message, job.database.path)


def _is_on_ray(order: Order) -> bool:
    return bool(order.settings.ray) and order.rerun_stage != "decide"


def _task_runner(job: Job) -> AbstractContextManager[TaskRunner[Any]]:
    if _is_on_ray(job.order):
        return ray_task_runner(str(job.order.settings.ray), job.shards)
    # A task holds a thread while it waits for the stage before it.
    threads = job.shards.window * len(stages_of(job.order.settings))
    return nullcontext(ThreadPoolTaskRunner(max_workers=threads))


@contextmanager
def _favouring_calls() -> Iterator[None]:
    """A server's slot stands idle from a reply until the thread of the calls has read it."""
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    # A full collection walks every imported library, and one reply's tokens set off a young one.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # After each use of a socket, that thread waits this long for a stage to give up the GIL.
    sys.setswitchinterval(min(interval, _SWITCH_SECONDS))
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _run_job(run_id: str, dataset: str) -> None:
    job, recipe = _WORK.get()
    window = _Window(job)
    try:
        for shard in job.shards:
            if len(window.running) == job.shards.window:
                window.land_one()
            if job.session.budget.is_spent:
                break
            window.add(recipe(shard))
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
    """The shards under way, each known by the future of its last stage."""

    def __init__(self, job: Job) -> None:
        self.running: set[PrefectFuture[Shard]] = set()
        self._job = job
        self._ended: SimpleQueue[PrefectFuture[Shard]] = SimpleQueue()

    def add(self, last: PrefectFuture[Shard]) -> None:
        self.running.add(last)
        last.add_done_callback(self._ended.put)

    def land_one(self) -> None:
        last = self._ended.get()
        if self._job.session.failure:
            raise self._job.session.failure
        last.wait()
        if not last.state.is_completed():
            raise _first_failure(last)
        self.running.remove(last)
        self._job.land(last.result())

    def keep_finished_stages(self) -> None:
        """A worker's calls travel with their shard, and would be lost with it."""
        for last in self.running:
            for stage in reversed(stages_up_to(last)):
                stage.wait(0)
                with suppress(TimeoutError, UnfinishedRun):
                    if isinstance(shard := stage.result(0, raise_on_failure=False), Shard):
                        self._job.keep_calls(shard)
                        break


def _first_failure(last: PrefectFuture[Shard]) -> PpcvError:
    for stage in stages_up_to(last):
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
