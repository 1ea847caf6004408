"""A new run that starts from a stored one."""

from pathlib import Path
from typing import Any

from ppcv.core.job.intake import Order
from ppcv.core.job.reruns import order_rerun
from ppcv.core.store.results import Run
from ppcv.flows.evaluate import submit_stages
from ppcv.flows.runner import run_flow
from ppcv.tasks import decide


def rerun(run: str, *, stage: str, config: str | Path | None = None, **settings: Any) -> Run:
    """Compute `stage` again, and later stages where their inputs changed."""
    return run_rerun(order_rerun(run, stage, config, settings))


def run_rerun(order: Order) -> Run:
    # Other reruns pass through every stage: the earlier ones find all their calls in the cache.
    recipe = decide.submit if order.rerun_stage == "decide" else submit_stages
    return run_flow("ppcv-rerun", order, recipe)
