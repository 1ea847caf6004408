"""A shard: some traces, on their way from task to task. Steps never see it."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import Prompt
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.trace import Attempt, Trace
from ppcv.core.store.user_rule import UserRule


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to know of a run."""

    run_id: str
    settings: Settings
    model_id: str
    paraphraser_id: str
    # What the writer's process found, for a worker to check: the solver's, then the paraphraser's.
    identities: tuple[Identity, ...] = ()
    rule: UserRule | None = None


class Shard:
    """Not a dataclass, since Prefect would walk through every token of one at each hand-over."""

    def __init__(
        self,
        plan: Plan,
        number: int,
        traces: list[Trace],
        questions: pl.DataFrame,
        *,
        cached: Iterable[Attempt] = (),
        place: float = 0,
        lead: float = 0,
    ) -> None:
        self.plan = plan
        self.number = number
        self.traces = traces
        # Rows for the store. Only decide reads these, for the golds, and it adds the other tables.
        self.rows = {"questions": questions}
        # For Turns: its place in the queue, and the share of it that its early calls may skip.
        self.place = place
        self.lead = lead
        self.path_lengths: dict[str, int] = {}
        self.prompts: dict[tuple[str, int], Prompt] = {}
        self.cache: dict[tuple[str, str], Attempt] = {}
        # Attempts made away from the writer, on their way to it.
        self.unsaved: list[Attempt] = []
        for attempt in cached:
            self.remember(attempt)

    def remember(self, attempt: Attempt) -> None:
        self.cache[attempt.question_key, attempt.cache_key] = attempt
        if attempt.stage == SOLVE.name:
            self.path_lengths[attempt.question_key] = len(attempt.token_ids)

    def release(self) -> None:
        """Prefect holds every task's result until the flow ends, so a finished shard is emptied."""
        self.traces, self.rows, self.prompts, self.cache, self.unsaved = [], {}, {}, {}, []
