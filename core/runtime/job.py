"""A run from its start to its end: everything around the stages."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ppcv.core.answers import Grader
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.stages import PARAPHRASE
from ppcv.core.paraphrases.judge import load_judge
from ppcv.core.paraphrases.similarity import load_embedder
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.orders import Order
from ppcv.core.runtime.records import start_record
from ppcv.core.runtime.reruns import other_model_error
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Plan, Shard
from ppcv.core.runtime.sharding import Shards
from ppcv.core.store.models import issue_model_id, record_serving
from ppcv.core.store.pending import land_batches
from ppcv.core.store.pins import pin_rows
from ppcv.core.store.results import Run
from ppcv.core.store.runs import register_extra_columns
from ppcv.core.store.vettings import vetting_rows
from ppcv.core.store.writer import Writer

log = logging.getLogger(__name__)

_HURRIED_SECONDS = 3
_RESUME = "Run the same command again to do only what is missing."


class Job:
    def __init__(self, order: Order, resources: ExitStack) -> None:
        self.order, self.database, settings = order, order.database, order.settings
        grader = Grader(settings.extractor)
        models = Models()
        resources.callback(models.close)
        if order.calls_model:
            settings = models.open(settings)
            self.order = order = replace(order, settings=settings)
        if PARAPHRASE in order.stages:
            load_embedder(settings.embedding_model)
            load_judge(settings.judge)
        self.database.create()
        land_batches(self.database)
        model, model_id, paraphraser_id = self._identify(models)
        register_extra_columns(self.database, order.questions)
        self._record = start_record(self.database, order, model, model_id, grader.version)
        resources.callback(self._record.release)
        self.run_id = self._record.run_id

        opened = (models.solver, models.paraphraser) if order.calls_model else ()
        identities = tuple(each.identity for each in opened)
        record_serving(self.database, self.run_id, next(iter(identities), None))
        plan = Plan(self.run_id, settings, model_id, paraphraser_id, identities, order.rule)
        self.session = Session(plan, models, grader)
        resources.callback(self.session.close)
        finished = self._record.finished_questions()["question_id"]
        to_do = order.questions.filter(~pl.col("question_id").is_in(finished.implode()))
        if self._record.is_resumed:
            log.info("Resuming run %s: %d questions to go.", self.run_id, to_do.height)
        self.shards = Shards(order, plan, to_do, models.solver.capacity if order.calls_model else 1)
        if order.calls_model:
            folder = resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-"))
            self.shards.read_store(self.database, Path(folder))
        self._landed = 0
        self._writer = Writer(self.database, self.session.stop)
        self.session.save_attempt = self._writer.add_attempt
        self.status: str | None = None
        self.message: str | None = None
        self.session.progress.start(order.stages, to_do.height)

    @property
    def run(self) -> Run:
        """Once it has finished."""
        assert self.status is not None
        return Run(self.run_id, self.status, self.message, self.database.path)

    def land(self, shard: Shard) -> None:
        """Store a shard that has passed every stage."""
        self.keep_calls(shard)
        if self.order.pin:
            shard.rows["pins"] = pin_rows(self.order.pin, shard.traces, self.order.settings)
        shard.rows["vettings"] = vetting_rows(shard.traces, self.order.settings.judge)
        self._writer.add_results(shard.rows)
        if self.order.settings.ray:
            for trace in shard.traces:
                self.session.progress.note_done_elsewhere(trace)
        self._landed += len(shard.traces)
        self.session.progress.reach(self._landed)
        shard.release()

    def keep_calls(self, shard: Shard) -> None:
        """Store the calls that a worker made for a shard, finished or not."""
        for attempt in shard.unsaved:
            self._writer.add_attempt(attempt)

    def finish(self) -> None:
        self.session.progress.stop()
        self._writer.close()
        land_batches(self.database)
        is_served = self.order.calls_model and self.order.settings.server
        if is_served and self.session.models.has_solver_changed():
            self._record.disown_attempts()
            raise PpcvError(
                "The server's model changed during the run, so its results mix two models and "
                "were kept out of the cache. Run the command again."
            )
        finished, total = self._record.finished_questions(), self.order.questions.height
        shortfalls = []
        if failed := finished["error"].count():
            shortfalls.append(f"{failed} of {total} questions failed.")
        if missing := total - finished.height:
            cause = "budget ended" if self.session.budget.is_spent else "results were set aside"
            shortfalls.append(f"The run's {cause} with {missing} questions unfinished.")
        self.status = "partial" if shortfalls else "complete"
        self.message = " ".join([*shortfalls, _RESUME]) if shortfalls else None
        self._record.end(self.status, self.message)

    def abort(self, cause: BaseException) -> None:
        """Keep what can be kept, without waiting: what stays pending lands with the next run."""
        self.session.stop(cause)
        self.session.progress.stop()
        status = "failed" if isinstance(cause, Exception) else "interrupted"
        with suppress(PpcvError):
            self._writer.close()
            land_batches(self.database, timeout=_HURRIED_SECONDS)
            message = str(cause) if status == "failed" else _RESUME
            self._record.end(status, message, timeout=_HURRIED_SECONDS)

    def _identify(self, models: Models) -> tuple[str, str, str]:
        """The model's name and id, and the id of the model that writes paraphrases."""
        parent = self.order.parent
        if parent and not self.order.calls_model:
            return parent["model"], parent["model_id"], parent["model_id"]
        with self.database.write() as connection:
            model_id = issue_model_id(connection, models.solver.identity)
            if parent and parent["model_id"] != model_id:
                raise other_model_error(parent)
            paraphraser_id = issue_model_id(connection, models.paraphraser.identity)
        return models.solver.identity.info.name, model_id, paraphraser_id


@contextmanager
def open_job(order: Order) -> Iterator[Job]:
    """A started job, whose run is recorded as failed or interrupted unless it was finished."""
    with ExitStack() as resources:
        job = Job(order, resources)
        try:
            yield job
        except BaseException as cause:
            if job.status is None:
                job.abort(cause)
            raise
