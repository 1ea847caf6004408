"""The models of a run, connected and identified, on an event loop of their own."""

import asyncio
import gc
import logging
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.protocol import Engine
from ppcv.core.engines.servers import ModelChangedError, Needs, ServerPool, connect
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, OutageError, QuestionError
from ppcv.core.model.method import Method, stages_of
from ppcv.core.model.settings import ModelSettings, Settings
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.runtime.needs import PARAPHRASER_NEEDS, require_thinking, server_needs, suit_to_model

if TYPE_CHECKING:
    from ppcv.core.engines.embedded import EmbeddedEngine

Result = TypeVar("Result")

log = logging.getLogger(__name__)

_LAST_CHECK_SECONDS = 120
_POLL_SECONDS = 0.1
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


class Models:
    """Tasks run in many threads; their calls meet on this one loop, and so in one batch."""

    # The model under test, the one that writes its paraphrases, and the one that judges.
    solver: Model
    paraphraser: Model
    grader: Model

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ppcv-calls")
        self._thread.daemon = True
        self._thread.start()
        self._engines: list[Engine] = []

    def open(
        self, settings: Settings, methods: Sequence[Method], offered: Sequence[Method] = ()
    ) -> Settings:
        """Returns the settings, with those whose default depends on the model filled in."""
        solver = self._open(settings, server_needs(settings, methods, offered), settings)
        self.solver = self.paraphraser = solver
        suited = suit_to_model(settings, solver.engine.info, solver.tokenizer)
        self.submit(require_thinking(settings, solver.engine, solver.tokenizer)).result()
        if settings.paraphraser and PARAPHRASE in stages_of(methods):
            self.paraphraser = self._open(settings.paraphraser, PARAPHRASER_NEEDS, settings)
        return suited

    def open_grader(self, settings: Settings) -> None:
        assert settings.grader
        self.grader = self._open(settings.grader, PARAPHRASER_NEEDS, settings)

    def open_helper(self, model: ModelSettings, settings: Settings) -> Model:
        return self._open(model, PARAPHRASER_NEEDS, settings)

    def submit(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def has_solver_changed(self) -> bool:
        """Whether a server was given other weights while the run went on."""
        asking = asyncio.wait_for(_identify_again(self.solver), _LAST_CHECK_SECONDS)
        try:
            answers = self.submit(asking).result()
        except ModelChangedError:
            return True
        except (TimeoutError, OutageError, QuestionError) as error:
            raise OutageError(
                "The server did not answer the closing canary calls, so its model may have changed "
                "during the run. Once it answers, the same command checks that and ends the run."
            ) from error
        return not all(map(self.solver.identity.matches, answers))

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
        while self._engines:
            await self._engines.pop().close()

    def _open(self, model: ModelSettings, needs: Needs, settings: Settings) -> Model:
        engine: EmbeddedEngine | ServerPool
        if model.server:
            connecting = connect(
                model,
                needs=needs,
                concurrency=settings.concurrency,
                request_timeout=settings.request_timeout,
                outage_timeout=settings.outage_timeout,
                warn=log.warning,
            )
            engine = self.submit(connecting).result()
            # Half, so that a needed call never waits behind a spare. Endpoints charge by the call.
            is_metered = engine.info.engine == "chat" or model.requests_per_minute
            spare_slots = 0 if is_metered else engine.capacity // 2
        else:
            engine = _load_embedded(model, settings)
            spare_slots = engine.spare_rows
        self._engines.append(engine)
        urls = frozenset(url.removesuffix("/v1") for url in model.server)
        version, tolerance = model.identity_version, settings.canary_tolerance
        known = Identity(engine.info, version, [], tolerance, servers=urls)
        identity, *others = self.submit(_identify_each(engine, engine.tokenizer, known)).result()
        if not all(map(identity.matches, others)):
            raise InputError(_UNLIKE_REPLICAS)
        if isinstance(engine, ServerPool):
            engine.hold_to(identity)
        return Model(engine, engine.tokenizer, identity, engine.capacity, spare_slots)


def _replicas(engine: Engine) -> list[Engine]:
    return (engine.replicas if isinstance(engine, ServerPool) else []) or [engine]


async def _identify_each(engine: Engine, tokenizer: Tokenizer, known: Identity) -> list[Identity]:
    return await asyncio.gather(*(identify(each, tokenizer, known) for each in _replicas(engine)))


async def _identify_again(model: Model) -> list[Identity]:
    """Once one replica has answered, none that is down is waited for."""
    asked = {
        asyncio.ensure_future(identify(each, model.tokenizer, model.identity)): each
        for each in _replicas(model.engine)
    }
    answers: list[Identity] = []
    while asked:
        await asyncio.wait(asked, timeout=_POLL_SECONDS)
        for task, each in list(asked.items()):
            is_down = isinstance(each, ServerPool) and not each.replicas
            if is_down and (answers or (task.done() and len(asked) > 1)):
                task.cancel()
                del asked[task]
            elif task.done():
                answers.append(task.result())
                del asked[task]
    return answers


def _load_embedded(model: ModelSettings, settings: Settings) -> "EmbeddedEngine":
    if model.extra_body:
        raise InputError("extra_body is for a chat endpoint. Give --server one, or take it out.")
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
    log.info("Loading %s.", model.embedded_name)
    # A closed engine's weights sit in reference cycles, and a night loads its model twice.
    gc.collect()
    from ppcv.core.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(
        model.embedded_name,
        tokenizer=model.tokenizer,
        device=settings.device,
        max_rows=settings.concurrency,
    )
