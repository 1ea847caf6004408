"""Commands for suites: write one, run it, schedule it, and move its gate's baseline."""

import os
from importlib.resources import files
from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import AsJson, Config, Db, OutputFormat, VerdictFiles
from ppcv.cli.output import notice, print_frame, say
from ppcv.core.datasets.export import json_text
from ppcv.core.gate import check_targets, write_verdicts
from ppcv.core.model.config_file import config_path
from ppcv.core.model.errors import InputError
from ppcv.core.runtime.prefect_server import no_analytics
from ppcv.core.runtime.process import claim_process
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import list_baselines, move_baseline
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.suites import load_suites
from ppcv.core.suites.results import exit_code


def init(config: Config = None) -> None:
    """Write a commented ppcv.toml with one suite."""
    path = config_path(config)
    try:
        with path.open("xb") as file:
            file.write((files("ppcv.core.suites") / "starter.toml").read_bytes())
    except FileExistsError:
        raise InputError(
            f"{path} exists and was left as it is. For a starter beside it, add --config FILE."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Check --config.") from error
    say(f"Wrote {path}. Put in your server and questions, then try it with `ppcv nightly`.")


def nightly(
    suites: Annotated[list[str] | None, Argument(help="[default: every suite]")] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="Begin a new night, even if the last is unfinished.")
    ] = False,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Run the suites of ppcv.toml once, and gate them."""
    check_targets(out or ())
    chosen = load_suites(suites or (), config=config, db=db)
    from ppcv.flows.nightly import run_nights

    claim_process()
    nights = []
    for night in run_nights(chosen, fresh=fresh):
        nights.append(night)
        if not as_json and (evidence := list(night.details())):
            say("\n".join(evidence))
    if as_json:
        print(json_text({"nights": [night.to_dict() for night in nights]}))
    else:
        say("\n".join(line for night in nights for line in night.lines()), "bold")
    write_verdicts([verdict for night in nights for verdict in night.verdicts()], out or ())
    raise Exit(exit_code(nights))


def schedule(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="For the local Prefect server.")
    ] = 4200,
    db: Db = None,
    config: Config = None,
) -> None:
    """Run each suite on its cron, until stopped."""
    suites = [suite for suite in load_suites(config=config, db=db) if suite.options.cron]
    if not suites:
        raise InputError(f'No suite in {config_path(config)} has a cron. Add cron = "0 2 * * *".')
    from ppcv.flows.schedule import serve_suites

    os.environ.update(no_analytics())
    serve_suites(suites, port=port)


def baseline(
    run: Annotated[
        str | None, Argument(help="Make this run its entry's baseline. [default: list them]")
    ] = None,
    entry: Annotated[
        str | None, Option(metavar="NAME", help="The suite entry, if not the run's own.")
    ] = None,
    output_format: OutputFormat = "table",
    db: Db = None,
    config: Config = None,
) -> None:
    """Show the runs that nights are gated against, or move one."""
    database = open_database(db, config)
    if run is None:
        if entry:
            raise InputError("--entry needs a run to move the baseline to. Add one.")
        baselines = list_baselines(database)
        if baselines.is_empty():
            notice("There is no baseline yet. An entry's first sound night becomes one.")
        print_frame(baselines, output_format)
        return
    found = find_run(database, run)
    entry = entry or found.suite_entry
    if entry is None:
        raise InputError(f"Run {found.run_id} is not part of a night. Add --entry NAME.")
    _check_entry(entry, database, config)
    move_baseline(database, entry, found)
    say(f"Nights of {entry} are now gated against {found.label}.")


def _check_entry(entry: str, database: Database, config: Config) -> None:
    query = "select distinct suite_entry from runs where suite_entry is not null"
    known = set(database.query(query)["suite_entry"])
    if entry not in known:
        known |= {each.name for suite in load_suites(config=config) for each in suite.entries}
    if entry not in known:
        raise InputError(
            f"There is no suite entry '{entry}'. There are {', '.join(sorted(known))}."
        )
