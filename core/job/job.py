"""A run from its start to its end: everything around the stages."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ppcv.core.answers import Grader
from ppcv.core.common.errors import PpcvError
from ppcv.core.common.keys import content_key
from ppcv.core.execution.models import Models
from ppcv.core.execution.progress import Progress
from ppcv.core.execution.session import Session
from ppcv.core.job.intake import Order
from ppcv.core.job.reruns import other_model_error
from ppcv.core.job.shard import Plan, Shard
from ppcv.core.job.sharding import Shards
from ppcv.core.method.paraphrases.similarity import load_embedder
from ppcv.core.settings import Settings
from ppcv.core.store import Database
from ppcv.core.store.attempts import attempt_frames
from ppcv.core.store.models import issue_model_id
from ppcv.core.store.pending import land_batches
from ppcv.core.store.rules import RULE_VERSION
from ppcv.core.store.runs import RunRecord, register_extra_columns
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.tables import Row, frame_of
from ppcv.core.store.writer import Writer

log = logging.getLogger(__name__)

# These cannot change a result, so a run may be resumed with other values of them.
_TRANSPORT = {
    *("db", "server", "model", "api_key_env", "concurrency", "run_budget", "ray", "device"),
    *("request_timeout", "outage_timeout", "lock_timeout", "canary_tolerance"),
}
_HURRIED_SECONDS = 3
_RESUME = "Run the same command again to do only what is missing."


class Job:
    def __init__(self, order: Order, progress: Progress, resources: ExitStack) -> None:
        self.order = order
        settings = order.settings
        self.database = Database(settings.db, lock_timeout=settings.lock_timeout)
        grader = Grader(settings.extractor)
        models = Models()
        resources.callback(models.close)
        self._calls_a_model = order.rerun_stage != "decide"
        if self._calls_a_model:
            models.open(settings)
            if settings.method == "ppcv":
                load_embedder(settings.embedding_model)
        self.database.create()
        land_batches(self.database)
        model, model_id, paraphraser_id = self._identify(models)
        register_extra_columns(self.database, order.questions)
        self._record = RunRecord(self.database, _describe(order, model, model_id, grader))
        resources.callback(self._record.release)
        self.run_id = self._record.run_id

        opened = (models.solver, models.paraphraser) if self._calls_a_model else ()
        identities = tuple(each.identity for each in opened)
        plan = Plan(self.run_id, settings, model_id, paraphraser_id, identities)
        self.session = Session(plan, models, grader, progress)
        resources.callback(self.session.close)
        is_finished = pl.col("question_id").is_in(self._record.finished_question_ids().implode())
        to_do = order.questions.filter(~is_finished)
        if self._record.is_resumed:
            log.info("Resuming run %s: %d questions to go.", self.run_id, to_do.height)
        self.shards = Shards(
            order, plan, to_do, models.solver.capacity if self._calls_a_model else 1
        )
        folder = resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-"))
        self.shards.read_store(self.database, Path(folder))
        self._landed, self._failed, self._to_do = 0, 0, to_do.height
        self._writer = Writer(self.database, self.session.stop)
        self.session.save_attempt = self._writer.add_attempt
        self.status: str | None = None
        self.message: str | None = None
        progress.start(stages_of(settings) if self._calls_a_model else ["decide"], to_do.height)

    def land(self, shard: Shard) -> None:
        """Store a shard that has passed every stage."""
        questions = shard.frames["questions"]
        pins = frame_of("pins", self._new_pins(shard))
        self._writer.add_results({**attempt_frames(shard.unsaved), **shard.frames, "pins": pins})
        self._landed += questions.height
        self._failed += questions["error"].count()
        self.session.progress.reach(self._landed)
        shard.release()

    def keep_calls(self, shard: Shard) -> None:
        """Store the calls that a worker made for a shard that will not be finished."""
        for attempt in shard.unsaved:
            self._writer.add_attempt(attempt)

    def finish(self) -> None:
        self.session.progress.stop()
        self._writer.close()
        land_batches(self.database)
        is_served = self._calls_a_model and self.order.settings.server
        if is_served and self.session.models.has_solver_changed():
            self._record.disown_attempts()
            raise PpcvError(
                "The server's model changed during the run, so its results mix two models and "
                "were kept out of the cache. Run the command again."
            )
        shortfalls = []
        if self._failed:
            shortfalls.append(f"{self._failed} of {self.order.questions.height} questions failed.")
        if unreached := self._to_do - self._landed:
            shortfalls.append(f"The run's budget ended with {unreached} questions unfinished.")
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
        if parent and not self._calls_a_model:
            return parent["model"], parent["model_id"], parent["model_id"]
        with self.database.write() as connection:
            model_id = issue_model_id(connection, models.solver.identity)
            if parent and parent["model_id"] != model_id:
                raise other_model_error(parent)
            paraphraser_id = issue_model_id(connection, models.paraphraser.identity)
        return models.solver.identity.info.name, model_id, paraphraser_id

    def _new_pins(self, shard: Shard) -> Iterator[Row]:
        if not self.order.pin or self.order.settings.method == "cot":
            return
        paraphrases = shard.rows_by_question("paraphrases")
        for question in shard.frames["questions"].iter_rows(named=True):
            rows, key = paraphrases[question["question_id"]], question["question_key"]
            if any(row["source"] == "model" for row in rows) and (
                question["error_stage"] != "paraphrase"
            ):
                wanted = self.order.settings.paraphrases_wanted(
                    is_multiple_choice=bool(question["choices"])
                )
                texts = [row["text"] for row in rows if row["rejection"] is None]
                yield {
                    "pin": self.order.pin,
                    "question_key": key,
                    "requested": wanted,
                    "texts": texts,
                }


@contextmanager
def open_job(order: Order, progress: Progress) -> Iterator[Job]:
    """A started job, whose run is recorded as failed or interrupted unless it was finished."""
    with ExitStack() as resources:
        job = Job(order, progress, resources)
        try:
            yield job
        except BaseException as cause:
            if job.status is None:
                job.abort(cause)
            raise


def stages_of(settings: Settings) -> list[str]:
    """The steps that a run with these settings takes, in order."""
    if settings.method == "cot":
        stages = ["solve"]
    else:
        stages = ["paraphrase", "solve", "probe", "candidates", "rollout"]
    return [*stages, *(["baselines"] if settings.baseline else []), "decide"]


def _describe(order: Order, model: str, model_id: str, grader: Grader) -> Row:
    settings = order.settings.model_dump(mode="json")
    description = {
        "parent_run_id": order.parent["run_id"] if order.parent else None,
        "rerun_stage": order.rerun_stage,
        "tag": order.settings.tag,
        "suite": order.suite,
        "suite_entry": order.suite_entry,
        "model": model,
        "model_id": model_id,
        "question_count": order.questions.height,
        "rule_version": RULE_VERSION,
        "grader_version": grader.version,
    }
    deciding = {name: value for name, value in settings.items() if name not in _TRANSPORT}
    return description | {
        "fingerprint": content_key(description, deciding, order.questions.write_ndjson()),
        "dataset": order.dataset,
        "dataset_revision": order.dataset_revision,
        "settings": json.dumps(settings),
        "release": RELEASE,
    }
