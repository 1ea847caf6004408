"""Connecting to a model's servers, or only checking them."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack

from ppcv.core.engines.servers.checks import Check, Inspection
from ppcv.core.engines.servers.pool import ServerPool
from ppcv.core.engines.servers.replica import Replica
from ppcv.core.engines.servers.server import Needs, Server
from ppcv.core.engines.servers.transport import BRIEF_WAIT, Transport
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings

_DIAGNOSE_SECONDS = 60.0


async def connect(
    model: ModelSettings,
    *,
    needs: Needs,
    concurrency: int | None,
    request_timeout: float,
    outage_timeout: float,
    warn: Callable[[str], None],
) -> ServerPool:
    """Check every server, and raise the first failure. The pool belongs to the running loop."""
    async with AsyncExitStack() as on_failure:
        inspections = await _identify_all(model, needs, request_timeout, outage_timeout, on_failure)
        _raise_wrong_setting(inspections)
        await _run_model_checks([each for each in inspections if not each.errors])
        _raise_wrong_setting(inspections)
        servers = [None if each.errors else each.server for each in inspections]
        first = next(filter(None, servers), None)
        if first is None:
            raise inspections[0].errors[0]
        for inspection in inspections:
            if inspection.errors:
                warn(f"{inspection.errors[0]} Going on without it until it answers.")

        async def recheck(transport: Transport) -> Server:
            inspection = Inspection(transport, needs)
            await inspection.identify()
            inspection.check_same_model(first)
            if not inspection.errors:
                await inspection.run_checks(first.tokenizer)
            if inspection.errors or inspection.server is None:
                raise inspection.errors[0]
            return inspection.server

        replicas = [
            Replica(each.transport, server, concurrency=concurrency, recheck=recheck, warn=warn)
            for each, server in zip(inspections, servers, strict=True)
        ]
        on_failure.pop_all()
        return ServerPool(replicas, first, outage_timeout=outage_timeout, warn=warn)


async def diagnose(
    model: ModelSettings, *, needs: Needs, outage_timeout: float = BRIEF_WAIT
) -> list[Check]:
    """Every check that can be made, server by server."""
    async with AsyncExitStack() as closing:
        inspections = await _identify_all(model, needs, _DIAGNOSE_SECONDS, outage_timeout, closing)
        await _run_model_checks(inspections)
    return [check for inspection in inspections for check in inspection.checks]


async def _identify_all(
    model: ModelSettings,
    needs: Needs,
    timeout: float,
    outage_timeout: float,
    closing: AsyncExitStack,
) -> list[Inspection]:
    """Open a transport to each server, find its kind, and check that all serve one model."""
    if not model.server:
        raise InputError("No server is named. Give --server its URL.")
    inspections = []
    for url in {url.removesuffix("/v1"): url for url in model.server}.values():
        transport = Transport(url, model, timeout, outage_timeout)
        closing.push_async_callback(transport.aclose)
        inspections.append(Inspection(transport, needs))

    async def identify(inspection: Inspection) -> None:
        await inspection.identify()
        # One replica is enough to start with. Any other joins once it is ready.
        if inspection.description and not inspection.errors:
            for other in inspections:
                if other.description is None:
                    other.transport.outage_timeout = min(outage_timeout, BRIEF_WAIT)

    await asyncio.gather(*map(identify, inspections))
    described = [inspection for inspection in inspections if inspection.description]
    for inspection in described:
        inspection.transport.outage_timeout = outage_timeout
    for other in described[1:]:
        other.check_same_model(described[0])
    return inspections


async def _run_model_checks(inspections: list[Inspection]) -> None:
    """Check servers one by one until a tokenizer agrees, then the rest at once with that one."""
    for index, first in enumerate(inspections):
        await first.run_checks()
        if first.server:
            rest = inspections[index + 1 :]
            await asyncio.gather(*(other.run_checks(first.server.tokenizer) for other in rest))
            return


def _raise_wrong_setting(inspections: list[Inspection]) -> None:
    """Raise the first InputError that any check found, if there is one."""
    for inspection in inspections:
        for error in inspection.errors:
            if isinstance(error, InputError):
                raise error
