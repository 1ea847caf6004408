"""The method, as flows over shards of questions. Their parameters are plain, so they deploy."""

from pathlib import Path
from typing import Any

from prefect import flow

from ppcv.core.model.settings import settings_for
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.reruns import rerun_spec
from ppcv.core.runtime.specs import RunSpec, read_question, run_spec
from ppcv.core.store.imports import warn_of_misleading_regrade
from ppcv.core.store.results import Run
from ppcv.core.store.runs import find_run
from ppcv.flows.runtime.parameters import hiding_secrets
from ppcv.flows.runtime.pipeline import run_stages
from ppcv.flows.runtime.prefect_api import reported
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


def execute_run(spec: RunSpec) -> Run:
    with Job(spec, methods_of(spec.settings), offered=list(METHODS.values())) as job:
        for shard in run_stages(STAGE_TASKS, job):
            job.land(shard)
    if spec.parent:
        warn_of_misleading_regrade(spec.database, find_run(spec.database, job.run.run_id))
    return job.run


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
