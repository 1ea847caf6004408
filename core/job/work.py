"""One question's passage through one stage."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import polars as pl

from ppcv.core.common.errors import QuestionError
from ppcv.core.common.keys import question_key
from ppcv.core.engines.protocol import Prompt
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.execution.calls import Caller
from ppcv.core.execution.meters import LeftForLater
from ppcv.core.execution.session import Session, session_for
from ppcv.core.job.shard import Shard
from ppcv.core.method.prompts import solve_prompt
from ppcv.core.method.questions import Question
from ppcv.core.settings import Settings
from ppcv.core.store.attempts import Attempt
from ppcv.core.store.tables import Row, frame_of

Result = TypeVar("Result")


@dataclass
class Work:
    """Reads what earlier stages stored for the question, and gathers this stage's rows."""

    session: Session
    shard: Shard
    question: Question
    # The stage, or the baseline, that the calls are charged to.
    stage: str
    _earlier: Callable[[str], dict[str, list[Row]]]
    added: dict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    # Changes to the question's own row.
    changes: Row = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.shard.plan.settings

    @property
    def tokenizer(self) -> Tokenizer:
        return self.session.models.solver.tokenizer

    @property
    def key(self) -> str:
        return question_key(self.question.text, self.question.choices)

    def model(self, stage: str, *, fork: int = 0) -> Caller:
        """Calls that are cached under `stage`; a baseline may share a stage's cache."""
        return Caller(
            self.session,
            self.shard,
            self.key,
            stage,
            lambda call: self.add("calls", stage=self.stage, **call),
            fork,
        )

    def rows(self, table: str, **wanted: object) -> list[Row]:
        rows = self._earlier(table).get(self.question.question_id, [])
        return [row for row in rows if all(row[name] == wanted[name] for name in wanted)]

    def add(self, table: str, **values: Any) -> Row:
        identity = {"run_id": self.shard.plan.run_id, "question_id": self.question.question_id}
        self.added[table].append(values | identity)
        return self.added[table][-1]

    def add_response(
        self, method: str, prefix: tuple[int, ...], attempt: Attempt, **cell: int
    ) -> Row:
        """Store the whole response that `attempt` generated after `prefix`."""
        has_ended = attempt.finish_reason == "eos"
        return self.add(
            "responses",
            method=method,
            text=self.tokenizer.response_text([*prefix, *attempt.token_ids], has_ended=has_ended),
            finish_reason=attempt.finish_reason,
            prefix_tokens=len(prefix),
            generated_tokens=len(attempt.token_ids),
            is_retokenized=attempt.is_retokenized,
            **cell,
        )

    def add_path_as_response(self, method: str, branch: int = 0) -> Row:
        [path] = self.rows("responses", method="cot")
        known = {"prefix_tokens": path["generated_tokens"], "generated_tokens": 0}
        return self.add("responses", **path | known | {"method": method, "branch": branch})

    def attempt(self, **wanted: object) -> Attempt:
        [call] = self.rows("calls", **wanted)
        return self.shard.attempts[call["attempt_id"]]

    @property
    def path(self) -> Attempt:
        return self.attempt(stage="solve")

    @property
    def paraphrase_variants(self) -> list[int]:
        return [row["variant"] for row in self.rows("paraphrases", rejection=None)]

    def prompt(self, variant: int) -> Prompt:
        known, key = self.shard.prompts, (self.question.question_id, variant)
        if key not in known:
            paraphrases = self.rows("paraphrases", variant=variant)
            text = paraphrases[0]["text"] if variant else self.question.text
            prompts = self.settings.prompts
            known[key] = solve_prompt(self.tokenizer, prompts, self.question, text)
        return known[key]


async def together(calls: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like gather, but a question's other calls finish, and are kept, before its failure counts."""
    tasks = [asyncio.ensure_future(call) for call in calls]
    try:
        return list(await asyncio.gather(*tasks))
    except (QuestionError, LeftForLater):
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
    finally:
        for task in tasks:
            task.cancel()


def for_each_question(shard: Shard, stage: str, step: Callable[[Work], Awaitable[None]]) -> None:
    """Run `step` on all the shard's questions at once, then add their rows to its frames."""
    session = session_for(shard.plan)
    earlier = cache(shard.rows_by_question)
    works = [Work(session, shard, question, stage, earlier) for question in shard.questions]
    left_for_later: list[str] = []

    async def run_one(work: Work) -> None:
        await session.take_turn_to_start()
        try:
            await step(work)
        except QuestionError as error:
            work.changes |= {"error_stage": stage, "error": str(error)}
        except LeftForLater:
            left_for_later.append(work.question.question_id)
        session.progress.advance(stage, 1)

    session.run(together(map(run_one, works)))
    if session.dry_calls is not None:
        session.dry_calls += [call for work in works for call in work.added["calls"]]
    _gather_rows(shard, works, left_for_later)


def _gather_rows(shard: Shard, works: list[Work], left_for_later: list[str]) -> None:
    frames = dict(shard.frames)
    for table in {table for work in works for table in work.added}:
        rows = (row for work in works for row in work.added[table])
        frames[table] = pl.concat([frames[table], frame_of(table, rows)])
    changes = {work.question.question_id: work.changes for work in works if work.changes}
    if changes:
        rows = (row | changes.get(row["question_id"], {}) for row in frames["questions"].to_dicts())
        frames["questions"] = frame_of("questions", rows)
    if left_for_later:
        is_kept = ~pl.col("question_id").is_in(left_for_later)
        frames = {table: frame.filter(is_kept) for table, frame in frames.items()}
    shard.frames = frames
    shard.questions = [
        work.question
        for work in works
        if "error" not in work.changes and work.question.question_id not in left_for_later
    ]
