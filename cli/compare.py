"""The command that compares two runs."""

from itertools import chain
from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import AsJson, Config, Db, VerdictFiles
from ppcv.cli.output import say
from ppcv.core.datasets.export import json_text
from ppcv.core.monitoring.compare import DEFAULT_ALPHA, Comparison, compare_runs, wording
from ppcv.core.monitoring.compare.flip_wording import flip_lines
from ppcv.core.monitoring.verdicts.files import check_targets, gate_verdict, write_verdicts
from ppcv.core.store.results import open_database

_EXIT_CODES = {"pass": 0, "incomplete": 1, "incomparable": 2, "regression": 3}


def compare(
    base: Annotated[str, Argument(help="A run's id or tag, a suite entry, or latest.")],
    new: Annotated[str, Argument(help="The run to judge against it.")],
    gate: Annotated[bool, Option("--gate", help="Exit 3 on a significant drop.")] = False,
    alpha: Annotated[float, Option(metavar="P", help="The significance level.")] = DEFAULT_ALPHA,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Compare two runs on the questions they share."""
    check_targets(out or ())
    comparison = compare_runs(open_database(db, config), base, new, alpha=alpha)
    write_verdicts([gate_verdict(wording.name_of(comparison.new), comparison)], out or ())
    if as_json:
        print(json_text(comparison.to_dict()))
    else:
        _print(comparison, gate=gate)
    if gate:
        raise Exit(_EXIT_CODES[comparison.gate])


def _print(comparison: Comparison, *, gate: bool) -> None:
    for side, run in (("Base:", comparison.base), ("New: ", comparison.new)):
        about = f"{run['dataset']} on {run['model']}, {run['status']}"
        about += ", MIXES TWO MODELS" * run["is_mixed"]
        say(f"{side} {wording.name_of(run)}, {about}", "bold")
    lines = chain(
        wording.figure_lines(comparison),
        [""],
        wording.difference_lines(comparison),
        flip_lines(comparison, "broken"),
        flip_lines(comparison, "fixed"),
        [""],
    )
    say("\n".join(lines))
    verdict = (
        "Gate passed. " * comparison.could_fail if comparison.gate == "pass" else "Gate failed: "
    )
    say(verdict * gate + wording.gate_sentence(comparison), "bold")
