"""The command that compares two runs or two nights."""

from typing import Annotated

from typer import Argument, Exit, Option

from ppcv.cli.options import AsJson, Config, Db, VerdictFiles
from ppcv.cli.output import say
from ppcv.core.datasets.export import json_text
from ppcv.core.gate import EXIT_CODES, compare_runs, write_verdicts
from ppcv.core.gate.inputs import DEFAULT_ALPHA, DEFAULT_MARGIN
from ppcv.core.gate.layout import details, summary
from ppcv.core.gate.rendering import plain_lines
from ppcv.core.store.results import open_database


def compare(
    base: Annotated[
        str,
        Argument(
            help="A run (its id or tag, a suite entry, or latest), or a night as SUITE@NIGHT."
        ),
    ],
    new: Annotated[str, Argument(help="The newer run or night, to compare with BASE.")],
    gate: Annotated[
        bool, Option("--gate", help="Exit 3 on a regression, and 4 if it is inconclusive.")
    ] = False,
    alpha: Annotated[
        float, Option(metavar="P", help="The allowed rate of false alarms.")
    ] = DEFAULT_ALPHA,
    margin: Annotated[
        float, Option(metavar="SHARE", help="The drop in accuracy that a pass must rule out.")
    ] = DEFAULT_MARGIN,
    out: VerdictFiles = None,
    as_json: AsJson = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Compare two runs, or two nights, on the questions they share."""
    comparison = compare_runs(open_database(db, config), base, new, alpha=alpha, margin=margin)
    write_verdicts(comparison.verdicts, out or ())
    worst = comparison.verdicts[0]
    if as_json:
        print(json_text(comparison.to_dict()))
    else:
        for verdict in comparison.verdicts:
            say("\n".join(plain_lines([*summary(verdict), *details(verdict, is_whole=True)])))
        # Again, since a long list of flips scrolls the first line away.
        say(f"\n{worst.headline}. {worst.message}", "bold")
    if gate:
        raise Exit(2 if comparison.gate == "incomparable" else EXIT_CODES[worst.status])
