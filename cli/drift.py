"""The commands that put a stored run's responses to the model as it is served now."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import MODEL_FLAGS, AsJson, Config, Db, Flags, VerdictFiles, with_flags
from ppcv.cli.output import print_table, say
from ppcv.core.datasets.export import json_text
from ppcv.core.drift.check import DEFAULT_LIMIT, check_runs
from ppcv.core.drift.explanations import PLACES
from ppcv.core.drift.served import settings_today
from ppcv.core.gate import EXIT_CODES, drift_verdict, write_verdicts
from ppcv.core.model.config_file import read_config
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.runtime.process import claim_process
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.suites import load_suites

Base = Annotated[str, Argument(help="A run's id or tag, a suite entry, or latest.")]
_LIMIT = Option("--limit", min=1, metavar="N", help="Take at most N questions.")
_MODEL_FLAGS = {name: MODEL_FLAGS[name] for name in ("server", "model", "tokenizer", "adapter")}


@with_flags(_MODEL_FLAGS)
def drift(
    flags: Flags,
    base: Base,
    limit: Annotated[int, _LIMIT] = DEFAULT_LIMIT,
    gate: Annotated[bool, Option("--gate", help="Exit 3 if changed, 4 if inconclusive.")] = False,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Check whether the model's token probabilities have changed since a stored run."""
    database = open_database(db, config)
    run = find_run(database, base)
    settings = _settings(run, config, flags, "prompts")
    claim_process()
    found = check_runs(database, {run.run_id: settings}, limit=limit)
    served = ", ".join(settings.server) or settings.embedded_name
    verdict = drift_verdict(served, found, is_gated=gate, base=run)
    write_verdicts([verdict], out or ())
    if as_json:
        print(json_text(found.to_dict()))
    else:
        say(f"Baseline: {run.label}, {run.dataset} on {run.model}", "bold")
        for line in found.evidence_lines():
            say(line)
        say(found.sentence, "bold")
    if gate:
        raise Exit(EXIT_CODES[verdict.status])


@with_flags(_MODEL_FLAGS)
def explain(
    flags: Flags,
    base: Base,
    new: Annotated[str, Argument(help="The run in which answers broke. Its model is called.")],
    limit: Annotated[int | None, _LIMIT] = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Find the token at which each broken answer goes wrong."""
    from ppcv.tasks.night.explain import ExplainPair
    from ppcv.tasks.night.explain import explain as task

    database = open_database(db, config)
    base_id, run = find_run(database, base).run_id, find_run(database, new)
    settings = _settings(run, config, flags)
    claim_process()
    found = task.fn(database, [ExplainPair(base_id, run.run_id, settings)], limit=limit)[run.run_id]
    if as_json:
        print(json_text(found.to_dict()))
    else:
        lines = found.lines(with_answers=True)
        say("\n".join(lines) or "Nothing to explain: no plain response went from right to wrong.")
        if counts := found.counts():
            say("\nWhat the new model got wrong, and where in the response:")
            print_table(("type", *PLACES), counts)


def _settings(run: RunInfo, config: Path | None, flags: Flags, *more: str) -> Settings:
    """The run's settings, with the model and those named in `more` as they are set today."""
    # A night's model and prompts are set in its suite, not at the top of the file.
    if run.suite and run.suite in read_config(config).get("suites", ()):
        [suite] = load_suites([run.suite], config=config)
        for entry in suite.entries:
            if entry.name == run.suite_entry:
                flags = entry.settings.model_dump() | flags
    return settings_today(run, config, flags, *more)
