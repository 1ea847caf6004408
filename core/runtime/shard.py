"""A shard: the questions that one Prefect task takes through one stage."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from ppcv.core.engines.protocol import Prompt
from ppcv.core.model.trace import Attempt, Trace
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.worker import session_on_worker
from ppcv.core.scoring import Grader
from ppcv.core.store.cache import AttemptsByCall


class Shard:
    """Questions of one or more runs, which are graded and decided alike.

    It is no dataclass, since Prefect would walk through every token of one at each task.
    """

    def __init__(
        self,
        session: Session,
        number: int,
        plans: Mapping[str, Plan],
        traces: list[Trace],
        questions: pl.DataFrame,
        cache: AttemptsByCall,
    ) -> None:
        self._session: Session | None = session
        self._job_id = session.job_id
        self.number = number
        # By run id.
        self.plans = plans
        self.traces = traces
        # Rows for the store. Only scoring reads these, for the golds, and it adds the other tables.
        self.rows = {"questions": questions}
        self.cache = cache
        # Those rendered so far, by run id, question id and variant.
        self.prompts: dict[tuple[str, str, int], Prompt] = {}
        # Attempts made on a worker, on their way to the writer.
        self.unsaved: list[Attempt] = []

    def __getstate__(self) -> dict[str, Any]:
        """Leave the session behind. On a cluster, a shard uses its worker's."""
        return vars(self) | {"_session": None}

    @property
    def session(self) -> Session:
        return self._session or session_on_worker(self._job_id, self.plans.values())

    @property
    def plan(self) -> Plan:
        """The first run's plan, for what all of them share: stages, methods and how to decide."""
        return next(iter(self.plans.values()))

    @property
    def grader(self) -> Grader:
        return self.session.grader_for(self.plan.settings)

    def part(self, session: Session, run_ids: Collection[str]) -> "Shard":
        """A shard of these runs' questions alone, as far as they have come."""
        return Shard(
            session,
            self.number,
            {run_id: self.plans[run_id] for run_id in run_ids},
            [trace for trace in self.traces if trace.run_id in run_ids],
            self.rows["questions"].filter(pl.col("run_id").is_in(list(run_ids))),
            {call: attempt for call, attempt in self.cache.items() if call[0] in run_ids},
        )

    def release(self) -> None:
        """Free a finished shard's memory. Prefect holds every task's result until the flow ends."""
        self.traces, self.rows, self.prompts, self.cache, self.unsaved = [], {}, {}, {}, []
