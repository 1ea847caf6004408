"""Commands that run the job. Input is checked first, since importing Prefect takes seconds."""

import json
from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import (
    FILE_FLAGS,
    RUN_FLAGS,
    SELECTION_FLAGS,
    AsJson,
    Config,
    Flags,
    with_flags,
)
from ppcv.cli.output import notice, print_frame, say
from ppcv.cli.story import print_story
from ppcv.cli.summary import print_summary, summary_as_json
from ppcv.core.datasets import dataset_from_question
from ppcv.core.model.stages import STAGES
from ppcv.core.runtime.orders import Order, order_run, settings_for
from ppcv.core.runtime.prefect_server import may_be_recorded, starting_ahead
from ppcv.core.runtime.process import claim_process
from ppcv.core.runtime.reruns import order_rerun
from ppcv.core.store import Database
from ppcv.core.store.results import Run

DryRun = Annotated[
    bool, Option("--dry-run", help="Show what is cached and what would be computed.")
]


@with_flags(SELECTION_FLAGS | RUN_FLAGS | FILE_FLAGS)
def run(
    flags: Flags,
    dataset: Annotated[str, Argument(help="A file, a benchmark's name, hf:OWNER/NAME, or demo.")],
    dry_run: DryRun = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Run PPCV on a set of questions."""
    order = order_run(dataset, settings_for(dataset, config, flags))
    _run_and_print(order, dry_run=dry_run, as_json=as_json)


@with_flags({"seed": SELECTION_FLAGS["seed"]} | RUN_FLAGS)
def ask(
    flags: Flags,
    question: str,
    choice: Annotated[list[str] | None, Option(help="An option; repeat it for each.")] = None,
    gold: Annotated[str | None, Option(help="The right answer, for scoring alone.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Run PPCV on one question, and print its trace."""
    dataset = dataset_from_question(question, choices=choice or (), gold=gold)
    order = order_run(dataset, settings_for(dataset.name, config, flags))
    finished = _execute(order)
    if as_json:
        print(json.dumps(summary_as_json(finished) | finished.final_answers.to_dicts()[0]))
    elif not finished.final_answers.is_empty():
        print_story(Database(finished.db), finished.run_id, dataset.questions["question_id"][0])
    _exit_unless_complete(finished)


@with_flags(SELECTION_FLAGS | RUN_FLAGS | FILE_FLAGS)
def rerun(
    flags: Flags,
    run: Annotated[str, Argument(help="A run's id or tag, or latest.")],
    stage: Annotated[
        str | None,
        Option(
            "--stage",
            metavar="NAME",
            help=f"{', '.join(STAGES)}. [default: the first that has changed]",
        ),
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Compute one stage of a stored run again, and what depends on it."""
    _run_and_print(order_rerun(run, stage, config, flags), dry_run=dry_run, as_json=as_json)


def _run_and_print(order: Order, *, dry_run: bool, as_json: bool) -> None:
    if dry_run:
        _print_dry_run(order, as_json=as_json)
        return
    finished = _execute(order)
    if as_json:
        print(json.dumps(summary_as_json(finished)))
    else:
        print_summary(finished, order.changes)
    _exit_unless_complete(finished)


def _execute(order: Order) -> Run:
    if not order.calls_model and not may_be_recorded():
        from ppcv.core.runtime.deciding import decide_again

        return decide_again(order)
    with starting_ahead():
        from ppcv.flows.evaluate import carry_out

        claim_process([order.settings])
        return carry_out(order)


def _print_dry_run(order: Order, *, as_json: bool) -> None:
    from ppcv.flows.dry_run import dry_run

    claim_process([order.settings])
    stages = dry_run(order)
    if as_json:
        print(json.dumps({"run_id": None, "stages": stages.to_dicts()}))
        return
    print_frame(
        stages if stages["projected_cost"].count() else stages.drop("projected_cost"), "table"
    )
    if stages["projected_calls"].has_nulls():
        say("\nTokens and time are projected from earlier runs; try one with a small --limit.")


def _exit_unless_complete(finished: Run) -> None:
    if finished.status != "complete":
        notice(f"Run {finished.run_id} is {finished.status}: {finished.message}")
        raise Exit(1)
