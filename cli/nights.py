"""Commands for suites: write one, run it, schedule it, and move its gate's baseline."""

import os
import shlex
from collections.abc import Collection
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.launching import prefect_starting
from ppcv.cli.options import (
    AsJson,
    Config,
    Db,
    Flags,
    OutputFormat,
    VerdictFiles,
    flags_for,
    with_flags,
)
from ppcv.cli.output import notice, print_frame, say
from ppcv.core.datasets.export import json_text
from ppcv.core.gate import write_verdicts
from ppcv.core.gate.wording import counted
from ppcv.core.model.config_file import config_path, read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.runtime.prefect_server import no_analytics
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import list_baselines
from ppcv.core.store.nights import run_ids_of_night, runs_of_night, stored_entries, unfit_entries
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.suites import load_suites
from ppcv.core.suites.baselines import accept, export_baselines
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


@with_flags(flags_for("meta"))
def nightly(
    flags: Flags,
    suites: Annotated[list[str] | None, Argument(help="[default: every suite]")] = None,
    against: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Gate against another model of the suite, a night (SUITE@NIGHT) or a baseline "
            "file. [default: the stored baselines]",
        ),
    ] = None,
    until_settled: Annotated[
        bool, Option("--until-settled", help="Stop asking once the verdict is certain.")
    ] = False,
    fresh: Annotated[
        bool, Option("--fresh", help="Begin a new night, even if the last is unfinished.")
    ] = False,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Run the suites in ppcv.toml once, and test whether each model got worse."""
    meta = flags.get("meta", {})
    chosen = load_suites(suites or (), config=config, db=db, meta=meta)
    nights, shown = [], []
    with prefect_starting() as ahead:
        from ppcv.flows.nightly import NightOptions, run_nights
        from ppcv.tasks.night.tonight import is_ci

        # The pages need it later, and now the process only waits for Prefect's server.
        import_module("ppcv.core.report.site")
        for night in run_nights(chosen, NightOptions(fresh, against, until_settled, meta), ahead):
            nights.append(night)
            shown.append(night.without_database() if against and is_ci() else night)
            if not as_json:
                say("\n".join(shown[-1].lines()))
    if as_json:
        print(json_text({"nights": [night.to_dict() for night in nights]}))
    verdicts = [verdict for night in shown for verdict in night.all_verdicts()]
    write_verdicts(verdicts, out or (), None if shown[1:] else shown[0].page)
    raise Exit(exit_code(nights))


def schedule(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The local Prefect server's port.")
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
    name: Annotated[
        str | None,
        Argument(
            metavar="[NAME]",
            help="What to accept: a suite's last night, SUITE@NIGHT, or one run. "
            "[default: list the baselines]",
        ),
    ] = None,
    entry: Annotated[
        str | None, Option(metavar="NAME", help="The suite entry to accept the run for.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.jsonl", help="Write the baselines, for `nightly --against FILE`."),
    ] = None,
    output_format: OutputFormat = "table",
    db: Db = None,
    config: Config = None,
) -> None:
    """List the baselines, accept a night as the new one, or write them to a file."""
    database = open_database(db, config)
    if entry and name is None:
        raise InputError("--entry needs a run to accept as its baseline. Name one.")
    if out and (out.suffix != ".jsonl" or not out.parent.is_dir()):
        raise InputError(f"Cannot write {out}. Give --out a .jsonl file in a folder that exists.")
    if name is None and out is None:
        baselines = list_baselines(database)
        if baselines.is_empty():
            notice("There is no baseline yet. The first night that works becomes one.")
        if output_format == "table":
            methods = [name for name, dtype in baselines.schema.items() if dtype.is_float()]
            baselines = baselines.rename({name: f"accuracy ({name})" for name in methods})
        print_frame(baselines, output_format)
    elif name and not entry and (night := run_ids_of_night(database, name)):
        _accept_night(database, name, night)
    elif name:
        _accept_run(database, find_run(database, name), entry, config)
    if out:
        _write_baselines(database, out, read_config(config).get("suites", ()))


def _write_baselines(database: Database, out: Path, suites: Collection[str]) -> None:
    """Write the file, and warn of each entry of a suite's last night that it lacks."""
    written = export_baselines(database, out, suites)
    gate = shlex.join(["ppcv", "nightly", "--against", str(out)])
    say(f"Wrote the baselines of {counted(len({*written}), 'set')} to {out}. To use them: {gate}")
    for suite in suites:
        if missing := sorted({*(run_ids_of_night(database, suite) or ())} - {*written}):
            notice(
                f"The file lacks {', '.join(missing)}, for which there is no baseline yet. To "
                f"accept the last night and write it: ppcv baseline {suite} --out {out}"
            )


def _accept_night(database: Database, name: str, night: dict[str, str | None]) -> None:
    if missing := [entry for entry, run_id in night.items() if run_id is None]:
        raise InputError(
            f"That night has no run of {missing[0]}, so it cannot be accepted as a whole. Finish "
            "it with `ppcv nightly`, or accept its runs one by one."
        )
    runs = runs_of_night(database, name)
    accept(database, runs, is_whole_night=True)
    for entry in unfit_entries(database, [run.run_id for run in runs.values()]):
        notice(f"{entry} is a weak baseline: many responses give no answer, or none is right.")
    night_name = name if "@" in name else f"The last night of the suite '{name}'"
    say(f"{night_name} is now the baseline.")


def _accept_run(database: Database, run: RunInfo, entry: str | None, config: Config) -> None:
    entry = entry or run.suite_entry
    if entry is None:
        raise InputError(f"Run {run.run_id} is not part of a night. Add --entry NAME.")
    known = stored_entries(database)
    if entry not in known:
        known |= {each.name for suite in load_suites(config=config) for each in suite.entries}
    if entry not in known:
        raise InputError(
            f"There is no suite entry '{entry}'. There are {', '.join(sorted(known))}."
        )
    accept(database, {entry: run}, is_whole_night=False)
    say(f"The baseline of {entry} is now {run.label}.")
