"""A shard: some questions, and the frames that the stages hand on for them."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import Prompt
from ppcv.core.method.questions import Question
from ppcv.core.settings import Settings
from ppcv.core.store.attempts import Attempt
from ppcv.core.store.pins import Pin
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import EVIDENCE, Row, frame_of


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to know of a run."""

    run_id: str
    settings: Settings
    model_id: str
    paraphraser_id: str
    # What the writer's process found, for a worker to check: the solver's, then the paraphraser's.
    identities: tuple[Identity, ...] = ()


class Shard:
    """Not a dataclass, since Prefect would walk through every token of one at each hand-over."""

    def __init__(
        self,
        plan: Plan,
        number: int,
        questions: list[Question],
        frames: dict[str, pl.DataFrame],
        *,
        cached: Iterable[Attempt] = (),
        pins: dict[str, Pin] | None = None,
        place: float = 0,
        lead: float = 0,
    ) -> None:
        self.plan = plan
        self.number = number
        # Those still going: a question that fails or is left for later drops out.
        self.questions = questions
        self.frames = {table: frame_of(table) for table in EVIDENCE} | frames
        self.pins = pins or {}
        # For Turns: its place in the queue, and the share of it that its early calls may skip.
        self.place = place
        self.lead = lead
        self.path_lengths: dict[str, int] = {}
        # By question id and variant.
        self.prompts: dict[tuple[str, int], Prompt] = {}
        self.attempts: dict[str, Attempt] = {}
        self.cache: dict[tuple[str, str], Attempt] = {}
        # Attempts made away from the writer, on their way to it.
        self.unsaved: list[Attempt] = []
        for attempt in cached:
            self.remember(attempt)

    def remember(self, attempt: Attempt) -> None:
        self.attempts[attempt.attempt_id] = attempt
        self.cache[attempt.question_key, attempt.cache_key] = attempt
        if attempt.stage == "solve":
            self.path_lengths[attempt.question_key] = len(attempt.token_ids)

    def rows_by_question(self, table: str) -> dict[str, list[Row]]:
        grouped = defaultdict(list)
        for row in self.frames[table].iter_rows(named=True):
            grouped[row["question_id"]].append(row)
        return grouped

    def apply_rule(self, name: str, **more_frames: pl.DataFrame) -> pl.DataFrame:
        """What sql/views/rule/NAME.sql decides for these questions."""
        settings = json.dumps(self.plan.settings.model_dump(mode="json"))
        run = frame_of("runs", [{"run_id": self.plan.run_id, "settings": settings}])
        return apply_rule(name, {**self.frames, **more_frames, "runs": run})

    def release(self) -> None:
        """Prefect holds every task's result until the flow ends, so a finished shard is emptied."""
        self.questions, self.frames, self.pins, self.path_lengths = [], {}, {}, {}
        self.prompts, self.attempts, self.cache, self.unsaved = {}, {}, {}, []
