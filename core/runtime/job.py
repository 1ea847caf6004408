"""A job: runs that share one model's slots, one set of threads and one writer."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl
from duckdb import DuckDBPyConnection

from ppcv.core.engines.servers.limiter import AdaptiveLimiter
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.model.trace import Pin, Trace
from ppcv.core.runtime.models import Models, Role
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.reruns import other_model_error
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.sharding import Window, in_asking_order, window_for, with_shard_numbers
from ppcv.core.runtime.specs import RunSpec, question_results
from ppcv.core.store.cache import CachePolicy, CacheSnapshot
from ppcv.core.store.models import is_model, issue_model_id
from ppcv.core.store.pending import land_batches
from ppcv.core.store.pins import pin_rows, read_inherited_pins, read_pins
from ppcv.core.store.questions import new_traces
from ppcv.core.store.runs import read_finished
from ppcv.core.store.traces import read_traces
from ppcv.core.store.vettings import Vettings, read_inherited_vettings, read_vettings, vetting_rows
from ppcv.core.store.writer import Writer

# How long a stopped job waits for the database. What stays pending lands with the next one.
STOPPED_WAIT_SECONDS = 3
_LAST_QUESTIONS_PER_SPARE_SLOT = 3
# A job must be this many times as long as its end, so that needless rollouts stay a small share.
_LEAST_LENGTH_OVER_END = 5
_QUESTION = ("run_id", "question_id")


class Job:
    """A context manager that hands out shards, and stores their calls and results.

    The runs must agree in their model, database, `ray` and `run_budget`.
    """

    # Set on entering, once the questions still to do are known.
    window: Window

    def __init__(
        self, session: Session, runs: Mapping[str, tuple[RunSpec, Mapping[Role, str]]]
    ) -> None:
        """`runs` has each run's spec and its models' ids, by run id."""
        self.session = session
        self.specs = {run_id: spec for run_id, (spec, _) in runs.items()}
        self.plans = {
            run_id: _plan(run_id, spec, model_ids, session.models)
            for run_id, (spec, model_ids) in runs.items()
        }
        # The runs that an error has ended. The others go on.
        self.errors: dict[str, Exception] = {}
        first = next(iter(self.specs.values()))
        self.database = first.database
        self.ray = first.settings.ray if first.calls_model else None
        self._capacity = session.models.solver.capacity if first.calls_model else 1
        self._questions = in_asking_order(self.specs)
        self._pins: dict[str, dict[str, Pin]] = {}
        self._vettings: dict[str, Vettings] = {}
        if first.calls_model:
            self._widen_searches(session.models.solver.spare_slots)
        if any(spec.early_stop for spec in self.specs.values()):
            session.entrance = AdaptiveLimiter(self._capacity)

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            folder = resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-"))
            self._cache = CacheSnapshot(Path(folder))
            self._read_store()
            self.writer = Writer(self.database, self.session.stop)
            self.session.save_attempt = self.writer.add_attempt
            self._resources = resources.pop_all()
        return self

    def __exit__(self, kind: object, cause: BaseException | None, traceback: object) -> None:
        with self._resources:
            if cause is None:
                self._land_all()
            else:
                self.session.stop(cause)
                with suppress(PpcvError):
                    self._land_all(STOPPED_WAIT_SECONDS)

    def shards(self) -> Iterator[Shard]:
        """The shards still to do, less the questions of runs that have ended by their turn."""
        start = 0
        for number, size in self._questions["shard"].rle().struct.unnest()["value", "len"].rows():
            if self.session.budget.is_spent:
                return
            questions, start = self._questions.slice(start, size).drop("shard"), start + size
            if ended := self.errors.keys() | self.session.settled_runs:
                questions = questions.filter(~pl.col("run_id").is_in(list(ended)))
            if questions.height:
                plans = {run_id: self.plans[run_id] for run_id in questions["run_id"]}
                traces, cache = self._traces(questions), self._cache.take(number)
                yield Shard(self.session, number, plans, traces, questions, cache)

    def share_among_workers(self, cores: int | None) -> int:
        """Divide each server's slots among Ray workers, and return how many workers there are."""
        servers = len(next(iter(self.plans.values())).settings.server)
        slots, shards = max(1, self._capacity // servers), self._questions["shard"].n_unique()
        workers = max(1, min(self.window.shards, cores or slots, slots, shards))
        self.window = replace(self.window, shards=workers)
        for run_id, plan in self.plans.items():
            settings = plan.settings.model_copy(update={"concurrency": slots // workers})
            self.plans[run_id] = replace(plan, settings=settings)
        return workers

    def save_worker_calls(self, shard: Shard) -> None:
        """Store the calls that a Ray worker made for a shard."""
        while shard.unsaved:
            self.writer.add_attempt(shard.unsaved.pop())

    def land(self, shard: Shard) -> None:
        """Store a shard that has passed every stage, and show its results to any early stop."""
        self._check_early_stops(shard.rows["questions"], shard.rows["verdicts"])
        if PARAPHRASE in shard.plan.stages:
            settings = shard.plan.settings
            pinned = [(pin, each) for each in shard.traces if (pin := self.specs[each.run_id].pin)]
            shard.rows["pins"] = pin_rows(pinned, settings)
            shard.rows["vettings"] = vetting_rows(shard.traces, settings.judge)
        self.writer.add_results(shard.rows)
        self.session.progress.note_landed(shard.traces, shard.plan.stages, is_remote=bool(self.ray))
        shard.release()

    def _check_early_stops(self, questions: pl.DataFrame, verdicts: pl.DataFrame) -> None:
        """Give these results to the runs' early stops, and note the runs that should stop."""
        for stop in {spec.early_stop for spec in self.specs.values() if spec.early_stop}:
            own = {run_id: spec for run_id, spec in self.specs.items() if spec.early_stop is stop}
            if self.session.settled_runs.isdisjoint(own):
                results = question_results(own, questions, verdicts)
                if results and stop.is_settled(results):
                    self.session.settled_runs.update(own)

    def _widen_searches(self, spare_slots: int) -> None:
        """Let searches use idle slots: throughout a short job, or at the end of a long one."""
        total, count = self._questions.height, spare_slots * _LAST_QUESTIONS_PER_SPARE_SLOT
        last = self._questions.tail(count if count * _LEAST_LENGTH_OVER_END <= total else 0)
        last_ids = last.select(_QUESTION).rows_by_key("run_id")
        for run_id, plan in self.plans.items():
            settings = plan.settings
            # A rollout that proves needless is paid for, so none is risked where tokens count.
            limits = (settings.run_budget, settings.question_budget)
            if not any((*limits, settings.prompt_price, settings.generated_price)):
                self.plans[run_id] = replace(
                    plan,
                    search_width=math.ceil(spare_slots / total),
                    last_questions=frozenset(name for (name,) in last_ids.get(run_id, ())),
                )

    def _read_store(self) -> None:
        """Find the questions still to do, and copy out all that they may reuse."""
        with self.database.read():
            recorded = [run_id for run_id, spec in self.specs.items() if not spec.only_stage]
            finished, verdicts = read_finished(self.database, recorded)
            to_do = self._questions.join(finished, _QUESTION, "anti", maintain_order="left")
            self.window = window_for(self.specs, self._capacity, to_do.height)
            numbered = with_shard_numbers(to_do, self.window.shard_size, self._capacity)
            self._questions = numbered.sort("shard", maintain_order=True)
            for run_id, spec in self.specs.items():
                if PARAPHRASE in spec.stages:
                    self._read_paraphrases(run_id, spec)
            policies = [_cache_policy(self.plans[run_id], s) for run_id, s in self.specs.items()]
            wanted = self._questions.select("shard", "run_id", "question_key")
            self._cache.fill(self.database, policies, wanted)
        self._check_early_stops(finished, verdicts)
        for run_id, count in to_do["run_id"].value_counts().rows():
            self.session.progress.expect(self.plans[run_id].stages, count)

    def _read_paraphrases(self, run_id: str, spec: RunSpec) -> None:
        """Read the paraphrases that a run takes over, and their stored checks."""
        keys = spec.questions["question_key"].to_list()
        self._vettings[run_id] = read_vettings(self.database, spec.settings.judge, keys)
        if spec.pin:
            self._pins[run_id] = read_pins(self.database, spec.pin, spec.suite_entry)
        elif spec.parent and spec.rerun_stage != PARAPHRASE:
            self._pins[run_id] = read_inherited_pins(self.database, spec.parent.run_id)
            self._vettings[run_id] |= read_inherited_vettings(self.database, spec.parent.run_id)

    def _traces(self, questions: pl.DataFrame) -> list[Trace]:
        """The traces with which these questions start: new ones, or those of a rerun's parent."""
        spec = self.specs[questions["run_id"][0]]
        if spec.parent and not spec.calls_model:
            return read_traces(self.database, spec.parent.run_id, questions)
        return [
            replace(
                trace,
                pin=self._pins.get(trace.run_id, {}).get(trace.question.key),
                vettings=self._vettings.get(trace.run_id, {}).get(trace.question.key, {}),
            )
            for trace in new_traces(questions)
        ]

    def _land_all(self, timeout: float | None = None) -> None:
        """Stop the writer, and move all that it saved into the database."""
        self.writer.close()
        land_batches(self.database, timeout=timeout)


@contextmanager
def open_job(specs: Mapping[str, RunSpec], models: Models) -> Iterator[Job]:
    """A job that records no run, and only fills the cache.

    Each spec has an `only_stage`, and its calls are stored under its key in `specs`, as the run id.
    """
    opened = {run_id: spec.opened_on(models) for run_id, spec in specs.items()}
    first = next(iter(opened.values()))
    first.database.create()
    land_batches(first.database)
    with first.database.write() as connection:
        model_ids = issue_model_ids(connection, models, opened.values())
    runs = {run_id: (opened[run_id], ids) for run_id, ids in zip(opened, model_ids, strict=True)}
    with (
        Progress() as progress,
        closing(Session(models, progress, run_budget=first.settings.run_budget)) as session,
        Job(session, runs) as job,
    ):
        yield job


def issue_model_ids(
    connection: DuckDBPyConnection, models: Models, specs: Iterable[RunSpec]
) -> list[dict[Role, str]]:
    """For each run, the id of the model in each role. Each model is looked up once."""
    issued: dict[int, str] = {}

    def model_id(spec: RunSpec, role: Role) -> str:
        model = models.for_role(role, spec.settings)
        if spec.parent and spec.calls_model and model is models.solver:
            if not is_model(connection, spec.parent.model_id, model.identity):
                raise other_model_error(spec.parent)
            return spec.parent.model_id
        if id(model) not in issued:
            issued[id(model)] = issue_model_id(connection, model.identity)
        return issued[id(model)]

    return [{role: model_id(spec, role) for role in spec.roles} for spec in specs]


def _plan(run_id: str, spec: RunSpec, model_ids: Mapping[Role, str], models: Models) -> Plan:
    identities = {role: models.for_role(role, spec.settings).identity for role in spec.roles}
    return Plan(run_id, spec.settings, spec.methods, spec.stages, model_ids, identities, spec.rule)


def _cache_policy(plan: Plan, spec: RunSpec) -> CachePolicy:
    return CachePolicy(
        plan.run_id,
        list(plan.model_ids.values()),
        plan.settings.fresh,
        spec.parent.run_id if spec.parent else None,
        spec.rerun_stage.name if spec.rerun_stage else None,
    )
