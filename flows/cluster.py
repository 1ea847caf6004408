"""The same flow on Ray. Workers send their frames back to the one writer."""

from importlib.util import find_spec
from typing import Any

from prefect.task_runners import TaskRunner

from ppcv.core.errors import InputError


def ray_task_runner(address: str) -> TaskRunner[Any]:
    if find_spec("prefect_ray") is None:
        raise InputError("--ray needs the extra `ray` (in a clone: uv run --extra ray ppcv ...).")
    from prefect_ray import RayTaskRunner

    options: dict[str, Any] = {"logging_level": "ERROR", "log_to_driver": False}
    if address == "local":
        return RayTaskRunner(init_kwargs=options | {"include_dashboard": False})
    return RayTaskRunner(address=address, init_kwargs=options)
