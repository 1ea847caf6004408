"""The method, as flows over shards of questions. Their parameters are plain, so they deploy."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import flow

from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import settings_for
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.models import Connections
from ppcv.core.runtime.progress import Progress
from ppcv.core.runtime.recording import Outcome, record_runs
from ppcv.core.runtime.reruns import rerun_spec
from ppcv.core.runtime.scheduling import run_as_jobs
from ppcv.core.runtime.specs import RunSpec, read_question, run_spec
from ppcv.core.store.imports import warn_of_misleading_regrade
from ppcv.core.store.results import Run
from ppcv.core.store.runs import find_run
from ppcv.flows.runtime.parameters import hiding_secrets
from ppcv.flows.runtime.pipeline import run_stages
from ppcv.flows.runtime.prefect_api import reported
from ppcv.flows.runtime.progress import PrefectProgress
from ppcv.tasks import baselines, candidates, decide, grade, paraphrase, probe, rollout, solve
from ppcv.tasks.methods import METHODS, methods_of

# One shard's way through the stages. A run takes those that its methods need.
STAGE_TASKS = (
    paraphrase.task,  # Reword the question.
    solve.task,  # Decode the path.
    probe.task,  # Find the token at which a paraphrase leaves it most firmly.
    candidates.task,  # Start a branch for each likely token there.
    rollout.task,  # Continue the branches under each wording.
    baselines.task,  # Let the other methods answer.
    grade.task,  # Have a model judge the responses, where no rule can.
    decide.task,  # Keep the answer that holds across the wordings.
)


def execute_runs(specs: Sequence[RunSpec], connections: Connections) -> list[Outcome]:
    """Do these runs, as one job for each model. Returns each one's stored run, or its error."""
    prepared = [_with_methods(spec) for spec in specs]
    with Progress() as progress:
        in_prefect = PrefectProgress(progress)

        def work(job: Job) -> None:
            for shard in run_stages(STAGE_TASKS, job, in_prefect.update_if_due):
                job.land(shard)

        def execute_job(own: list[RunSpec]) -> list[Outcome]:
            models = connections.of(own[0].settings)
            return record_runs(own, models, progress, work, list(METHODS.values()))

        ready = [each for each in prepared if isinstance(each, RunSpec)]
        done = iter(run_as_jobs(ready, connections, execute_job))
        in_prefect.finish()
    return [each if isinstance(each, Exception) else next(done) for each in prepared]


def execute_run(spec: RunSpec) -> Run:
    """Do one run, and raise the error that ends it, if one does."""
    with Connections() as connections:
        [run] = execute_runs([spec], connections)
    if isinstance(run, Exception):
        raise run
    if spec.parent:
        warn_of_misleading_regrade(spec.database, find_run(spec.database, run.run_id))
    return run


def _with_methods(spec: RunSpec) -> RunSpec | InputError:
    """The spec with the methods that its settings name, or the error if they are wrong."""
    try:
        return replace(spec, methods=tuple(methods_of(spec.settings)))
    except InputError as error:
        return error


@hiding_secrets
@flow(name="ppcv-evaluate", flow_run_name="{dataset}")
def evaluate_flow(
    dataset: str | Path, settings: dict[str, Any] | None = None, config: str | Path | None = None
) -> Run:
    """Evaluate a file, a benchmark or "demo". `settings` are named as in ppcv.toml."""
    return reported(execute_run(run_spec(dataset, settings_for(dataset, config, settings or {}))))


@hiding_secrets
@flow(name="ppcv-ask")
def ask_flow(
    question: str,
    choices: list[str] | None = None,
    gold: str | None = None,
    settings: dict[str, Any] | None = None,
    config: str | Path | None = None,
) -> Run:
    """Evaluate one question."""
    given = settings_for("ask", config, settings or {})
    return reported(
        execute_run(run_spec(read_question(question, choices or (), gold, given), given))
    )


@hiding_secrets
@flow(name="ppcv-rerun", flow_run_name="{run}")
def rerun_flow(
    run: str,
    stage: str | None = None,
    settings: dict[str, Any] | None = None,
    config: str | Path | None = None,
) -> Run:
    """Compute a stage of a stored run again, and later stages where their inputs changed."""
    return reported(execute_run(rerun_spec(run, stage, config, settings or {})))
