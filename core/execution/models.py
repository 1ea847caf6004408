"""The models of a run, connected and identified, on an event loop of their own."""

import asyncio
import gc
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, TypeVar

from ppcv.core.common.errors import InputError, OutageError, QuestionError
from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.protocol import Engine
from ppcv.core.engines.servers import Needs, ServerPool, connect
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.execution.needs import PARAPHRASER_NEEDS, server_needs, suit_to_model
from ppcv.core.method.methods import stages_of
from ppcv.core.method.stages import PARAPHRASE
from ppcv.core.settings import ModelSettings, Settings

Result = TypeVar("Result")

log = logging.getLogger(__name__)

_LAST_CHECK_SECONDS = 120
_UNLIKE_REPLICAS = (
    "The servers report one model but answer the canary calls differently, so their weights "
    "differ. Give --server only replicas of one model, or raise canary_tolerance if they run on "
    "unlike hardware. `ppcv drift RUN` names the one that differs from a stored run."
)


@dataclass(frozen=True)
class Model:
    engine: Engine
    tokenizer: Tokenizer
    identity: Identity
    # How many calls it works on at once.
    capacity: int


class Models:
    """Tasks run in many threads; their calls meet on this one loop, and so in one batch."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ppcv-calls")
        self._thread.daemon = True
        self._thread.start()
        self._opened: list[Model] = []

    @property
    def solver(self) -> Model:
        """The model under test."""
        return self._opened[0]

    @property
    def paraphraser(self) -> Model:
        return self._opened[-1]

    def open(self, settings: Settings) -> Settings:
        """Returns the settings, with those whose default depends on the model filled in."""
        self._opened.append(self._open(settings, server_needs(settings), settings))
        suited = suit_to_model(settings, self.solver.engine.info, self.solver.tokenizer)
        if settings.paraphraser and PARAPHRASE in stages_of(settings):
            self._opened.append(self._open(settings.paraphraser, PARAPHRASER_NEEDS, settings))
        return suited

    def submit(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def has_solver_changed(self) -> bool:
        """Whether a server was given other weights while the run went on."""
        solver = self.solver
        each = _identify_each(solver.engine, solver.tokenizer, None, None)
        asking = asyncio.wait_for(each, _LAST_CHECK_SECONDS)
        try:
            answers = self.submit(asking).result()
        except (TimeoutError, OutageError, QuestionError):
            log.warning("The server did not answer the closing canary calls.")
            return False
        return not all(map(solver.identity.matches, answers))

    def close(self) -> None:
        self.submit(self._close_engines()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close_engines(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        while self._opened:
            await self._opened.pop().engine.close()

    def _open(self, model: ModelSettings, needs: Needs, settings: Settings) -> Model:
        if not model.server:
            engine, tokenizer, capacity = _load_embedded(model, settings)
        else:
            connecting = connect(
                model,
                needs=needs,
                concurrency=settings.concurrency,
                request_timeout=settings.request_timeout,
                outage_timeout=settings.outage_timeout,
                warn=log.warning,
            )
            engine = pool = self.submit(connecting).result()
            tokenizer, capacity = pool.tokenizer, pool.capacity
        with ExitStack() as on_failure:
            on_failure.callback(lambda: self.submit(engine.close()).result())
            needs.require(engine.info.abilities)
            each = _identify_each(engine, tokenizer, model.model_version, settings.canary_tolerance)
            identity, *others = self.submit(each).result()
            if not all(map(identity.matches, others)):
                raise InputError(_UNLIKE_REPLICAS)
            on_failure.pop_all()
        if isinstance(engine, ServerPool):
            engine.hold_to(identity)
        return Model(engine, tokenizer, identity, capacity)


async def _identify_each(
    engine: Engine, tokenizer: Tokenizer, version: str | None, tolerance: float | None
) -> list[Identity]:
    replicas = (engine.replicas if isinstance(engine, ServerPool) else []) or [engine]
    return await asyncio.gather(*(identify(e, tokenizer, version, tolerance) for e in replicas))


def _load_embedded(model: ModelSettings, settings: Settings) -> tuple[Engine, Tokenizer, int]:
    if model.adapter:
        raise InputError(
            "--adapter needs --server. To run an adapter in process, merge it and give --model "
            "that folder."
        )
    if find_spec("torch") is None:
        raise InputError(
            "No --server was given, and the embedded engine needs torch. Name a server, or install "
            "the extra `local` (in a clone: uv run --extra local ppcv ...)."
        )
    name = model.embedded_name
    log.info("Loading %s.", name)
    # A closed engine's weights sit in reference cycles, and a night loads its model twice.
    gc.collect()
    from ppcv.core.engines.embedded import EmbeddedEngine

    engine = EmbeddedEngine(
        name, tokenizer=model.tokenizer, device=settings.device, max_rows=settings.concurrency
    )
    return engine, engine.tokenizer, engine.capacity
