"""Getting ready to run a flow. Only these commands import Prefect, which takes a second."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from importlib import import_module

from ppcv.core.runtime.prefect_server import LocalServer, no_analytics
from ppcv.core.runtime.process import claim_process

# Prefect and Polars would import these at a run's first steps, while the model waits.
_NEEDED_SOON = ("prefect.flow_engine", "prefect.task_engine", "fastapi.encoders", "pyarrow")


@contextmanager
def prefect_ready(*, is_embedded: bool = False) -> Iterator[None]:
    """Flows can run in this block, on the user's Prefect server or a temporary one."""
    with prefect_starting(is_embedded=is_embedded) as ahead:
        from ppcv.flows.runtime.prefect_api import connected

        with connected(ahead):
            yield


@contextmanager
def prefect_starting(*, is_embedded: bool = False) -> Iterator[LocalServer | None]:
    """Import the flows while a temporary Prefect server starts, and yield that server.

    It is None if PREFECT_API_URL is set. `is_embedded` imports torch in that time too.
    """
    os.environ.update(no_analytics())
    with nullcontext() if os.environ.get("PREFECT_API_URL") else closing(LocalServer()) as ahead:
        for name in ("ppcv.flows", *_NEEDED_SOON):
            import_module(name)
        from ppcv.core.store.tables import schema_of

        # The first use runs every migration in memory, which fits in the wait for the server.
        schema_of("runs")
        claim_process(is_embedded=is_embedded)
        yield ahead
