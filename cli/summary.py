"""Printing a finished run, as a summary or as JSON."""

import json
from functools import partial

from typer import Exit

from ppcv.cli.blocks import print_blocks
from ppcv.cli.output import command_line, notice
from ppcv.core.report.summary import ChangedSettings, run_summary
from ppcv.core.store import Database
from ppcv.core.store.results import Run


def print_run(run: Run, changes: ChangedSettings, *, as_json: bool) -> None:
    """Print a run's results, and exit with 1 unless it is complete."""
    if as_json:
        print(json.dumps(summary_as_json(run)))
    else:
        print_summary(run, changes)
    exit_unless_complete(run)


def exit_unless_complete(run: Run) -> None:
    if run.status != "complete":
        notice(f"Run {run.run_id} is {run.status}: {run.message}")
        raise Exit(1)


def summary_as_json(run: Run) -> dict[str, object]:
    outcomes = run.final_answers["outcome"].value_counts()
    return {
        "run_id": run.run_id,
        "status": run.status,
        "message": run.message,
        "db": str(run.db),
        "outcomes": dict(outcomes.sort("outcome").iter_rows()),
        "method_accuracy": run.method_accuracy.drop("run_id").to_dicts(),
        "stage_costs": run.stage_costs.drop("run_id").to_dicts(),
    }


def print_summary(run: Run, changes: ChangedSettings) -> None:
    command = partial(command_line, db=run.db)
    print_blocks(run_summary(Database(run.db), run.run_id, changes, command))
