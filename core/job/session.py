"""What the tasks of one run share within one process."""

import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from ppcv.core.answers import Grader
from ppcv.core.errors import PpcvError
from ppcv.core.job.meters import BusyClock, TokenBudget
from ppcv.core.job.models import Models
from ppcv.core.job.shard import Plan
from ppcv.core.progress import Progress
from ppcv.core.store.attempts import Attempt
from ppcv.core.store.tables import Row

Result = TypeVar("Result")

_SESSIONS: dict[str, "Session"] = {}
_JOINING = threading.Lock()


class Session:
    def __init__(
        self, plan: Plan, models: Models, grader: Grader, progress: Progress | None = None
    ) -> None:
        self.plan = plan
        self.models = models
        self.grader = grader
        self.progress = progress or Progress()
        self.clock = BusyClock()
        self.budget = TokenBudget(plan.settings.run_budget)
        # Set in the writer's process. Elsewhere, attempts travel back with their shard.
        self.save_attempt: Callable[[Attempt], None] | None = None
        # Set for a dry run, which notes each call here instead of making any.
        self.dry_calls: list[Row] | None = None
        self.failure: BaseException | None = None
        self._running: set[Future[Any]] = set()
        _SESSIONS[plan.run_id] = self

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        """Run it beside every other task's calls, and wait for it."""
        future = self.models.submit(coroutine)
        self._running.add(future)
        if self.failure:
            future.cancel()
        try:
            return future.result()
        except CancelledError:
            raise PpcvError("The run was stopped.") from None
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


def session_for(plan: Plan) -> Session:
    """This process's session of the run. A worker on a cluster opens one with its first task."""
    with _JOINING:
        session = _SESSIONS.get(plan.run_id)
        if session is None or (session.failure and session.save_attempt is None):
            models = Models()
            models.open(plan.settings)
            session = Session(plan, models, Grader(plan.settings.extractor))
        return session


def grader_for(plan: Plan) -> Grader:
    """Like `session_for`, without connecting to a model."""
    session = _SESSIONS.get(plan.run_id)
    return session.grader if session else Grader(plan.settings.extractor)
