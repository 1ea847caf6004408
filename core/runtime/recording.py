"""A job's runs as records: started or resumed together, and ended however the job ends."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress

from duckdb import DuckDBPyConnection

from ppcv.core.engines.servers import ModelChangedError
from ppcv.core.model.errors import InputError, OutageError, PpcvError
from ppcv.core.model.keys import content_key
from ppcv.core.model.method import Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.owners import Scope
from ppcv.core.model.stages import BASELINES, GRADE, STAGES
from ppcv.core.runtime.job import STOPPED_WAIT_SECONDS, Job, issue_model_ids
from ppcv.core.runtime.judging import check_grader
from ppcv.core.runtime.models import Models, Role
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.recheck import retire_if_replaced
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store.methods import method_rows
from ppcv.core.store.models import Serving, compare_serving
from ppcv.core.store.pending import land_batches
from ppcv.core.store.results import Run
from ppcv.core.store.rules import RULE_VERSION
from ppcv.core.store.run_records import Ending, NewRun, RunRecords
from ppcv.core.store.runs import read_errors, register_extra_columns

Outcome = Run | Exception

log = logging.getLogger(__name__)

_RESUME = "Run the same command again to do only what is missing."
_MIXED = (
    "The server's model changed during the run, so its results mix two models and were kept out "
    "of the cache. Run the command again."
)


def record_runs(
    specs: Sequence[RunSpec],
    models: Models,
    progress: Progress,
    work: Callable[[Job], None],
    offered: Sequence[Method] = (),
) -> list[Outcome]:
    """Do these runs as one job, and return each one's stored run or the error that ended it.

    `work` takes the job's shards through the stages. A refused method's error suggests `offered`.
    """
    first = specs[0]
    with (
        closing(Session(models, progress, run_budget=first.settings.run_budget)) as session,
        closing(RunRecords(first.database)) as records,
    ):
        controls: dict[str, Future[None]] = {}
        opened = [_open(spec, session, offered, controls) for spec in specs]
        ready = [each for each in opened if isinstance(each, RunSpec)]
        done = iter(_Recorder(session, records).execute(ready, work) if ready else ())
        return [each if isinstance(each, Exception) else next(done) for each in opened]


def _open(
    spec: RunSpec, session: Session, offered: Sequence[Method], controls: dict[str, Future[None]]
) -> RunSpec | PpcvError:
    """The spec with its models and grader ready, or the reason why it cannot be run.

    `controls` keeps the check of each grader model and rubric, so that it is made once.
    """
    try:
        if spec.rule and spec.rule.name in (*STAGES, *(method.name for method in offered)):
            raise InputError(
                f"A method or stage is already named {spec.rule.name}, as this rule would be. "
                f"Rename {spec.rule.path}."
            )
        session.grader_for(spec.settings)
        spec, models = spec.opened_on(session.models, offered), session.models
        if GRADE in spec.stages and (grader := spec.settings.grader):
            if (key := grader.model_dump_json()) not in controls:
                model = models.for_role("grader", spec.settings)
                controls[key] = models.submit(check_grader(model, grader))
            controls[key].result()
    except PpcvError as error:
        return error
    return spec


class _Recorder:
    """Takes one job's runs, whose models are open, from their first record to their last."""

    def __init__(self, session: Session, records: RunRecords) -> None:
        self._session, self._models = session, session.models
        self._records, self._database = records, records.database

    def execute(self, specs: Sequence[RunSpec], work: Callable[[Job], None]) -> list[Outcome]:
        """Start or resume these runs, do their work, and end them."""
        self._database.create()
        land_batches(self._database)
        retire_if_replaced(specs, self._session)
        with self._database.write() as connection:
            register_extra_columns(self._database, *(spec.questions for spec in specs))
            serving = self._serving(connection, specs)
            model_ids = issue_model_ids(connection, self._models, specs)
            described = [
                self._describe(*each, serving) for each in zip(specs, model_ids, strict=True)
            ]
            started = self._records.start(connection, described)
        _log_reuse([run.run_id for run in started if run.state == "resumed"], "Resuming")
        _log_reuse([run.run_id for run in started if run.state == "complete"], "Keeping tonight's")
        to_do = {
            run.run_id: (spec, ids)
            for run, spec, ids in zip(started, specs, model_ids, strict=True)
            if run.state != "complete" or spec.early_stop
        }
        endings = self._work(to_do, work) if to_do else {}
        outcomes = [endings.get(run.run_id, Ending("complete")) for run in started]
        return [
            ending.error or Run(run.run_id, ending.status, ending.message, self._database.path)
            for run, ending in zip(started, outcomes, strict=True)
        ]

    def _serving(self, connection: DuckDBPyConnection, specs: Sequence[RunSpec]) -> Serving | None:
        """How the model is served today. None if the runs call no model."""
        if not specs[0].calls_model:
            return None
        reuses_calls = not all(spec.settings.fresh for spec in specs)
        return compare_serving(connection, self._models.solver.identity, warns=reuses_calls)

    def _describe(
        self, spec: RunSpec, model_ids: Mapping[Role, str], serving: Serving | None
    ) -> NewRun:
        """The record of a run that is about to start."""
        settings, parent = spec.settings, spec.parent
        # A run that calls no model takes over its parent's responses, and so its model.
        source = None if spec.calls_model else parent
        if "grader" in model_ids and settings.grader:
            judge = f"{model_ids['grader']}+{settings.grader.digest}"
        else:
            judge = parent.grader_version.partition("/")[2] if parent else ""
        unpaid = (BASELINES,) if judge else (BASELINES, GRADE)
        meta = json.dumps((parent.meta if parent else {}) | settings.meta, sort_keys=True)
        model_id = source.model_id if source else model_ids["solver"]
        grader_version = "/".join(filter(None, (self._session.grader_for(settings).version, judge)))
        return NewRun(
            parent_run_id=parent.run_id if parent else None,
            rerun_stage=spec.rerun_stage.name if spec.rerun_stage else None,
            tag=settings.tag,
            meta=meta,
            suite=spec.suite,
            suite_entry=spec.suite_entry,
            model=source.model if source else self._models.solver.identity.info.name,
            model_id=model_id,
            is_mixed=bool(source and source.is_mixed),
            dataset=spec.dataset,
            dataset_revision=spec.dataset_revision,
            question_count=spec.questions.height,
            settings=settings.model_dump_json(),
            rule=spec.rule.query if spec.rule else None,
            rule_version=RULE_VERSION,
            grader_version=grader_version,
            cost_stages=[name for name, stage in STAGES.items() if stage not in unpaid]
            + [method.name for method in spec.methods if method.generate],
            fingerprint=_fingerprint(spec, model_id, grader_version),
            serving=serving,
            methods=method_rows(
                spec.methods, settings.method, spec.rule.name if spec.rule else None
            ),
        )

    def _work(
        self, runs: Mapping[str, tuple[RunSpec, Mapping[Role, str]]], work: Callable[[Job], None]
    ) -> dict[str, Ending]:
        """Do the job, and store how each run ended."""
        errors: dict[str, Exception] = {}
        try:
            with Job(self._session, runs) as job:
                errors = job.errors
                work(job)
            endings = self._endings(job)
        except BaseException as cause:
            is_interrupted = self._models.is_interrupted or not isinstance(cause, Exception)
            endings = {
                run_id: _failed(errors.get(run_id, cause))
                if isinstance(cause, Exception) and not is_interrupted
                else Ending("interrupted", _RESUME)
                for run_id in runs
            }
            with suppress(PpcvError):
                self._records.end(endings, timeout=STOPPED_WAIT_SECONDS)
            if is_interrupted:
                raise
            return endings
        self._records.end(endings)
        return endings

    def _endings(self, job: Job) -> dict[str, Ending]:
        """How each run of a finished job stands, once the model has been checked a last time."""
        errors = read_errors(self._database, list(job.specs))
        first = next(iter(job.specs.values()))
        if first.calls_model and first.settings.server and len(job.errors) < len(job.specs):
            try:
                if self._models.has_solver_changed():
                    return dict.fromkeys(job.specs, _failed(ModelChangedError(_MIXED)))
            except PpcvError as error:
                asked = [each for run_id in job.specs for each in errors[run_id]]
                raise _unchecked_error(error, asked) from error
        return {
            run_id: _failed(job.errors[run_id])
            if run_id in job.errors
            else self._ending(run_id, spec.questions.height, errors[run_id])
            for run_id, spec in job.specs.items()
        }

    def _ending(self, run_id: str, total: int, errors: Sequence[str | None]) -> Ending:
        """How one run ended. `errors` has each finished question's error, or None."""
        shortfalls, missing = _failure_sentences(errors, total), total - len(errors)
        if missing and run_id in self._session.settled_runs:
            stopped = (
                f"It stopped after {len(errors)} of {total} questions, as the verdict was clear."
            )
            if not shortfalls:
                return Ending("sampled", stopped)
            shortfalls.append(stopped)
        elif missing:
            cause = "budget ended" if self._session.budget.is_spent else "results were set aside"
            shortfalls.append(f"The run's {cause} with {missing} questions unfinished.")
        if shortfalls:
            return Ending("partial", " ".join([*shortfalls, _RESUME]))
        return Ending("complete")


