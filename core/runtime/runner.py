"""The one runner: an order's models, its shards with their cache, and the writer of its calls."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl

from ppcv.core.engines.identity import Identity
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.method import Method, stages_of
from ppcv.core.model.stages import DECIDE, GRADE, PARAPHRASE, Stage
from ppcv.core.paraphrases.judge import load_judge
from ppcv.core.paraphrases.similarity import load_embedder
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session, grader_for
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.sharding import Shards
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.scoring import check_judged
from ppcv.core.store.models import issue_model_id
from ppcv.core.store.pending import land_batches
from ppcv.core.store.writer import Writer

# How long a stopped run waits for the database. What stays pending lands with the next run.
HURRIED_SECONDS = 3


class Runner:
    """A context manager. By itself it fills the cache; a Job also records a run."""

    def __init__(
        self,
        spec: RunSpec,
        methods: Sequence[Method],
        *,
        stages: Sequence[Stage] = (),
        offered: Sequence[Method] = (),
    ) -> None:
        """`stages` are those to take, if not the methods' own. A refusal suggests `offered`."""
        self.spec, self.database = spec, spec.database
        self.methods, self._offered = tuple(methods), offered
        # A rerun passes through every stage: the earlier ones find their calls in the cache.
        self.stages = list(stages or (stages_of(methods) if spec.calls_model else [DECIDE]))
        if spec.calls_grader and not stages:
            check_judged(spec.settings, methods)
            self.stages.insert(-1, GRADE)

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            self._open(resources)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, kind: object, cause: BaseException | None, traceback: object) -> None:
        with self._resources:
            if cause is None:
                self._end()
            else:
                self.session.stop(cause)
                with suppress(PpcvError):
                    self._abort(cause)

    def keep_calls(self, shard: Shard) -> None:
        """Store the calls that a worker made for a shard."""
        while shard.unsaved:
            self.writer.add_attempt(shard.unsaved.pop())

    def _open(self, resources: ExitStack) -> None:
        spec, settings = self.spec, self.spec.settings
        self.grader = grader_for(settings)
        self.models = models = resources.enter_context(closing(Models()))
        self._folder = Path(resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-")))
        identities: tuple[Identity, ...] = ()
        if spec.calls_model:
            settings = models.open(settings, self.methods, self._offered)
            self.spec = spec = replace(spec, settings=settings)
            identities = (models.solver.identity, models.paraphraser.identity)
        if GRADE in self.stages:
            models.open_grader(settings)
        if PARAPHRASE in self.stages:
            load_embedder(settings.embedding_model)
            load_judge(settings.judge)
        with self._open_database():
            model_ids = [self._model_id(identity) for identity in identities]
            is_graded = GRADE in self.stages
            self._grader_id = self._model_id(models.grader.identity) if is_graded else None
            run_id, model_ids, to_do = self._begin(model_ids, resources)
        plan = Plan(run_id, settings, self.methods, model_ids[0], model_ids[1], identities)
        plan = replace(plan, rule=spec.rule, grader_id=self._grader_id)
        # A rollout that proves needless is paid for, so none is risked where tokens are counted.
        limits = (settings.run_budget, settings.question_budget)
        if identities and not any((*limits, settings.prompt_price, settings.generated_price)):
            plan = plan.widened(spec.questions["question_id"].to_list(), models.solver.spare_slots)
        self.session = resources.enter_context(closing(Session(plan, models, self.grader)))
        self.shards = Shards(spec, self.session, to_do)
        if spec.calls_model or spec.calls_grader:
            with self.database.read():
                self.shards.read_store(self.database, self._folder)
        self.writer = Writer(self.database, self.session.stop)
        self.session.save_attempt = self.writer.add_attempt
        self.session.progress.start(self.stages, to_do.height)

    def _open_database(self) -> AbstractContextManager[object]:
        self.database.create()
        land_batches(self.database)
        return self.database.write()

    def _model_id(self, identity: Identity) -> str:
        with self.database.write() as connection:
            return issue_model_id(connection, identity)

    def _begin(
        self, model_ids: list[str], resources: ExitStack
    ) -> tuple[str, list[str], pl.DataFrame]:
        """The id under which calls are stored, the models' ids, and the questions to do."""
        return self.stages[0].name, model_ids, self.spec.questions

    def _end(self, timeout: float | None = None) -> None:
        self.session.progress.stop()
        self.writer.close()
        land_batches(self.database, timeout=timeout)

    def _abort(self, cause: BaseException) -> None:
        Runner._end(self, HURRIED_SECONDS)
