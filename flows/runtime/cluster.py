"""The same flow on Ray. Workers send their frames back to the one writer."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from prefect.task_runners import TaskRunner

from ppcv.core.common.errors import InputError, PpcvError
from ppcv.core.job.sharding import Shards

log = logging.getLogger(__name__)

# Ray would take a third of the machine's memory. What does not fit goes to disk.
_OBJECT_STORE_BYTES = 400 * 10**6
# Ray's own processes inherit these.
_LOCAL_ONLY = {
    # Despite its name this holds on Linux: listen on loopback, and ask no public host for a route.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray's default of 15 would starve the run behind anything else on the machine.
    "RAY_worker_niceness": "0",
    "RAY_worker_register_timeout_seconds": "600",
}


def check_ray_is_installed() -> None:
    if find_spec("prefect_ray") is None:
        raise InputError("--ray needs the extra `ray` (in a clone: uv run --extra ray ppcv ...).")


@contextmanager
def ray_task_runner(address: str, shards: Shards) -> Iterator[TaskRunner[Any]]:
    """Workers on the cluster at `address`, or for "local" on one that lasts as long as the run."""
    with ExitStack() as resources:
        if address == "local":
            resources.enter_context(patch.dict(os.environ, _LOCAL_ONLY))
        import ray

        from ppcv.flows.runtime.workers import WorkerTaskRunner, check_workers, start_workers

        if not ray.is_initialized():
            resources.callback(ray.shutdown)
            _connect(address)
        cores = int(ray.cluster_resources().get("CPU", 0))
        # An autoscaling cluster may start with no cores, and adds them as workers ask.
        count = shards.share_among_workers(cores or shards.window)
        log.info("Starting %d Ray worker%s.", count, "s" * (count > 1))
        workers = start_workers(count, shards_at_once=shards.window)
        for worker in workers:
            resources.callback(ray.kill, worker)
        check_workers(workers)
        yield WorkerTaskRunner(workers)


def _connect(address: str) -> None:
    import ray
    from ray._private import node, ray_constants, utils

    options: dict[str, Any] = {"logging_level": "ERROR", "log_to_driver": False}
    with ExitStack() as patches:
        # Under `uv run`, Ray would copy the working folder, database and all, to every node.
        patches.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        if threading.current_thread() is threading.main_thread():
            patches.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        if address == "local":
            patches.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
            # Even with no dashboard and no statistics, that server asks cloud metadata addresses
            # where it runs. Ray has no setting to leave it out.
            patches.enter_context(patch.object(node.Node, "start_api_server"))
            # The agent then starts without its metrics and job services, which is quicker.
            patches.enter_context(
                patch.object(utils, "get_dashboard_dependency_error", ImportError)
            )
            options |= {
                "include_dashboard": False,
                "object_store_memory": _OBJECT_STORE_BYTES,
                # No task reserves memory, but Ray will not start if its own estimate is low.
                "_memory": _OBJECT_STORE_BYTES,
                # Finding a TPU leads to a metadata address too.
                "num_gpus": 0,
                "resources": {"TPU": 0},
            }
        try:
            ray.init(address, **options)
        except Exception as error:
            # Ray raises the bare class when a node is slow to start, so no clause can name it.
            expected = (OSError, RuntimeError, ValueError, ray.exceptions.RayError)
            if type(error) is not Exception and not isinstance(error, expected):
                raise
            raise _explain(error, address) from error


def _explain(error: Exception, address: str) -> PpcvError:
    cause = str(error).strip().rstrip(".")
    if address == "local":
        return PpcvError(f"Ray did not start: {cause}. Try again, or drop --ray.")
    if isinstance(error, ValueError):
        return InputError(
            f"--ray cannot use '{address}': {cause}. Give it local, auto, HOST:PORT or "
            "ray://HOST:PORT."
        )
    return PpcvError(
        f"Cannot join the Ray cluster at {address}: {cause}. Check --ray, and that the cluster "
        "runs the same Ray and Python as this machine."
    )
