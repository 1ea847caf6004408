"""The method, as a flow over shards of questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ppcv.core.datasets import dataset_from_question
from ppcv.core.runtime.orders import Order, order_run, settings_for
from ppcv.core.runtime.reruns import order_rerun
from ppcv.core.store.results import Run
from ppcv.flows.runtime.runner import run_flow
from ppcv.tasks import baselines, candidates, decide, paraphrase, probe, rollout, solve
from ppcv.tasks.stage import ShardTask

# One shard's way through the stages. Shards overlap, so the model never waits between them.
RECIPE = (
    paraphrase.task,  # Reword the question.
    solve.task,  # Decode the path.
    probe.task,  # Find the token at which a paraphrase leaves it most firmly.
    candidates.task,  # Start a branch for each likely token there.
    rollout.task,  # Continue the branches under each wording.
    baselines.task,  # Let the other methods answer.
    decide.task,  # Keep the answer that holds across the wordings.
)


def evaluate(dataset: str | Path, *, config: str | Path | None = None, **settings: Any) -> Run:
    """Run PPCV on a file, a benchmark's name or "demo". Settings are named as in ppcv.toml.

    A run in which some questions failed is returned with the status "partial".
    """
    return carry_out(order_run(dataset, settings_for(dataset, config, settings)))


def ask(
    question: str,
    *,
    choices: Sequence[str] = (),
    gold: str | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Run PPCV on one question."""
    dataset = dataset_from_question(question, choices=choices, gold=gold)
    return carry_out(order_run(dataset, settings_for(dataset.name, config, settings)))


def rerun(
    run: str, *, stage: str | None = None, config: str | Path | None = None, **settings: Any
) -> Run:
    """Compute `stage` again, and later stages where their inputs changed.

    Without a stage, it is the first that a changed setting belongs to.
    """
    return carry_out(order_rerun(run, stage, config, settings))


def carry_out(order: Order) -> Run:
    return run_flow("ppcv-rerun" if order.parent else "ppcv-evaluate", order, recipe_for(order))


def recipe_for(order: Order) -> list[ShardTask]:
    """The tasks that the order's methods need."""
    return [task for task in RECIPE if any(task.name == stage.name for stage in order.stages)]
