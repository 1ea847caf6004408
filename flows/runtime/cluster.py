"""The same flow on Ray. Workers send their shards back to the one writer."""

import logging
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from prefect.task_runners import TaskRunner

from ppcv.core.model.environment import environment
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.runtime.job import Job

log = logging.getLogger(__name__)

# Ray would take a third of the machine's memory. What does not fit goes to disk.
_OBJECT_STORE_BYTES = 400 * 10**6
_LOCAL_OPTIONS: dict[str, Any] = {
    "include_dashboard": False,
    "object_store_memory": _OBJECT_STORE_BYTES,
    # Looking for a TPU leads to a cloud metadata address.
    "num_gpus": 0,
    "resources": {"TPU": 0},
}
# Ray reads these as it is imported, and its own processes inherit them.
# Under `uv run`, it would copy the working folder, database and all, to every node.
_ALWAYS = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
_LOCAL_ONLY = {
    # Despite its name this holds on Linux: listen on loopback, and ask no public host for a route.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray's default of 15 would starve the run behind anything else on the machine.
    "RAY_worker_niceness": "0",
    "RAY_worker_register_timeout_seconds": "600",
}


@contextmanager
def ray_task_runner(address: str, job: Job) -> Iterator[TaskRunner[Any]]:
    """A task runner on the cluster at `address` or, for "local", on one started for the job.

    Ray repeats a task whose worker has died, up to three times.
    """
    if find_spec("prefect_ray") is None:
        raise InputError("--ray needs the extra `ray` (in a clone: uv run --extra ray ppcv ...).")
    with ExitStack() as resources:
        variables = _ALWAYS | (_local_variables(resources) if address == "local" else {})
        with environment(variables) as before:
            import ray
            from prefect_ray import RayTaskRunner

            if not ray.is_initialized():
                resources.callback(ray.shutdown)
                _connect(address, {n: was or "" for n, was in before.items() if "_proxy" in n})
        # An autoscaling cluster may start with no cores, and adds them as tasks ask.
        count = job.share_among_workers(int(ray.cluster_resources().get("CPU", 0)) or None)
        log.info("Running on %d Ray worker%s.", count, "s" * (count > 1))
        yield resources.enter_context(RayTaskRunner())


def _local_variables(resources: ExitStack) -> dict[str, str]:
    """The environment for a local cluster, with a proxy that refuses every connection.

    Ray's API server otherwise contacts cloud metadata addresses. The workers drop the proxy.
    """
    closed = resources.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
    return _LOCAL_ONLY | {"http_proxy": proxy, "no_proxy": "127.0.0.1,localhost"}


def _connect(address: str, workers_variables: dict[str, str]) -> None:
    """Start or join Ray, keeping our own handler for SIGTERM."""
    import ray

    local = _LOCAL_OPTIONS | {"runtime_env": {"env_vars": workers_variables}}
    options: dict[str, Any] = local if address == "local" else {}
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            handlers.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:
            # Ray raises the bare class when a node is slow to start, so no clause can name it.
            expected = (OSError, RuntimeError, ValueError, ray.exceptions.RayError)
            if type(error) is not Exception and not isinstance(error, expected):
                raise
            raise _startup_error(error, address) from error


def _startup_error(error: Exception, address: str) -> PpcvError:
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
