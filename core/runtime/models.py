"""The models of a run, connected and identified, on an event loop of their own."""

import asyncio
import gc
import logging
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from ppcv.core.engines.deferred import DeferredEngine, Note, drop_note, read_note, write_note
from ppcv.core.engines.hub import readmit_torch
from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.protocol import Engine
from ppcv.core.engines.servers import Needs, ServerPool, connect
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, OutageError, PpcvError, QuestionError
from ppcv.core.model.method import Method, stages_of
from ppcv.core.model.settings import ModelSettings, Settings
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.runtime.needs import PARAPHRASER_NEEDS, server_needs, suit_to_model

if TYPE_CHECKING:
    from ppcv.core.engines.embedded import EmbeddedEngine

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
    # With fewer calls than this under way, one more slows the others little.
    spare_slots: int

    def load(self) -> None:
        """Before a call is timed."""
        if isinstance(self.engine, DeferredEngine):
            self.engine.loaded()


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

    def open(
        self, settings: Settings, methods: Sequence[Method], offered: Sequence[Method] = ()
    ) -> Settings:
        """Returns the settings, with those whose default depends on the model filled in."""
        self._opened.append(
            self._open(settings, server_needs(settings, methods, offered), settings)
        )
        suited = suit_to_model(settings, self.solver.engine.info, self.solver.tokenizer)
        if settings.paraphraser and PARAPHRASE in stages_of(methods):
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
            return self._open_embedded(model, settings)
        connecting = connect(
            model,
            needs=needs,
            concurrency=settings.concurrency,
            request_timeout=settings.request_timeout,
            outage_timeout=settings.outage_timeout,
            warn=log.warning,
        )
        pool = self.submit(connecting).result()
        identity = self._identify(pool, pool.tokenizer, model, needs, settings)
        if isinstance(pool, ServerPool):
            pool.hold_to(identity)
        # Half, so that a needed call never waits behind a guess. Chat endpoints charge by the call.
        is_metered = pool.info.engine == "chat" or model.requests_per_minute
        spare_slots = 0 if is_metered else pool.capacity // 2
        return Model(pool, pool.tokenizer, identity, pool.capacity, spare_slots)

    def _open_embedded(self, model: ModelSettings, settings: Settings) -> Model:
        _check_embedded(model)
        if read_note(model, settings):
            # This also fetches a newer commit, which would have no note.
            tokenizer = Tokenizer(model.embedded_name)
            if note := read_note(model, settings):
                load = partial(_load_as_noted, model, tokenizer, settings, note)
                known = Identity(
                    note.info, model.model_version, note.canaries, settings.canary_tolerance
                )
                deferred = DeferredEngine(note.info, load)
                return Model(deferred, tokenizer, known, note.capacity, note.spare_slots)
        engine = _load_embedded(model.embedded_name, model.tokenizer, settings)
        identity = self._identify(engine, engine.tokenizer, model, None, settings)
        note = Note(engine.info, identity.canaries, engine.capacity, engine.spare_rows)
        write_note(model, settings, note)
        return Model(engine, engine.tokenizer, identity, engine.capacity, engine.spare_rows)

    def _identify(
        self,
        engine: Engine,
        tokenizer: Tokenizer,
        model: ModelSettings,
        needs: Needs | None,
        settings: Settings,
    ) -> Identity:
        with ExitStack() as on_failure:
            on_failure.callback(lambda: self.submit(engine.close()).result())
            if needs:
                needs.require(engine.info.abilities)
            each = _identify_each(engine, tokenizer, model.model_version, settings.canary_tolerance)
            identity, *others = self.submit(each).result()
            if not all(map(identity.matches, others)):
                raise InputError(_UNLIKE_REPLICAS)
            on_failure.pop_all()
        return identity


async def _identify_each(
    engine: Engine, tokenizer: Tokenizer, version: str | None, tolerance: float | None
) -> list[Identity]:
    replicas = (engine.replicas if isinstance(engine, ServerPool) else []) or [engine]
    return await asyncio.gather(*(identify(e, tokenizer, version, tolerance) for e in replicas))


def _check_embedded(model: ModelSettings) -> None:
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


def _load_as_noted(
    model: ModelSettings, tokenizer: Tokenizer, settings: Settings, note: Note
) -> Engine:
    engine = _load_embedded(model.embedded_name, tokenizer, settings)
    if engine.info != note.info:
        drop_note(model, settings)
        raise PpcvError(
            f"{note.info.name} loads as another commit or in another precision than it last did. "
            "Run the command again."
        )
    return engine


def _load_embedded(
    name: str, tokenizer: Tokenizer | str | None, settings: Settings
) -> "EmbeddedEngine":
    log.info("Loading %s.", name)
    # A closed engine's weights sit in reference cycles, and a night loads its model twice.
    gc.collect()
    readmit_torch()
    from ppcv.core.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(
        name, tokenizer=tokenizer, device=settings.device, max_rows=settings.concurrency
    )
