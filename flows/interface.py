"""Starting the flows from a program. Settings are checked first, since Prefect stores them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from prefect import flow

from ppcv.core.datasets import Source
from ppcv.core.model.settings import settings_for
from ppcv.core.model.stages import DECIDE
from ppcv.core.runtime.dry_run import project
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.reruns import rerun_spec, resolve_rerun
from ppcv.core.runtime.specs import RunSpec, run_spec
from ppcv.core.store.results import Run
from ppcv.flows.evaluate import STAGE_TASKS, ask_flow, evaluate_flow, execute_run, rerun_flow
from ppcv.flows.runtime.pipeline import run_stages
from ppcv.flows.runtime.prefect_api import PartialRunError, connected, is_recorded, reported
from ppcv.tasks.methods import METHODS, methods_of


def evaluate(dataset: Source, *, config: str | Path | None = None, **settings: Any) -> Run:
    """Evaluate a file, a benchmark's name, "demo", a Polars frame or a list of dicts.

    Settings are named as in ppcv.toml. If some questions fail, the run's status is "partial".
    """
    checked = settings_for(dataset if isinstance(dataset, str | Path) else "", config, settings)
    methods_of(checked)
    if isinstance(dataset, str | Path):
        return _launch(evaluate_flow, dataset, settings, config)
    spec = run_spec(dataset, checked)

    # The rows are no parameter, since Prefect would store them, and refuses more than 512 KB.
    @flow(name=evaluate_flow.name, flow_run_name=spec.dataset)
    def evaluate_rows() -> Run:
        return reported(execute_run(spec))

    return _launch(evaluate_rows)


def ask(
    question: str,
    *,
    choices: Sequence[str] = (),
    gold: str | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Run PPCV on one question."""
    methods_of(settings_for("ask", config, settings))
    written = None if gold is None else str(gold)
    return _launch(ask_flow, question, list(map(str, choices)), written, settings, config)


def rerun(
    run: str, *, stage: str | None = None, config: str | Path | None = None, **settings: Any
) -> Run:
    """Compute `stage` again, and later stages where their inputs changed.

    Without a stage, it is the first that a changed setting belongs to.
    """
    parent, start, resolved = resolve_rerun(run, stage, config, settings)
    methods_of(resolved)
    if start == DECIDE and not is_recorded():
        # A temporary Prefect server keeps no record, and starting one takes longer than this.
        return execute_run(rerun_spec(parent.run_id, stage, config, settings))
    return _launch(rerun_flow, parent.run_id, stage, settings, config)


def dry_run(spec: RunSpec) -> pl.DataFrame:
    """What each stage would reuse, and what it would compute."""

    def work(job: Job) -> None:
        for shard in run_stages(STAGE_TASKS, job):
            shard.release()

    with_methods = replace(spec, methods=tuple(methods_of(spec.settings)))
    return project(with_methods, list(METHODS.values()), work)


def _launch(own_flow: Any, *parameters: Any) -> Run:
    """Run a flow on a Prefect server, and return its run even if that is partial."""
    try:
        with connected():
            run: Run = own_flow(*parameters)
    except PartialRunError as partial:
        return partial.run
    return run
