"""Prefect's Ray task runner, on a few lasting workers. Importing this needs the extra `ray`.

A plain Ray task has a process to itself, which would sit idle while its shard's slowest question
waits for the server. A worker runs many shards at once, as the one process does without Ray.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self
from uuid import uuid4
from weakref import WeakKeyDictionary

import ray
from prefect import get_client
from prefect.context import SettingsContext, serialize_context
from prefect.task_engine import run_task_sync
from prefect_ray.task_runners import PrefectRayFuture, RayTaskRunner

from ppcv.core.model.environment import set_variables
from ppcv.core.model.errors import PpcvError

# A stage that brings down its worker this many times over fails the run.
_RETRIES_AFTER_DEATH = 3


class Worker:
    def __init__(self, variables: Mapping[str, str | None]) -> None:
        set_variables(variables)

    def reaches_prefect(self, settings: dict[str, Any]) -> bool:
        with SettingsContext(**settings), get_client(sync_client=True) as client:
            return client.api_healthcheck() is None

    def run(self, shard: Any, **task_run: Any) -> Any:
        """Ray waits for the stage before, and hands over its state as `shard`."""
        return run_task_sync(parameters={"shard": shard}, return_type="state", **task_run)


def start_workers(
    count: int, *, shards_at_once: int, variables: Mapping[str, str | None]
) -> list[Any]:
    """Ray restarts one that dies, and repeats the stages that it was running."""
    worker: Any = ray.remote(Worker).options(
        num_cpus=1,
        max_concurrency=shards_at_once,
        max_restarts=-1,
        max_task_retries=_RETRIES_AFTER_DEATH,
    )
    return [worker.remote(variables) for _ in range(count)]


def check_workers(workers: Sequence[Any]) -> None:
    settings = serialize_context()["settings_context"]
    try:
        answers = ray.get([worker.reaches_prefect.remote(settings) for worker in workers])
    except ray.exceptions.RayError as error:
        raise PpcvError(
            f"A Ray worker did not start: {str(error).strip().splitlines()[-1].rstrip('.')}. "
            "Install this release of ppcv, with the extra `ray`, on every node."
        ) from error
    if not all(answers):
        raise PpcvError(
            "A Ray worker cannot reach the run's Prefect server. Set PREFECT_API_URL to an "
            "address that every node can reach."
        )


class WorkerTaskRunner(RayTaskRunner[Any]):  # type: ignore[misc]
    """Gives a shard to the worker with the fewest, and keeps its later stages there."""

    def __init__(self, workers: Sequence[Any]) -> None:
        super().__init__()
        self._workers = workers
        self._places: WeakKeyDictionary[PrefectRayFuture[Any], int] = WeakKeyDictionary()

    def duplicate(self) -> Self:
        return type(self)(self._workers)

    def __reduce__(self) -> tuple[Any, ...]:
        # The flow, with its runner, goes to a worker with each task.
        return RayTaskRunner, ()

    def submit(
        self, task: Any, parameters: Any, wait_for: Any = None, dependencies: Any = None
    ) -> Any:
        shard = parameters["shard"]
        if isinstance(shard, PrefectRayFuture):
            place, shard = self._places.pop(shard), shard.wrapped_future
        else:
            place = min(range(len(self._workers)), key=list(self._places.values()).count)
        task_run_id = uuid4()
        reference = self._workers[place].run.remote(
            shard, task=task, task_run_id=task_run_id, context=serialize_context()
        )
        future = PrefectRayFuture[Any](task_run_id=task_run_id, wrapped_future=reference)
        self._places[future] = place
        return future
