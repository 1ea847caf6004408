"""The method, as a flow over shards of questions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prefect.futures import PrefectFuture

from ppcv.core.datasets import dataset_from_question
from ppcv.core.job.intake import Order, order_run, settings_for
from ppcv.core.job.shard import Shard
from ppcv.core.store.results import Run
from ppcv.flows.runner import run_flow
from ppcv.tasks import baselines, candidates, decide, paraphrase, probe, rollout, solve


def submit_stages(shard: Shard) -> PrefectFuture[Shard]:
    """One shard's way through the stages. Shards overlap, so the model never waits between them."""
    settings = shard.plan.settings
    if settings.method == "cot":
        answered = solve.submit(shard)
    else:
        paraphrased = paraphrase.submit(shard)
        solved = solve.submit(paraphrased)
        probed = probe.submit(solved)
        branched = candidates.submit(probed)
        answered = rollout.submit(branched)
    if settings.baseline:
        answered = baselines.submit(answered)
    return decide.submit(answered)


def evaluate(dataset: str | Path, *, config: str | Path | None = None, **settings: Any) -> Run:
    """Run PPCV on a file, a benchmark's name or "demo". Settings are named as in ppcv.toml.

    A run in which some questions failed is returned with the status "partial".
    """
    return run_evaluation(order_run(dataset, settings_for(dataset, config, settings)))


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
    return run_evaluation(order_run(dataset, settings_for(dataset.name, config, settings)))


def run_evaluation(order: Order) -> Run:
    return run_flow("ppcv-evaluate", order, submit_stages)
