"""Connections to models: opened, checked and identified once, and shared by many runs."""

import asyncio
import gc
import logging
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.protocol import Engine
from ppcv.core.engines.servers import ModelChangedError, Needs, ServerPool, connect
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, OutageError, PpcvError
from ppcv.core.model.keys import content_key
from ppcv.core.model.method import Method
from ppcv.core.model.settings import ModelSettings, Settings
from ppcv.core.model.stages import GRADE, PARAPHRASE, Stage
from ppcv.core.runtime.needs import (
    PARAPHRASER_NEEDS,
    combined_needs,
    require_thinking,
    server_needs,
    suit_to_model,
)

if TYPE_CHECKING:
    from ppcv.core.engines.embedded import EmbeddedEngine

Result = TypeVar("Result")
# The model under test, the one that writes its paraphrases, and the one that grades it.
Role = Literal["solver", "paraphraser", "grader"]

log = logging.getLogger(__name__)

_LAST_CHECK_SECONDS = 120
_POLL_SECONDS = 0.1
# With ModelSettings, these decide how a model is connected to.
_CONNECTION_SETTINGS = {
    "concurrency",
    "request_timeout",
    "outage_timeout",
    "canary_tolerance",
    "device",
}
_UNLIKE_REPLICAS = (
    "The servers have different weights: they report one model, but answer test prompts "
    "differently. Give --server only replicas of one model, or raise canary_tolerance if their "
    "hardware differs. `ppcv drift RUN` names the one that differs from a stored run."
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
    """One model under test, with any paraphrasers and graders, on an event loop of their own.

    Tasks run in many threads. Their calls meet on this one loop, and so in one batch.
    """

    def __init__(self) -> None:
        self.is_interrupted = False
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ppcv-calls")
        self._thread.daemon = True
        self._thread.start()
        self._engines: list[Engine] = []
        self._solver: Model | None = None
        # What the solver's server has been checked for.
        self._checked: Needs | None = None
        self._helpers: dict[str, Model] = {}
        # Connections that failed, so that many sets do not each wait for one dead server.
        self._refusals: list[tuple[str, object, PpcvError]] = []
        self._thinking_limits: set[int] = set()

    @property
    def solver(self) -> Model:
        """The model under test. `open` must have been called."""
        assert self._solver, "no model has been opened"
        return self._solver

    def open(
        self, settings: Settings, methods: Sequence[Method], offered: Sequence[Method] = ()
    ) -> Settings:
        """Make the model under test ready for these methods, with no call if it is already.

        Returns the settings with the defaults that depend on the model filled in. If the model
        cannot do a method, the InputError suggests those of `offered` that it can.
        """
        needs = server_needs(settings, methods, offered)
        if self._solver is None or self._checked is None:
            solver = self._open(settings, needs, settings, purpose=methods)
            self.run(require_thinking(settings, solver.engine, solver.tokenizer))
            self._solver, self._checked = solver, needs
        else:
            needs.require(self._solver.engine.info.abilities)
            wider = combined_needs(self._checked, needs)
            if settings.server and wider != self._checked:
                self._solver = self._open(settings, wider, settings, known=self._solver)
                self._checked = wider
        info = self._solver.engine.info
        suited = suit_to_model(settings, info, self._solver.tokenizer)
        if suited.max_tokens not in (settings.max_tokens, *self._thinking_limits):
            self._thinking_limits.add(most := suited.max_tokens)
            log.info("%s thinks, so responses may have %d tokens (--max-tokens).", info.name, most)
        return suited

    def open_helper(self, model: ModelSettings, settings: Settings) -> Model:
        """A paraphraser or a grader, connected at its first use."""
        key = _model_key(model)
        if key not in self._helpers:
            self._helpers[key] = self._open(model, PARAPHRASER_NEEDS, settings)
        return self._helpers[key]

    def for_role(self, role: Role, settings: Settings) -> Model:
        """The model that has this role in a run. The solver paraphrases unless another is named."""
        helper = {"paraphraser": settings.paraphraser, "grader": settings.grader}.get(role)
        return self.open_helper(helper, settings) if helper else self.solver

    def submit(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        """Start a coroutine on the models' event loop, without waiting for it."""
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        if self.is_interrupted:
            future.cancel()
        return future

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run a coroutine on the models' event loop, and wait for its result."""
        return self.submit(coroutine).result()

    def interrupt(self) -> None:
        """Cancel every call, now and from now on. It is for another thread's Ctrl-C."""
        self.is_interrupted = True
        asyncio.run_coroutine_threadsafe(_cancel_other_tasks(), self._loop)

    def has_solver_changed(self) -> bool:
        """Whether a server has been given other weights since the model was opened."""
        try:
            answers = self.run(asyncio.wait_for(_identify_again(self.solver), _LAST_CHECK_SECONDS))
        except ModelChangedError:
            return True
        except TimeoutError as error:
            engine = self.solver.engine
            faults = f" ({engine.last_faults})" if isinstance(engine, ServerPool) else ""
            raise OutageError(f"It gave no reply in {_LAST_CHECK_SECONDS} s{faults}.") from error
        return not all(map(self.solver.identity.matches, answers))

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close_engines(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close_engines(self) -> None:
        await _cancel_other_tasks()
        while self._engines:
            await self._engines.pop().close()

    def _open(
        self,
        model: ModelSettings,
        needs: Needs,
        settings: Settings,
        *,
        purpose: Sequence[Method] = (),
        known: Model | None = None,
    ) -> Model:
        """Connect to a model and identify it, or raise what an equal attempt raised before.

        `known` is an earlier connection to the same model, which saves asking the canaries.
        """
        key, request = _model_key(model), (combined_needs(PARAPHRASER_NEEDS, needs), purpose)
        for refused_key, refused_request, error in self._refusals:
            # Other needs may pass the checks, but nothing brings back a dead server.
            if key == refused_key and (
                request == refused_request or not isinstance(error, InputError)
            ):
                raise error
        try:
            engine, spare_slots = self._connect(model, needs, settings)
            self._engines.append(engine)
            is_known = known and known.identity.info == engine.info
            identity = (
                known.identity if known and is_known else self._identify(engine, model, settings)
            )
        except PpcvError as error:
            self._refusals.append((key, request, error))
            raise
        if isinstance(engine, ServerPool):
            engine.hold_to(identity)
        return Model(engine, engine.tokenizer, identity, engine.capacity, spare_slots)

    def _connect(
        self, model: ModelSettings, needs: Needs, settings: Settings
    ) -> tuple["EmbeddedEngine | ServerPool", int]:
        """The model's engine, and its spare slots."""
        if not model.server:
            embedded = _load_embedded(model, settings)
            return embedded, embedded.spare_rows
        pool = self.run(
            connect(
                model,
                needs=needs,
                concurrency=settings.concurrency,
                request_timeout=settings.request_timeout,
                outage_timeout=settings.outage_timeout,
                warn=log.warning,
            )
        )
        # Half, so that a needed call never waits behind a spare. Endpoints charge by the call.
        is_metered = pool.info.engine == "chat" or model.requests_per_minute
        return pool, 0 if is_metered else pool.capacity // 2

    def _identify(
        self, engine: "EmbeddedEngine | ServerPool", model: ModelSettings, settings: Settings
    ) -> Identity:
        """Ask each replica the canaries. InputError if their answers differ."""
        urls = frozenset(url.removesuffix("/v1") for url in model.server)
        version, tolerance = model.identity_version, settings.canary_tolerance
        reported = Identity(engine.info, version, [], tolerance, servers=urls)
        identity, *others = self.run(_identify_each(engine, engine.tokenizer, reported))
        if not all(map(identity.matches, others)):
            raise InputError(_UNLIKE_REPLICAS)
        return identity


class Connections:
    """A context manager with the open models of many runs, such as a night's."""

    def __init__(self) -> None:
        self._models: dict[str, Models] = {}
        self._embedded: str | None = None
        self._is_interrupted = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._models:
            self._models.popitem()[1].close()

    def of(self, settings: Settings) -> Models:
        """The models of every run with this connection. `Models.open` connects if need be.

        Only one embedded model stays loaded, so asking for another closes the last.
        """
        key = connection_key(settings)
        with self._lock:
            if self._is_interrupted:
                raise PpcvError("The run was stopped.")
            if not settings.server:
                if self._embedded not in (None, key):
                    self._models.pop(str(self._embedded)).close()
                self._embedded = key
            if key not in self._models:
                self._models[key] = Models()
            return self._models[key]

    def interrupt(self) -> None:
        with self._lock:
            self._is_interrupted = True
            for models in self._models.values():
                models.interrupt()


def role_of(stage: Stage) -> Role:
    """The role of the model that a stage calls."""
    return "grader" if stage == GRADE else "paraphraser" if stage == PARAPHRASE else "solver"


def connection_key(settings: Settings) -> str:
    """Equal for runs that can share one connection to their model."""
    return content_key(
        _model_key(settings),
        settings.model_dump(mode="json", include=_CONNECTION_SETTINGS),
        # A model is checked and identified with these in force.
        [settings.prompts.chat_options, settings.prompts.thinking],
    )


def _model_key(model: ModelSettings) -> str:
    """A hash of the settings that say which model this is and where it is served."""
    named = model.model_dump(mode="json", include=set(ModelSettings.model_fields))
    return content_key(named if model.server else named | {"model": model.embedded_name})


async def _cancel_other_tasks() -> None:
    unfinished = asyncio.all_tasks() - {asyncio.current_task()}
    for task in unfinished:
        task.cancel()
    await asyncio.gather(*unfinished, return_exceptions=True)


def _replicas(engine: Engine) -> list[Engine]:
    """An engine for each of a pool's servers that is up, or else the engine itself."""
    return (engine.replicas if isinstance(engine, ServerPool) else []) or [engine]


async def _identify_each(engine: Engine, tokenizer: Tokenizer, known: Identity) -> list[Identity]:
    return await asyncio.gather(*(identify(each, tokenizer, known) for each in _replicas(engine)))


async def _identify_again(model: Model) -> list[Identity]:
    """Ask each replica the canaries. Once one has answered, none that is down is waited for."""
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
    # Free the weights of an engine that was closed before, which sit in reference cycles.
    gc.collect()
    from ppcv.core.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(
        model.embedded_name,
        tokenizer=model.tokenizer,
        device=settings.device,
        max_rows=settings.concurrency,
    )
