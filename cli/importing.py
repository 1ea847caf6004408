"""The command that stores another harness's logs, or a baseline file, as runs."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ppcv.cli.options import AsJson, Config, flags_for, with_flags
from ppcv.cli.output import say
from ppcv.cli.summary import print_run, summary_as_json
from ppcv.core.datasets.logs import read_logs
from ppcv.core.gate.baseline_file import BaselineRun, import_baseline_file, is_baseline_file
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import load_settings
from ppcv.core.model.text import one_line
from ppcv.core.store import Database
from ppcv.core.store.imports import import_logs
from ppcv.core.store.results import Run

Sources = Annotated[
    list[Path],
    Argument(
        metavar="FOLDER_OR_LOGS...",
        help="lm-eval's samples_*.jsonl, inspect_ai's .eval or .json logs, a folder of either, or "
        "a file from `ppcv baseline --out`.",
    ),
]
Scores = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="The metric, filter or scorer to use. Repeat it if tasks differ."),
]
Model = Annotated[
    str | None, Option(metavar="NAME", help="The model, if the logs name none or several.")
]


@with_flags(flags_for("tag", "meta", "db"))
def import_(
    flags: dict[str, Any],
    sources: Sources,
    score: Scores = None,
    model: Model = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Store logs of lm-eval or inspect_ai, or a baseline file, as runs."""
    settings = load_settings(config, **flags)
    database = Database(settings.db, lock_timeout=settings.lock_timeout)
    paths = [path.expanduser() for path in sources]
    if not any(map(is_baseline_file, paths)):
        group = read_logs(paths, scores=score or (), model=model)
        run = import_logs(database, group, tag=settings.tag, meta=settings.meta)
        print_run(run, {}, as_json=as_json)
    elif len(paths) > 1 or score or model:
        raise InputError("Import a baseline file alone, and without --score or --model.")
    else:
        baselines = import_baseline_file(database, paths[0], tag=settings.tag, meta=settings.meta)
        _print_baselines(database, baselines, as_json=as_json)


def _print_baselines(database: Database, baselines: list[BaselineRun], *, as_json: bool) -> None:
    """List the imported runs. The JSON of a lone run is as for a log."""
    if as_json:
        runs = [
            summary_as_json(Run(run.run_id, run.status, run.message, database.path))
            | {"entry": entry, "tag": run.tag}
            for entry, run in baselines
        ]
        print(json.dumps((runs[0] if len(runs) == 1 else {}) | {"runs": runs}))
        return
    for _, run in baselines:
        say(f"Imported {run.label}: {run.questions:,} questions on {one_line(run.model)}.")
