"""Commands that work on a file alone, with no model and no database."""

from pathlib import Path
from typing import Annotated, Any

import polars as pl
from typer import Argument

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
from ppcv.core.answers import Grader
from ppcv.core.datasets import read_responses
from ppcv.core.model.settings import load_settings
from ppcv.core.runtime.orders import read_dataset


@with_flags(FILE_FLAGS | SELECTION_FLAGS)
def data(
    flags: Flags,
    dataset: Annotated[str, Argument(help="A file, a benchmark's name, hf:OWNER/NAME, or demo.")],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Show how a set of questions is read."""
    questions = read_dataset(dataset, load_settings(config, **flags)).questions
    shown = questions.select(
        pl.col("question_id").alias("id"), "question", "gold", "choices", "labels", "paraphrases"
    )
    if output_format == "table":
        shown = shown.select(column.name for column in shown if column.count())
    print_frame(shown, output_format)


@with_flags(FILE_FLAGS | {"extractor": RUN_FLAGS["extractor"]})
def grade(
    flags: Flags,
    file: Annotated[Path, Argument(help="Rows of id, response, gold and, optionally, choices.")],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Extract and judge the answers in a file of responses."""
    settings = load_settings(config, **flags)
    grader = Grader(settings.extractor)
    # ppcv.toml's column names describe question files, so only the flags apply here.
    responses = read_responses(file, **{name: flags.get(name) for name in FILE_FLAGS})
    rows = []
    for row in responses.iter_rows(named=True):
        options: dict[str, Any] = {"choices": row["choices"] or (), "labels": row["labels"] or ()}
        found = grader.extract(row["response"], **options)
        answer = found.answer if found else None
        has_gold = row["gold"] is not None
        is_correct = grader.is_correct(answer, row["gold"], **options) if has_gold else None
        rows.append((row["id"], answer, is_correct))
    schema = {"id": pl.String, "answer": pl.String, "is_correct": pl.Boolean}
    graded = pl.DataFrame(rows, schema=schema, orient="row")
    print_frame(graded, output_format)
    if judged := graded["is_correct"].count():
        notice(f"{graded['is_correct'].sum()} of {judged} are correct.")
