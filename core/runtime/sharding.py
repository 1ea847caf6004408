"""How a job's questions are cut into shards, and how many are under way at once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ppcv.core.model.keys import content_key
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.owners import Scope
from ppcv.core.runtime.specs import RunSpec

_DECIDE_SHARD = 512
_SHARD = 16
_LARGEST_SHARD = 128
# Each shard that is under way holds a thread.
_MOST_SHARDS = 48
# With fewer, one slow question in each shard would leave a server idle.
_LEAST_SHARDS = 6
_SLOTS_PER_WORKER = 32
# Pruning asks for a question's cells one or two at a time, and a shard waits for its slowest
# question, so a server needs several questions for each of its slots.
_QUESTIONS_PER_SLOT = 6
_FIRST_QUESTIONS_PER_SLOT = 1.5
# Where runs may stop early, a shard's results are heard only when it ends. So the first shards are
# a fraction of the slots, and later ones a fraction of the questions before them.
_EARLY_SHARD_OF_SLOTS, _EARLY_SHARD_OF_ASKED = 1 / 4, 1 / 8
# Only a question's own steps read these, so runs that differ in them can share a shard.
_OWN_SETTINGS = ("prompts", "max_tokens", "stop", "corrections", "slices")


@dataclass(frozen=True)
class Window:
    """How much of a job is under way at once: just enough to keep the model busy."""

    shard_size: int
    # The limits on what is under way. Shards can be smaller than `shard_size`.
    questions: int
    shards: int = _MOST_SHARDS
    # Where runs may stop early, a lower limit to start with, since all that has begun is paid for.
    first_questions: int | None = None

    def question_limit(self, finished: int) -> int:
        """How many questions may be under way once so many have finished."""
        return min(self.questions, max(self.first_questions or self.questions, finished // 2))


def window_for(specs: Mapping[str, RunSpec], capacity: int, questions: int) -> Window:
    """The window for a job of these runs, on a model that takes `capacity` calls at once."""
    first = next(iter(specs.values()))
    if not first.calls_model:
        return Window(_DECIDE_SHARD, _DECIDE_SHARD)
    if first.settings.ray:
        # A task has its worker to itself, so one shard must fill that worker's slots.
        workers = max(2, capacity // _SLOTS_PER_WORKER)
        size = max(1, math.ceil(min(capacity * _QUESTIONS_PER_SLOT, questions) / workers))
        return Window(size, size * workers, workers)
    if not first.settings.server or first.settings.run_budget:
        # Embedded, more questions would only push one another's prefixes out of memory.
        # Under a budget, they would use it up with none of them finished.
        # Shards are small, since each waits for its slowest question while the batch empties.
        return Window(max(1, math.ceil(min(capacity, questions) / _MOST_SHARDS)), capacity)
    in_flight = capacity * _QUESTIONS_PER_SLOT
    # Plain decoding makes one call a question, so a small shard's tasks would cost as much.
    is_plain = all(len(spec.methods) == 1 for spec in specs.values())
    usual = 2 * capacity if is_plain else max(1, min(_SHARD, in_flight // 16))
    size = min(_LARGEST_SHARD, max(usual, in_flight // _MOST_SHARDS))
    may_stop = all(spec.early_stop for spec in specs.values())
    first_questions = math.ceil(capacity * _FIRST_QUESTIONS_PER_SLOT) if may_stop else None
    return Window(size, max(in_flight, _LEAST_SHARDS * size), first_questions=first_questions)


def in_asking_order(specs: Mapping[str, RunSpec]) -> pl.DataFrame:
    """All the runs' questions in the order of asking, with their `run_id` and `group`.

    Questions of one group can share a shard. Runs that cannot stop early come first.
    """
    groups: dict[str, int] = {}
    frames = []
    for run_id, spec in specs.items():
        group = groups.setdefault(_group_key(run_id, spec), len(groups))
        stop, ids = spec.early_stop, spec.questions["question_id"]
        positions = [stop.position(spec, each) for each in ids] if stop else [None] * len(ids)
        frames.append(
            spec.questions.with_columns(
                run_id=pl.lit(run_id),
                group=pl.lit(group),
                position=pl.Series(positions, dtype=pl.Float64),
            )
        )
    questions = pl.concat(frames, how="diagonal_relaxed", rechunk=True)
    return questions.sort("position", "group", maintain_order=True)


def with_shard_numbers(questions: pl.DataFrame, size: int, capacity: int) -> pl.DataFrame:
    """The ordered questions with a column `shard`, in place of `group` and `position`."""
    open_shards: dict[int, tuple[int, int]] = {}
    numbers: list[int] = []
    count = asked = 0
    for group, position in questions.select("group", "position").iter_rows():
        most = size
        if position is not None:
            asked += 1
            early = max(capacity * _EARLY_SHARD_OF_SLOTS, asked * _EARLY_SHARD_OF_ASKED)
            most = min(size, math.ceil(early))
        # A shard takes its group's questions from one stretch of the order, and no later one.
        number, end = open_shards.get(group, (0, 0))
        if len(numbers) >= end:
            number, count = count, count + 1
            open_shards[group] = (number, len(numbers) + most)
        numbers.append(number)
    return questions.drop("group", "position").with_columns(
        shard=pl.Series(numbers, dtype=pl.Int64)
    )


def _group_key(run_id: str, spec: RunSpec) -> str:
    """Equal for runs that take the same stages, and are graded and decided alike."""
    if spec.rule or spec.parent:
        return run_id
    shared = {
        name: value
        for name, value in spec.settings.model_dump(mode="json").items()
        if name not in _OWN_SETTINGS
        and Settings.owner_of(name) not in (Scope.QUESTIONS, Scope.INVOCATION)
    }
    return content_key(shared, [stage.name for stage in spec.stages])
