"""What the tasks of one run share within one process."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Attempt
from ppcv.core.runtime.meters import BusyClock, TokenBudget
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.threads import SideThreads
from ppcv.core.scoring import Grader

Result = TypeVar("Result")

_GRADING_THREADS = 6
# A core stays free. With a low priority, a thread that waits for one may be holding the GIL.
_JUDGING_THREADS = min(16, max(1, (os.cpu_count() or 1) - 1))


class Session:
    def __init__(self, plan: Plan, models: Models, grader: Grader) -> None:
        self.plan = plan
        self.models = models
        self.grader = grader
        self.progress = Progress()
        self.clock = BusyClock()
        self.budget = TokenBudget(plan.settings.run_budget)
        self.grading = SideThreads("grading", _GRADING_THREADS)
        self.judging = SideThreads("judging", _JUDGING_THREADS, is_background=True)
        # Set in the writer's process. Elsewhere, attempts travel back with their shard.
        self.save_attempt: Callable[[Attempt], None] | None = None
        # Set for a dry run, which counts each stage's calls here instead of making any.
        self.dry_counts: dict[str, Counter[str]] | None = None
        self.failure: BaseException | None = None
        self._running: set[Future[Any]] = set()
        self._starting = asyncio.Lock()
        self._locks: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    async def take_turn_to_start(self) -> None:
        """One question at a time writes its prompts, with replies read in between.

        A call takes several turns of the loop, and a whole shard's prompts would make each long.
        """
        if self.plan.settings.server:
            async with self._starting:
                await asyncio.sleep(0)

    def lock_for(self, *call: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(call, asyncio.Lock())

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
        self.grading.close()
        self.judging.close()


def grader_for(settings: Settings) -> Grader:
    return Grader(settings.extractor, scorer=settings.scorer)