def _fingerprint(spec: RunSpec, model_id: str, grader_version: str) -> str:
    """A hash of all that decides a run's results. Starting an equal run resumes this one."""
    # The model is known by its id, whatever it was called.
    deciding = {
        name: value
        for name, value in spec.settings.model_dump(mode="json", exclude={"model"}).items()
        if Settings.owner_of(name) not in (Scope.CONNECTION, Scope.INVOCATION)
    }
    return content_key(
        [spec.parent and spec.parent.run_id, spec.rerun_stage and spec.rerun_stage.name],
        [spec.settings.tag, spec.settings.meta, spec.settings.fresh, spec.suite_entry],
        [model_id, grader_version, RULE_VERSION, spec.rule and spec.rule.query],
        deciding,
        spec.questions.write_ndjson(),
    )


def _failed(error: Exception) -> Ending:
    """The ending of a run that this error stopped."""
    return Ending("failed", str(error), error, is_mixed=isinstance(error, ModelChangedError))


def _failure_sentences(errors: Sequence[str | None], total: int) -> list[str]:
    """How many questions failed and, if several failed alike, the error that they share."""
    counts = Counter(filter(None, errors))
    if not counts:
        return []
    [(commonest, count)] = counts.most_common(1)
    sentences = [f"{counts.total()} of {total} questions failed."]
    if count > max(1, counts.total() / 2):
        sentences.append(f"{'All' if len(counts) == 1 else 'Most'} gave this error: {commonest}")
    return sentences


def _unchecked_error(cause: PpcvError, errors: Sequence[str | None]) -> OutageError:
    """The error of a job whose model did not answer the closing check."""
    failures = _failure_sentences(errors, len(errors))
    if len(failures) > 1:
        return OutageError(" ".join([*failures, _RESUME]))
    return OutageError(
        " ".join([*failures, f"The server stopped answering at the end of the run. {cause}"])
        + " Once it answers, the same command checks that the model is the same, and ends the run."
    )


def _log_reuse(run_ids: Sequence[str], verb: str) -> None:
    """Log what happens to these earlier runs, in one line however many they are."""
    if run_ids:
        runs = f"run {run_ids[0]}" if len(run_ids) == 1 else f"{len(run_ids)} runs"
        log.info("%s %s.", verb, runs)
