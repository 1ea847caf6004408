"""Commands that judge paraphrases, and that write them for reuse."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import polars as pl
from typer import Argument

from ppcv.cli.options import FILE_FLAGS, Config, Flags, OutputFormat, with_flags
from ppcv.cli.output import notice, print_frame
from ppcv.core.datasets.pairs import Pair, read_pairs
from ppcv.core.method.paraphrases.checks import find_rejection
from ppcv.core.method.paraphrases.judge import Verdict, judge_meaning, load_judge
from ppcv.core.settings import load_settings


@with_flags(FILE_FLAGS)
def vet(
    flags: Flags,
    file: Annotated[
        Path, Argument(help="Rows of id, question and paraphrase, or a question file with its own.")
    ],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Say which paraphrases in a file a run would keep, and why not the others."""
    judge = load_settings(config, **flags).judge
    # ppcv.toml's column names describe question files, so only the flags apply here.
    pairs = read_pairs(file, **{name: flags.get(name) for name in FILE_FLAGS})
    load_judge(judge)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        verdicts = list(pool.map(partial(_verdict, judge), pairs))
    vetted = pl.DataFrame(
        [(pair.id, each.rejection, each.score) for pair, each in zip(pairs, verdicts, strict=True)],
        schema={"id": pl.String, "rejection": pl.String, "score": pl.Float64},
        orient="row",
    )
    print_frame(vetted, output_format)
    notice(f"{vetted['rejection'].null_count()} of {vetted.height} are kept.")


def _verdict(judge: str, pair: Pair) -> Verdict:
    if fault := find_rejection(pair.paraphrase, pair.question, accepted=(), choices=pair.choices):
        return Verdict(fault, 0.0)
    return judge_meaning(judge, pair.question, pair.paraphrase)
