"""A shard: some traces, on their way from task to task. Steps never see it."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from ppcv.core.engines.protocol import Prompt
from ppcv.core.model.trace import Attempt, Trace
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.worker import session_on_worker
from ppcv.core.scoring import Grader


class Shard:
    """Not a dataclass, since Prefect would walk through every token of one at each hand-over."""

    def __init__(
        self,
        session: Session,
        number: int,
        traces: list[Trace],
        questions: pl.DataFrame,
        cached: Iterable[Attempt] = (),
    ) -> None:
        self._session: Session | None = session
        self.plan: Plan = session.plan
        self.number = number
        self.traces = traces
        # Rows for the store. Only scoring reads these, for the golds, and it adds the other tables.
        self.rows = {"questions": questions}
        self.prompts: dict[tuple[str, int], Prompt] = {}
        self.cache = {(each.question_key, each.cache_key): each for each in cached}
        # Attempts made away from the writer, on their way to it.
        self.unsaved: list[Attempt] = []

    def __getstate__(self) -> dict[str, Any]:
        """Connections cannot travel, so on a cluster a shard uses its worker's."""
        return vars(self) | {"_session": None}

    @property
    def session(self) -> Session:
        return self._session or session_on_worker(self.plan)

    @property
    def grader(self) -> Grader:
        return self.session.grader

    def release(self) -> None:
        """Prefect holds every task's result until the flow ends, so a finished shard is emptied."""
        self.traces, self.rows, self.prompts, self.cache, self.unsaved = [], {}, {}, {}, []
