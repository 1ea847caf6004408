"""The command that compares two runs."""

from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import AsJson, Config, Db, VerdictFiles
from ppcv.cli.output import say
from ppcv.core.datasets.export import json_text
from ppcv.core.gate import EXIT_CODES, check_targets, write_verdicts
from ppcv.core.gate.comparison import DEFAULT_ALPHA, DEFAULT_MARGIN, compare_runs
from ppcv.core.gate.findings import gate_verdict
from ppcv.core.gate.rendering import detail_lines
from ppcv.core.store.results import open_database


def compare(
    base: Annotated[str, Argument(help="A run's id or tag, a suite entry, or latest.")],
    new: Annotated[str, Argument(help="The run to judge against it.")],
    gate: Annotated[
        bool, Option("--gate", help="Exit 3 on a regression, and 4 if it is inconclusive.")
    ] = False,
    alpha: Annotated[float, Option(metavar="P", help="The significance level.")] = DEFAULT_ALPHA,
    margin: Annotated[
        float, Option(metavar="SHARE", help="The drop in accuracy that a pass must rule out.")
    ] = DEFAULT_MARGIN,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Compare two runs on the questions they share."""
    check_targets(out or ())
    comparison = compare_runs(open_database(db, config), base, new, alpha=alpha, margin=margin)
    write_verdicts([gate_verdict(comparison)], out or ())
    verdict = gate_verdict(comparison, limit=None)
    if as_json:
        print(json_text(comparison.to_dict() | {"message": verdict.message}))
    else:
        say("\n".join([*detail_lines(verdict), ""]))
        say(f"{verdict.headline}: {verdict.message}", "bold")
    if gate:
        raise Exit(2 if comparison.gate == "incomparable" else EXIT_CODES[verdict.status])
