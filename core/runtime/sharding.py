"""Cutting a run's questions into shards, each with what the store already holds for it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.model.trace import Pin, Trace
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store import Database
from ppcv.core.store.cache import CachePolicy, CacheSnapshot
from ppcv.core.store.pins import read_inherited_pins, read_pins
from ppcv.core.store.questions import new_traces
from ppcv.core.store.traces import read_traces
from ppcv.core.store.vettings import Vettings, read_inherited_vettings, read_vettings

_DECIDE_SHARD = 512
_SHARD = 16
_LARGEST_SHARD = 128
# Each shard in the window holds a thread.
_WINDOW = 48
# With fewer, one slow question in each shard would leave a server idle.
_LEAST_WINDOW = 6
_SLOTS_PER_WORKER = 32
# Pruning asks for a question's cells one or two at a time, and a shard waits for its slowest
# question, so a server needs several questions for each of its slots.
_QUESTIONS_PER_SLOT = 6


class Shards:
    """The shards still to do. `window` of them at a time keep the model busy."""

    def __init__(self, spec: RunSpec, session: Session, questions: pl.DataFrame) -> None:
        self._order = spec
        self._session, self._plan = session, session.plan
        self._questions = questions.with_columns(run_id=pl.lit(session.plan.run_id))
        self._capacity = capacity = session.models.solver.capacity if spec.calls_model else 1
        self._cache: CacheSnapshot | None = None
        self._pins: dict[str, Pin] = {}
        self._vettings: Vettings = {}
        settings = spec.settings
        if not spec.calls_model:
            self._size, self.window = _DECIDE_SHARD, 1
        elif settings.ray:
            # A task has its worker to itself, so one shard must fill that worker's slots.
            self.window = max(2, capacity // _SLOTS_PER_WORKER)
            in_flight = min(capacity * _QUESTIONS_PER_SLOT, questions.height)
            self._size = max(1, math.ceil(in_flight / self.window))
        elif settings.server and not settings.run_budget:
            in_flight = capacity * _QUESTIONS_PER_SLOT
            # Plain decoding makes one call a question, so a small shard's tasks would cost as much.
            is_plain = len(session.plan.methods) == 1
            usual = 2 * capacity if is_plain else max(1, min(_SHARD, in_flight // 16))
            self._size = min(_LARGEST_SHARD, max(usual, in_flight // _WINDOW))
            self.window = min(_WINDOW, max(_LEAST_WINDOW, math.ceil(in_flight / self._size)))
        else:
            # Embedded, more questions would only push one another's prefixes out of memory.
            # Under a budget, they would use it up with none of them finished.
            # Shards are small, since each waits for its slowest question while the batch empties.
            self._size = max(1, math.ceil(min(capacity, questions.height) / _WINDOW))
            self.window = min(_WINDOW, math.ceil(capacity / self._size))

    def __len__(self) -> int:
        return math.ceil(self._questions.height / self._size)

    def share_among_workers(self, cores: int | None) -> int:
        """Divide each server's slots among some workers, and return how many."""
        settings = self._plan.settings
        slots = max(1, self._capacity // len(settings.server))
        self.window = max(1, min(self.window, cores or slots, slots, len(self)))
        shared = settings.model_copy(update={"concurrency": slots // self.window})
        self._plan = replace(self._plan, settings=shared)
        return self.window

    def read_store(self, database: Database, folder: Path) -> None:
        spec, plan = self._order, self._plan
        parent_run_id = spec.parent.run_id if spec.parent else None
        if spec.pin:
            self._pins = read_pins(database, spec.pin, spec.suite_entry)
        elif parent_run_id and spec.rerun_stage != PARAPHRASE:
            self._pins = read_inherited_pins(database, parent_run_id)
        keys = self._questions["question_key"].to_list()
        self._vettings = read_vettings(database, plan.settings.judge, keys)
        if parent_run_id and spec.rerun_stage != PARAPHRASE:
            self._vettings |= read_inherited_vettings(database, parent_run_id)
        policy = CachePolicy(
            plan.run_id,
            list(filter(None, (plan.model_id, plan.paraphraser_id, plan.grader_id))),
            plan.settings.fresh,
            parent_run_id,
            spec.rerun_stage.name if spec.rerun_stage else None,
        )
        wanted = self._questions.select("question_key", shard=pl.int_range(pl.len()) // self._size)
        self._cache = CacheSnapshot(folder)
        self._cache.fill(database, policy, wanted)

    def __iter__(self) -> Iterator[Shard]:
        for number, questions in enumerate(self._questions.iter_slices(self._size)):
            cached = self._cache.take(number) if self._cache else ()
            shard = Shard(self._session, number, self._traces(questions), questions, cached)
            shard.plan = self._plan
            yield shard

    def _traces(self, questions: pl.DataFrame) -> list[Trace]:
        spec = self._order
        if spec.parent and not spec.calls_model:
            return read_traces(spec.database, spec.parent.run_id, questions)
        return [
            replace(trace, pin=self._pins.get(key), vettings=self._vettings.get(key, {}))
            for trace, key in zip(new_traces(questions), questions["question_key"], strict=True)
        ]
