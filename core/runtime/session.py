"""What the tasks of one run share within one process."""

import asyncio
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ppcv.core.answers import Grader
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Attempt
from ppcv.core.runtime.lookahead import IdleSlots
from ppcv.core.runtime.meters import BusyClock, TokenBudget
from ppcv.core.runtime.models import Model, Models
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.shard import Plan
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.runtime.turns import Turns

Result = TypeVar("Result")

_SESSIONS: dict[str, "Session"] = {}
_JOINING = threading.Lock()
_RECONNECT_SECONDS = 2
_GRADING_THREADS = 6
# Half the cores at most, so that one is always free for the calls.
_EMBEDDING_THREADS = min(8, max(1, (os.cpu_count() or 1) // 2))
_JUDGING_THREADS = min(16, os.cpu_count() or 1)


class Session:
    def __init__(self, plan: Plan, models: Models, grader: Grader) -> None:
        self.plan = plan
        self.models = models
        self.grader = grader
        self.progress = Progress()
        self.clock = BusyClock()
        self.budget = TokenBudget(plan.settings.run_budget)
        self.grading = SideThreads("grading", _GRADING_THREADS)
        self.embedding = SideThreads("embedding", _EMBEDDING_THREADS, is_background=True)
        self.judging = SideThreads("judging", _JUDGING_THREADS, is_background=True)
        # Set in the writer's process. Elsewhere, attempts travel back with their shard.
        self.save_attempt: Callable[[Attempt], None] | None = None
        # Set for a dry run, which counts each call here instead of making any.
        self.dry_counts: Counter[str] | None = None
        self.failure: BaseException | None = None
        self._running: set[Future[Any]] = set()
        self._turns: dict[bool, Turns] = {}
        self._idle: dict[bool, IdleSlots] = {}
        self._starting = asyncio.Lock()
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        _SESSIONS[plan.run_id] = self

    async def take_turn_to_start(self) -> None:
        """One question at a time writes its prompts, with replies read in between.

        A call takes several turns of the loop, and a whole shard's prompts would make each long.
        """
        if self.plan.settings.server:
            async with self._starting:
                await asyncio.sleep(0)

    def lock_for(self, *call: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(call, asyncio.Lock())

    def turns_for(self, model: Model) -> Turns | None:
        """None for the embedded engine, which makes up its own batches."""
        settings, is_solver = self.plan.settings, model is self.models.solver
        servers = (settings if is_solver else settings.paraphraser or settings).server
        if servers and is_solver not in self._turns:
            self._turns[is_solver] = Turns(capacity=model.capacity, replicas=len(servers))
        return self._turns.get(is_solver)

    def idle_slots_of(self, model: Model) -> IdleSlots:
        """Has none where tokens are counted against a budget or a price: a guess may be wasted."""
        settings, is_solver = self.plan.settings, model is self.models.solver
        if is_solver not in self._idle:
            limits = (settings.run_budget, settings.question_budget)
            is_counted = any((*limits, settings.prompt_price, settings.generated_price))
            self._idle[is_solver] = IdleSlots(0 if is_counted else model.spare_slots)
        return self._idle[is_solver]

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run it beside every other task's calls, and wait for it."""
        future = self.models.submit(coroutine)
        self._running.add(future)
        if self.failure:
            future.cancel()
        try:
            return future.result()
        except CancelledError:
            cause = str(self.failure) if isinstance(self.failure, PpcvError) else None
            raise PpcvError(cause or "The run was stopped.") from None
        except PpcvError as error:
            self.stop(error)
            raise
        finally:
            self._running.discard(future)

    def stop(self, cause: BaseException) -> None:
        self.failure = self.failure or cause
        for future in list(self._running):
            future.cancel()

    def close(self) -> None:
        _SESSIONS.pop(self.plan.run_id, None)
        self.grading.close()
        self.embedding.close()
        self.judging.close()


def session_for(plan: Plan) -> Session:
    """This process's session of the run. A worker on a cluster opens one with its first task."""
    with _JOINING:
        return _SESSIONS.get(plan.run_id) or _open_on_worker(plan)


def _open_on_worker(plan: Plan) -> Session:
    grader = Grader(plan.settings.extractor)
    models = _connect_patiently(plan.settings)
    for meant, model in zip(plan.identities, (models.solver, models.paraphraser), strict=True):
        found = model.identity
        if meant.info != found.info or not meant.matches(found):
            models.close()
            raise PpcvError(
                "A Ray worker finds another model at --server than the run started with. "
                "Give addresses that lead to the same servers from every node."
            )
    return Session(plan, models, grader)


def _connect_patiently(settings: Settings) -> Models:
    """A worker may be restarted at any time, so it waits out an outage as the others do."""
    deadline = time.monotonic() + settings.outage_timeout
    while True:
        models = Models()
        try:
            models.open(settings)
        except PpcvError as error:
            models.close()
            if isinstance(error, InputError) or time.monotonic() > deadline:
                raise PpcvError(f"On a Ray worker: {error}") from error
            time.sleep(_RECONNECT_SECONDS)
        else:
            return models
