"""Commands that judge paraphrases, and that write them for reuse."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import polars as pl
from typer import Argument, Option

from ppcv.cli.launching import prefect_ready
from ppcv.cli.options import (
    FILE_FLAGS,
    RUN_FLAGS,
    SELECTION_FLAGS,
    Config,
    Flags,
    OutputFormat,
    with_flags,
)
from ppcv.cli.output import notice, print_frame
from ppcv.core.datasets.pairs import Pair, read_pairs
from ppcv.core.datasets.question_file import check_target, write_questions
from ppcv.core.datasets.table import counted, listed
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.settings import load_settings, settings_for
from ppcv.core.model.trace import Trace, Vetting
from ppcv.core.paraphrases import judge

_WRITING_FLAGS = (
    *("model", "server", "tokenizer", "adapter", "model_version"),
    *("paraphrases", "concurrency", "db"),
)


@with_flags(FILE_FLAGS)
def vet(
    flags: Flags,
    file: Annotated[
        Path, Argument(help="Rows of id, question and paraphrase, or a question file with its own.")
    ],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Check the paraphrases in a file, and say why any would be rejected."""
    name = load_settings(config, **flags).judge
    # ppcv.toml's column names describe question files, so only the flags apply here.
    pairs = read_pairs(file, **{name: flags.get(name) for name in FILE_FLAGS})
    judge.load_judge(name)

    def check(pair: Pair) -> Vetting:
        return judge.vet(name, pair.question, pair.paraphrase, pair.choices)

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        verdicts = list(pool.map(check, pairs))
    vetted = pl.DataFrame(
        [(pair.id, each.rejection, each.score) for pair, each in zip(pairs, verdicts, strict=True)],
        schema={"id": pl.String, "rejection": pl.String, "score": pl.Float64},
        orient="row",
    )
    print_frame(vetted, output_format)
    notice(f"{vetted['rejection'].null_count()} of {vetted.height} are kept.")


@with_flags(SELECTION_FLAGS | {name: RUN_FLAGS[name] for name in _WRITING_FLAGS} | FILE_FLAGS)
def paraphrase(
    flags: Flags,
    dataset: Annotated[str, Argument(help="A file, a benchmark's name, hf:OWNER/NAME, or demo.")],
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .jsonl, .csv or .parquet.")],
    config: Config = None,
) -> None:
    """Write a question file with checked paraphrases, to review or to share among models."""
    out = out.expanduser()
    check_target(out, dataset)
    settings_for(dataset, config, flags)
    with prefect_ready():
        from ppcv.flows.paraphrase import paraphrase_flow

        read, unordered = paraphrase_flow(dataset, flags, config).unwrap()
    found = {trace.question.question_id: trace for trace in unordered}
    traces = [found[question_id] for question_id in read.questions["question_id"]]
    if failed := [trace for trace in traces if trace.failures]:
        raise PpcvError(
            f"{counted(len(failed), 'question')} failed, so {out} was not written. The first is "
            f"{failed[0].question.question_id}: {failed[0].failures[0].error.rstrip('.')}. "
            "Finished work is kept, and the same command does what is missing."
        )
    # The file's own are all kept, so that the user decides about those that are flagged.
    texts = [list(t.question.paraphrases or list(t.wordings.values())[1:]) or None for t in traces]
    questions = read.questions.with_columns(paraphrases=pl.Series(texts, dtype=pl.List(pl.String)))
    altered = write_questions(questions, out)
    total = sum(len(each or ()) for each in texts)
    notice(
        f"Wrote {counted(len(traces), 'question')} to {out}, "
        f"with {total / len(traces):.1f} paraphrases each on average."
    )
    _tell_what_to_review(traces)
    if altered:
        notice(f"Writing the file changed these questions: {listed(altered)}. Try a .jsonl file.")


def _tell_what_to_review(traces: list[Trace]) -> None:
    """Print the counts of flagged paraphrases, and the questions that have no usable one."""
    for source, verb in (("model", "Rejected"), ("file", "Doubtful paraphrases from your file")):
        flags = Counter(p.flag for t in traces for p in t.paraphrases if p.source == source)
        if counts := [f"{count} {flag}" for flag, count in flags.most_common() if flag]:
            notice(f"{verb}: {', '.join(counts)}.")
    if bare := [t.question.question_id for t in traces if not t.paraphrase_variants]:
        notice(
            f"No usable paraphrase for {listed(bare)}. Add one or remove the row; otherwise each "
            "model that runs the file writes its own."
        )
