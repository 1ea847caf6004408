"""Running a recipe as a Prefect flow: a bounded number of shards at a time, landed as they end."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prefect import flow
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from ppcv.core.errors import PpcvError
from ppcv.core.job.intake import Order
from ppcv.core.job.job import Job, open_job, stages_of
from ppcv.core.job.shard import Shard
from ppcv.core.progress import ConsoleProgress
from ppcv.core.results import Run
from ppcv.flows.cluster import ray_task_runner
from ppcv.flows.prefect_api import prefect_api

Recipe = Callable[[Shard], PrefectFuture[Shard]]


class _PartialRunError(PpcvError):
    """Fails the flow run in Prefect, while the caller still gets the run."""


def run_flow(name: str, order: Order, recipe: Recipe) -> Run:
    with prefect_api() as api, open_job(order, ConsoleProgress()) as job:
        # Prefect stores a flow's parameters, so they are only these few words about the run.
        @flow(name=name, flow_run_name="{run_id}", task_runner=_task_runner(job))
        def run_shards(run_id: str, dataset: str) -> None:
            _run_shards(job, recipe)
            job.finish()
            if job.status != "complete":
                raise _PartialRunError(job.message)

        with api.connected(), suppress(_PartialRunError):
            run_shards(job.run_id, order.dataset)
        assert job.status is not None
        return Run(job.run_id, job.status, job.message, job.database.path)


def _task_runner(job: Job) -> TaskRunner[Any]:
    settings = job.order.settings
    if settings.ray:
        return ray_task_runner(settings.ray)
    # A task holds a thread while it waits for the stage before it.
    return ThreadPoolTaskRunner(max_workers=job.shards.window * len(stages_of(settings)))


def _run_shards(job: Job, recipe: Recipe) -> None:
    running: list[PrefectFuture[Shard]] = []
    try:
        for shard in job.shards:
            if len(running) == job.shards.window:
                _land_one(job, running)
            if job.session.budget.is_spent:
                break
            running.append(recipe(shard))
        while running:
            _land_one(job, running)
    except BaseException as cause:
        # Prefect waits for running tasks before it lets an error out, so they are stopped first.
        job.session.stop(cause)
        raise


def _land_one(job: Job, running: list[PrefectFuture[Shard]]) -> None:
    finished = next(as_completed(running))
    running.remove(finished)
    if job.session.failure:
        raise job.session.failure
    job.land(_result(finished))


def _result(future: PrefectFuture[Shard]) -> Shard:
    future.wait()
    if not future.state.is_completed():
        raise PpcvError(f"A stage failed: {future.state.message}")
    return future.result()
