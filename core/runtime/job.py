"""A recorded run: resumed if it can be, its shards stored, and its end noted however it comes."""

import json
import logging
from contextlib import ExitStack, suppress

import polars as pl

from ppcv.core.engines.servers import ModelChangedError
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.keys import content_key
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.owners import Scope
from ppcv.core.model.stages import BASELINES, GRADE, STAGES
from ppcv.core.runtime.reruns import other_model_error
from ppcv.core.runtime.runner import HURRIED_SECONDS, Runner
from ppcv.core.runtime.shard import Shard
from ppcv.core.store.methods import method_rows
from ppcv.core.store.models import record_serving
from ppcv.core.store.pins import pin_rows
from ppcv.core.store.results import Run
from ppcv.core.store.rules import RULE_VERSION
from ppcv.core.store.runs import RunRecord, register_extra_columns
from ppcv.core.store.schema import RELEASE
from ppcv.core.store.vettings import vetting_rows

log = logging.getLogger(__name__)

_RESUME = "Run the same command again to do only what is missing."


class Job(Runner):
    # Once it has ended.
    run: Run

    def land(self, shard: Shard) -> None:
        """Store a shard that has passed every stage."""
        settings = self.spec.settings
        if self.spec.pin:
            shard.rows["pins"] = pin_rows(self.spec.pin, shard.traces, settings)
        shard.rows["vettings"] = vetting_rows(shard.traces, settings.judge)
        self.writer.add_results(shard.rows)
        self.session.progress.note_landed(shard.traces, is_elsewhere=bool(settings.ray))
        shard.release()

    def _begin(
        self, model_ids: list[str], resources: ExitStack
    ) -> tuple[str, list[str], pl.DataFrame]:
        spec, parent = self.spec, self.spec.parent
        if parent and not spec.calls_model:
            identity, model, model_ids = None, parent.model, [parent.model_id] * 2
        else:
            identity = self.models.solver.identity
            model = identity.info.name
        if parent and parent.model_id != model_ids[0]:
            raise other_model_error(parent)
        register_extra_columns(self.database, spec.questions)
        self._record = record = self._start_record(model, model_ids[0])
        resources.callback(record.release)
        record_serving(self.database, record.run_id, identity)
        finished = record.finished_questions()["question_id"]
        to_do = spec.questions.filter(~pl.col("question_id").is_in(finished.implode()))
        if record.is_resumed:
            log.info("Resuming run %s: %d questions to go.", record.run_id, to_do.height)
        return record.run_id, model_ids, to_do

    def _start_record(self, model: str, model_id: str) -> RunRecord:
        spec, settings = self.spec, self.spec.settings
        if spec.rule and spec.rule.name in (*STAGES, *(m.name for m in self._offered)):
            raise InputError(
                f"A rule goes by its file's name, and {spec.rule.name} is taken. "
                f"Rename {spec.rule.path}."
            )
        # Deciding again keeps the parent's judgements.
        judge = self._grader_id or (spec.parent and spec.parent.grader_version.partition("/")[2])
        described = {
            "parent_run_id": spec.parent.run_id if spec.parent else None,
            "rerun_stage": spec.rerun_stage.name if spec.rerun_stage else None,
            "tag": settings.tag,
            "suite": spec.suite,
            "suite_entry": spec.suite_entry,
            "model": model,
            "model_id": model_id,
            "question_count": spec.questions.height,
            "rule_version": RULE_VERSION,
            "grader_version": f"{self.grader.version}/{judge}" if judge else self.grader.version,
            "rule": spec.rule and spec.rule.query,
            "meta": json.dumps((spec.parent.meta if spec.parent else {}) | settings.meta),
        }
        # The model is known by its id, whatever it was called.
        deciding = {
            name: value
            for name, value in settings.model_dump(mode="json", exclude={"model"}).items()
            if Settings.owner_of(name) not in (Scope.CONNECTION, Scope.INVOCATION)
        }
        questions = spec.questions.write_ndjson()
        own_calls = [method.name for method in self.methods if method.generate]
        idle = (BASELINES,) if judge else (BASELINES, GRADE)
        description = described | {
            "fingerprint": content_key(described, deciding, settings.fresh, questions),
            "dataset": spec.dataset,
            "dataset_revision": spec.dataset_revision,
            "settings": settings.model_dump_json(),
            "cost_stages": [name for name, stage in STAGES.items() if stage not in idle]
            + own_calls,
            "release": RELEASE,
            "is_mixed": bool(spec.parent and spec.parent.is_mixed and not spec.calls_model),
        }
        methods = method_rows(self.methods, settings.method, spec.rule.name if spec.rule else None)
        return RunRecord(self.database, description, methods)

    def _end(self, timeout: float | None = None) -> None:
        try:
            super()._end()
            shortfalls = self._shortfalls()
        except BaseException as cause:
            self._note_stop(cause)
            raise
        status = "partial" if shortfalls else "complete"
        message = " ".join([*shortfalls, _RESUME]) if shortfalls else None
        self._record.end(status, message)
        self.run = Run(self._record.run_id, status, message, self.database.path)

    def _shortfalls(self) -> list[str]:
        is_served = self.spec.calls_model and self.spec.settings.server
        if is_served and self.models.has_solver_changed():
            self._record.disown_attempts()
            raise PpcvError(
                "The server's model changed during the run, so its results mix two models and "
                "were kept out of the cache. Run the command again."
            )
        finished, total = self._record.finished_questions(), self.spec.questions.height
        shortfalls = []
        if failed := finished["error"].count():
            shortfalls.append(f"{failed} of {total} questions failed.")
        if missing := total - finished.height:
            cause = "budget ended" if self.session.budget.is_spent else "results were set aside"
            shortfalls.append(f"The run's {cause} with {missing} questions unfinished.")
        return shortfalls

    def _abort(self, cause: BaseException) -> None:
        super()._abort(cause)
        if isinstance(cause, ModelChangedError):
            self._record.disown_attempts()
        self._note_stop(cause)

    def _note_stop(self, cause: BaseException) -> None:
        ending = (
            ("failed", str(cause)) if isinstance(cause, Exception) else ("interrupted", _RESUME)
        )
        with suppress(PpcvError):
            self._record.end(*ending, timeout=HURRIED_SECONDS)
