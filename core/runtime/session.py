"""What the tasks of one job share within one process."""

import asyncio
import os
import secrets
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from concurrent.futures import CancelledError, Future
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ppcv.core.engines.servers.limiter import AdaptiveLimiter
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Attempt
from ppcv.core.runtime.concurrency import LeftForLater
from ppcv.core.runtime.meters import BusyClock, TokenBudget
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.scoring import Grader

Result = TypeVar("Result")

_GRADING_THREADS = 6
# Leave a core free: a low-priority thread that waits for a core may be holding the GIL.
_JUDGING_THREADS = min(16, max(1, (os.cpu_count() or 1) - 1))


class Session:
    def __init__(
        self,
        models: Models,
        progress: Progress | None = None,
        *,
        run_budget: int | None = None,
        job_id: str | None = None,
    ) -> None:
        self.job_id = job_id or secrets.token_hex(8)
        self.models = models
        self.progress = progress or Progress()
        self.clock = BusyClock()
        self.budget = TokenBudget(run_budget)
        self.grading = SideThreads("grading", _GRADING_THREADS)
        self.judging = SideThreads("judging", _JUDGING_THREADS, is_background=True)
        # Set in the writer's process. Elsewhere, attempts travel back with their shard.
        self.save_attempt: Callable[[Attempt], None] | None = None
        # Set for a dry run, which counts each stage's calls here instead of making any.
        self.dry_counts: dict[str, Counter[str]] | None = None
        # Set where runs may stop early, so that questions queue here, where they can be dropped.
        self.entrance: AdaptiveLimiter | None = None
        # The runs that have been stopped early, and begin no further question.
        self.settled_runs: set[str] = set()
        self.failure: BaseException | None = None
        self._graders: dict[Hashable, Grader] = {}
        self._loading_grader = threading.Lock()
        self._running: set[Future[Any]] = set()
        self._starting = asyncio.Lock()
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def grader_for(self, settings: Settings) -> Grader:
        """The grader with these settings' extractor and scorer, loaded once for the job."""
        key = (settings.extractor, settings.scorer, settings.scorer_timeout, settings.grader)
        with self._loading_grader:
            if repr(key) not in self._graders:
                self._graders[repr(key)] = Grader.of(settings)
            return self._graders[repr(key)]

    @asynccontextmanager
    async def admit(self, run_id: str, priority: int) -> AsyncIterator[None]:
        """Hold a slot for a question's first stage. LeftForLater if its run stops meanwhile."""
        if self.entrance is None:
            yield
            return
        await self.entrance.enter(priority)
        try:
            if run_id in self.settled_runs:
                raise LeftForLater
            yield
        finally:
            self.entrance.leave()

    async def wait_for_turn(self) -> None:
        """Let questions start one at a time, so that replies are read between their prompts."""
        async with self._starting:
            await asyncio.sleep(0)

    def lock_for(self, *call: Hashable) -> asyncio.Lock:
        """The lock that keeps two steps from making this call at once."""
        return self._locks.setdefault(call, asyncio.Lock())

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run a coroutine on the models' event loop, and wait for it. `stop` cancels it."""
        future = self.models.submit(coroutine)
        self._running.add(future)
        if self.failure:
            future.cancel()
        try:
            return future.result()
        except CancelledError:
            cause = str(self.failure) if isinstance(self.failure, PpcvError) else None
            raise PpcvError(cause or "The run was stopped.") from None
        finally:
            self._running.discard(future)

    def stop(self, cause: BaseException) -> None:
        """Cancel every call of the job. The first cause is kept as `failure`."""
        self.failure = self.failure or cause
        for future in list(self._running):
            future.cancel()

    def close(self) -> None:
        self.grading.close()
        self.judging.close()
        for grader in self._graders.values():
            grader.close()
