from contextlib import ExitStack

import pytest

from ppcv.core.engines.servers import connect, faults
from ppcv.core.model.settings import ModelSettings
from tests.core.engines.servers.common import NEEDS
from tests.standins import SimulatedModel, StandIn, smol_tokenizer


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(faults, "FIRST_PAUSE", 0.002)
    monkeypatch.setattr(faults, "LONGEST_PAUSE", 0.02)
    monkeypatch.delenv("PPCV_API_KEY", raising=False)


@pytest.fixture(scope="session")
def model():
    return SimulatedModel(smol_tokenizer(), length=12)


@pytest.fixture(params=["tgi", "vllm", "sglang"])
def kind(request):
    return request.param


@pytest.fixture
def serve(model):
    with ExitStack() as servers:
        yield lambda backend=model, **options: servers.enter_context(StandIn(backend, **options))


@pytest.fixture
def warnings():
    return []


@pytest.fixture
async def pool_of(serve, warnings):
    pools = []

    async def open_pool(*servers, needs=NEEDS, limits=None, **settings):
        settings.setdefault("server", [server.url for server in servers])
        limits = {"concurrency": None, "request_timeout": 20, "outage_timeout": 20} | (limits or {})
        pools.append(
            await connect(ModelSettings(**settings), needs=needs, warn=warnings.append, **limits)
        )
        return pools[-1]

    yield open_pool
    for pool in pools:
        await pool.close()
