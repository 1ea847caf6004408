"""Starting the flows from a program. Settings are checked first, since Prefect stores them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.model.settings import settings_for
from ppcv.core.model.stages import DECIDE
from ppcv.core.runtime.dry_run import DryRun
from ppcv.core.runtime.reruns import rerun_spec, resolve_rerun
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store.results import Run
from ppcv.flows.evaluate import STAGE_TASKS, ask_flow, evaluate_flow, execute_run, rerun_flow
from ppcv.flows.runtime.pipeline import run_stages
from ppcv.flows.runtime.prefect_api import PartialRunError, connected, is_recorded
from ppcv.tasks.methods import METHODS, methods_of


def evaluate(dataset: str | Path, *, config: str | Path | None = None, **settings: Any) -> Run:
    """Run PPCV on a file, a benchmark's name or "demo". Settings are named as in ppcv.toml.

    A run in which some questions failed is returned with the status "partial".
    """
    methods_of(settings_for(dataset, config, settings))
    return _launch(evaluate_flow, dataset, settings, config)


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
    parent, start, settled = resolve_rerun(run, stage, config, settings)
    methods_of(settled)
    if start == DECIDE and not is_recorded():
        # A temporary Prefect server keeps no record, and starting one takes longer than this.
        return execute_run(rerun_spec(parent.run_id, stage, config, settings))
    return _launch(rerun_flow, parent.run_id, stage, settings, config)


def dry_run(spec: RunSpec) -> pl.DataFrame:
    """What each stage would reuse, and what it would compute."""
    with DryRun(spec, methods_of(spec.settings), offered=list(METHODS.values())) as runner:
        for shard in run_stages(STAGE_TASKS, runner):
            shard.release()
        return runner.projection()


def _launch(flow: Any, *parameters: Any) -> Run:
    try:
        with connected():
            run: Run = flow(*parameters)
    except PartialRunError as partial:
        return partial.run
    return run
