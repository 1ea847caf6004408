"""The command that checks a served model against a stored run."""

from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import MODEL_FLAGS, AsJson, Config, Db, Flags, VerdictFiles, with_flags
from ppcv.cli.output import say
from ppcv.core.datasets.export import json_text
from ppcv.core.model.config_file import read_config
from ppcv.core.monitoring.compare.wording import name_of
from ppcv.core.monitoring.drift.check import DEFAULT_LIMIT, check_drift, settings_to_check
from ppcv.core.monitoring.nightly import load_suites
from ppcv.core.monitoring.verdicts import check_targets, drift_verdict, write_verdicts
from ppcv.core.runtime.process import claim_process
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run

_EXIT_CODES = {False: 0, None: 1, True: 3}


@with_flags({name: MODEL_FLAGS[name] for name in ("server", "model", "tokenizer", "adapter")})
def drift(
    flags: Flags,
    base: Annotated[str, Argument(help="A run's id or tag, a suite entry, or latest.")],
    limit: Annotated[
        int, Option(min=1, metavar="N", help="Check at most N questions.")
    ] = DEFAULT_LIMIT,
    gate: Annotated[bool, Option("--gate", help="Exit 3 if the model has changed.")] = False,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Check, token by token, whether the model is still the one that a stored run met."""
    check_targets(out or ())
    database = open_database(db, config)
    run = find_run(database, base)
    # A night's model and prompts are set in its suite, not at the top of the file.
    if run["suite"] in read_config(config).get("suites", ()):
        [suite] = load_suites([run["suite"]], config=config, db=db)
        for entry in suite.entries:
            if entry.name == run["suite_entry"]:
                flags = entry.settings.model_dump() | flags
    settings = settings_to_check(run, config, flags)
    claim_process()
    found = check_drift(database, run, settings, limit=limit)
    write_verdicts([drift_verdict(name_of(run), found, is_gated=gate)], out or ())
    if as_json:
        print(json_text(found.to_dict()))
    else:
        say(f"Base: {name_of(run)}, {run['dataset']} on {run['model']}", "bold")
        for line in found.evidence_lines():
            say(line)
        say(found.sentence, "bold")
    if gate:
        raise Exit(_EXIT_CODES[found.is_changed])
