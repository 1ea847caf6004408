"""Commands that run the job. Prefect takes seconds to start, so only settings are read before."""

import json
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ppcv.cli.launching import prefect_ready
from ppcv.cli.options import FILE_FLAGS, RUN_FLAGS, AsJson, Config, Flags, with_flags
from ppcv.cli.output import print_frame, say
from ppcv.core.model.settings import settings_for
from ppcv.core.model.stages import DECIDE, STAGES

if TYPE_CHECKING:
    from ppcv.core.runtime.specs import RunSpec

_OF_A_SET = (*FILE_FLAGS, "limit", "sample", "skip_bad_rows")
DryRun = Annotated[
    bool, Option("--dry-run", help="Show what is cached and what would be computed.")
]


@with_flags(RUN_FLAGS)
def run(
    flags: Flags,
    dataset: Annotated[str, Argument(help="A file, a benchmark's name, hf:OWNER/NAME, or demo.")],
    dry_run: DryRun = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Evaluate a model on a set of questions."""
    settings = settings_for(dataset, config, flags)
    if dry_run:
        from ppcv.core.runtime.specs import run_spec

        return _print_dry_run(run_spec(dataset, settings), as_json=as_json)
    with prefect_ready(is_embedded=not settings.server):
        import ppcv.flows
        from ppcv.cli.summary import print_run

        finished = ppcv.flows.evaluate(dataset, config=config, **flags)
    print_run(finished, {}, as_json=as_json)


@with_flags({name: flag for name, flag in RUN_FLAGS.items() if name not in _OF_A_SET})
def ask(
    flags: Flags,
    question: str,
    choice: Annotated[list[str] | None, Option(help="An option; repeat it for each.")] = None,
    gold: Annotated[str | None, Option(help="The right answer, for scoring alone.")] = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Ask one question, and print each step."""
    with prefect_ready(is_embedded=not settings_for("ask", config, flags).server):
        import ppcv.flows
        from ppcv.cli.story import print_story
        from ppcv.cli.summary import exit_unless_complete, summary_as_json
        from ppcv.core.store import Database

        finished = ppcv.flows.ask(question, choices=choice or (), gold=gold, config=config, **flags)
    answers = finished.final_answers.to_dicts()
    if as_json:
        print(json.dumps(summary_as_json(finished) | next(iter(answers), {})))
    elif answers:
        print_story(Database(finished.db), finished.run_id, answers[0]["question_id"])
    exit_unless_complete(finished)


@with_flags(RUN_FLAGS)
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
    """Redo a stage of a stored run, reusing the cache."""
    from ppcv.cli.summary import print_run
    from ppcv.core.runtime.reruns import changes_from, rerun_spec, resolve_rerun

    if dry_run:
        return _print_dry_run(rerun_spec(run, stage, config, flags), as_json=as_json)
    parent, start, settings = resolve_rerun(run, stage, config, flags)
    with nullcontext() if start == DECIDE else prefect_ready():
        import ppcv.flows

        finished = ppcv.flows.rerun(parent.run_id, stage=stage, config=config, **flags)
    print_run(finished, changes_from(parent, settings.model_dump(mode="json")), as_json=as_json)


def _print_dry_run(spec: "RunSpec", *, as_json: bool) -> None:
    """Print, for each stage, what the run would reuse and what it would compute."""
    from ppcv.flows.interface import dry_run

    stages = dry_run(spec)
    if as_json:
        print(json.dumps({"run_id": None, "stages": stages.to_dicts()}))
        return
    print_frame(
        stages if stages["projected_cost"].count() else stages.drop("projected_cost"), "table"
    )
    if stages["projected_calls"].has_nulls():
        say("\nTokens and time are projected from earlier runs; try one with a small --limit.")
