"""Serving the suites as Prefect deployments. Each night runs in a process of its own."""

import asyncio
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from uuid import UUID

import httpx
from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.schemas.filters import FlowFilter, FlowFilterName, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.server.schemas.schedules import CronSchedule
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType
from pydantic import ValidationError

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.runtime.prefect_server import LocalServer
from ppcv.core.store import Database
from ppcv.core.store.nights import database_id, was_cut_off
from ppcv.core.suites import Suite
from ppcv.core.suites.webhook import webhook_url
from ppcv.flows.nightly import nightly_flow
from ppcv.flows.runtime.prefect_api import check_reachable

log = logging.getLogger(__name__)

# With the id of its database, this tells a scheduler's deployments from those of others.
_DATABASE_TAG = "ppcv-db-"


def serve_suites(suites: list[Suite], *, port: int) -> None:
    """Serve these suites, each of which has a cron, until a signal ends the process."""
    for suite in suites:
        _check_cron(suite)
        webhook_url(suite.options.webhook_env)
    database = suites[0].database
    database.create()
    with _scheduler_lock(database), _persistent_prefect_server(database, port):
        try:
            asyncio.run(_serve(suites))
        except* (httpx.HTTPError, RuntimeError) as errors:
            cause = errors.exceptions[0]
            raise PpcvError(
                f"The scheduler lost its Prefect server ({type(cause).__name__}). Check that "
                "server, then start `ppcv schedule` again."
            ) from cause
    log.info("Stopped. No night runs until `ppcv schedule` is started again.")


async def _serve(suites: list[Suite]) -> None:
    """Register each suite's deployment, resume its night if that was cut off, and run them."""
    # A schedule stays active on shutdown, so that a night missed meanwhile is made up.
    runner = Runner(name="ppcv", limit=1, pause_on_shutdown=False)
    database = suites[0].database
    tag = f"{_DATABASE_TAG}{database_id(database)}"
    ours, others = await _deployments(database, tag)
    names = {suite.name: _deployment_name(suite.name, tag, ours, others) for suite in suites}
    for suite in suites:
        cron, timezone = str(suite.options.cron), suite.options.timezone
        deployment_id = await runner.aadd_flow(
            nightly_flow,
            name=names[suite.name],
            schedule=Cron(cron, timezone=timezone),
            paused=False,
            parameters=suite.parameters,
            description=f"A night of the suite {suite.name}.",
            tags=["ppcv", tag],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        log.info("Suite %s runs on '%s' (%s).", suite.name, cron, timezone)
        if names[suite.name] != suite.name:
            log.info("Its deployment is %s, as another scheduler had the name.", names[suite.name])
        if was_cut_off(database, suite.name):
            log.info("Its last night was cut off, and is resumed now.")
            await _resume_night(deployment_id)
    await _pause_deployments(
        [each for each in ours if each.name not in names.values() and not each.paused]
    )
    # At INFO, the runner logs that other runs are waiting at every poll of a long night.
    logging.getLogger("prefect.runner").setLevel(logging.WARNING)
    signal.signal(signal.SIGINT, runner.handle_sigterm)
    log.info("Serving. Results go to %s.", database.path)
    await runner.start()


async def _deployments(
    database: Database, tag: str
) -> tuple[list[DeploymentResponse], list[DeploymentResponse]]:
    """The nightly deployments on the Prefect server: those of this database, and the others."""

    def is_ours(deployment: DeploymentResponse) -> bool:
        if any(each.startswith(_DATABASE_TAG) for each in deployment.tags):
            return tag in deployment.tags
        # Earlier releases set no such tag.
        return deployment.parameters.get("db") == str(database.path)

    nightly = FlowFilter(name=FlowFilterName(any_=[nightly_flow.name]))
    found: list[DeploymentResponse] = []
    async with get_client() as client:
        while page := await client.read_deployments(flow_filter=nightly, offset=len(found)):
            found += page
    return list(filter(is_ours, found)), list(filterfalse(is_ours, found))


def _deployment_name(
    suite: str, tag: str, ours: list[DeploymentResponse], others: list[DeploymentResponse]
) -> str:
    """The suite's name, with the database's id if another scheduler has or had that name."""
    longer = f"{suite}-{tag.removeprefix(_DATABASE_TAG)}"
    is_taken = any(each.name == suite for each in others)
    return longer if is_taken or any(each.name == longer for each in ours) else suite


async def _resume_night(deployment_id: UUID) -> None:
    """Mark the flow runs that died with the last scheduler as crashed, and start one to resume."""
    running = FlowRunFilter.model_validate(
        {"deployment_id": {"any_": [deployment_id]}, "state": {"type": {"any_": ["RUNNING"]}}}
    )
    async with get_client() as client:
        for dead in await client.read_flow_runs(flow_run_filter=running):
            await client.set_flow_run_state(dead.id, Crashed(message="Its scheduler was killed."))
        await client.create_flow_run_from_deployment(deployment_id, parameters={"fresh": False})


async def _pause_deployments(deployments: list[DeploymentResponse]) -> None:
    """Pause the deployments of suites that lost their cron, which would pile up late runs."""
    async with get_client() as client:
        for deployment in deployments:
            await client.pause_deployment(deployment.id)
            log.info("Suite %s has no cron any more; its schedule is paused.", deployment.name)


def _check_cron(suite: Suite) -> None:
    try:
        asyncio.run(CronSchedule(cron=str(suite.options.cron)).get_dates(1))
    except ValidationError:
        problem = "is not a cron expression"
    except ValueError:
        problem = "names a day that never comes"
    else:
        return
    raise InputError(
        f"suites.{suite.name}.cron {problem}. Give minute, hour, day, month and weekday, as in "
        '"0 2 * * *".'
    )


@contextmanager
def _scheduler_lock(database: Database) -> Iterator[None]:
    """Hold the lock that allows one scheduler for a database."""
    try:
        held = FileLock(database.pending / "schedule.lock").acquire(blocking=False)
    except Timeout:
        raise PpcvError(
            f"Another `ppcv schedule` already serves {database.path}. Stop that one first."
        ) from None
    with held:
        yield


@contextmanager
def _persistent_prefect_server(database: Database, port: int) -> Iterator[None]:
    """Use the configured Prefect server, or start one that keeps its state beside the database."""
    if url := get_current_settings().api.url:
        check_reachable(url)
        yield
        return
    server = LocalServer(home=database.path.with_name(database.path.name + ".prefect"), port=port)
    try:
        server.wait_until_ready()
        log.info("Prefect is at %s", server.url.removesuffix("/api"))
        # An empty PREFECT_API_URL would override this setting in a night's own process.
        os.environ.pop("PREFECT_API_URL", None)
        with temporary_settings({PREFECT_API_URL: server.url}):
            yield
    finally:
        server.close()
