"""The command `grade`: score a file of responses as a run would, with no database."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import polars as pl
from typer import Argument

from ppcv.cli.options import FILE_FLAGS, Config, Flags, OutputFormat, flags_for, with_flags
from ppcv.cli.output import notice, print_frame
from ppcv.core.datasets import load_responses
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.question import GoldQuestion
from ppcv.core.model.settings import Settings, load_settings
from ppcv.core.model.trace import Response
from ppcv.core.scoring import Graded, Grader, check_kinds, kind_named, scored_by
from ppcv.core.store.questions import gold_questions

Pair = tuple[GoldQuestion, Response]


@with_flags(FILE_FLAGS | flags_for("kind", "extractor", "scorer"))
def grade(
    flags: Flags,
    file: Annotated[Path, Argument(help="Rows of id, response, gold and, optionally, choices.")],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Score a file of responses that you already have."""
    settings = load_settings(config, **flags)
    # ppcv.toml's column names describe question files, so only the flags apply here.
    options = {name: flags.get(name) for name in FILE_FLAGS}
    dataset = load_responses(file, kind=settings.kind, scored_by=scored_by(settings), **options)
    for note in (dataset.kind_line, *dataset.notes):
        notice(note)
    rows, kinds = dataset.questions, set(dataset.questions["kind"])
    check_kinds(kinds, settings, ())
    pairs = list(zip(gold_questions(rows), map(Response.of_text, rows["response"]), strict=True))
    with closing(Grader.of(settings)) as grader:
        if any(kind_named(kind).needs_grader_model for kind in kinds):
            pairs = _with_judgements(pairs, grader, settings)
        graded = grader.grade_all(pairs)
    shown = _as_frame(rows["question_id"], graded)
    print_frame(shown, output_format)
    if scored := shown["is_correct"].count():
        notice(f"{shown['is_correct'].sum()} of {scored} are correct.")
    if "score" in shown:
        notice(f"The mean score is {shown['score'].sum() / scored:.3f}.")
    if errors := [each.error for each in graded if each.error]:
        raise PpcvError(f"{len(errors)} of {len(graded)} responses have no score. {errors[0]}")


def _with_judgements(pairs: Sequence[Pair], grader: Grader, settings: Settings) -> list[Pair]:
    """Check the grader model, then put its reply on each response that needs one."""
    # Imported late, so that the other kinds load no engine.
    from ppcv.core.runtime.concurrency import together
    from ppcv.core.runtime.judging import ask_grader, check_grader
    from ppcv.core.runtime.models import Models

    table = settings.grader
    assert table is not None

    async def judge(asked: GoldQuestion, response: Response) -> Pair:
        if chat := grader.grading_chat(asked, response):
            judgement = await ask_grader(model, table, chat)
            response = replace(response, judgement=judgement, judged_gold=asked.gold)
        return asked, response

    with closing(Models()) as models:
        model = models.open_helper(table, settings)
        models.submit(check_grader(model, table)).result()
        return models.submit(together(judge(*pair) for pair in pairs)).result()


def _as_frame(ids: pl.Series, graded: Sequence[Graded]) -> pl.DataFrame:
    """A row for each response. Scores and errors get columns only where there are any to show."""
    columns = [
        ids.alias("id"),
        pl.Series("answer", [each.answer and each.answer.answer for each in graded], pl.String),
        pl.Series("is_correct", [each.is_correct for each in graded], pl.Boolean),
    ]
    main = [each.scores[0].value if each.scores else None for each in graded]
    if set(main) - {0, 1, None}:
        columns.append(pl.Series("score", main, pl.Float64))
    others = [dict(each.scores[1:]) for each in graded]
    for name in dict.fromkeys(name for scores in others for name in scores):
        columns.append(pl.Series(f"score_{name}", [s.get(name) for s in others], pl.Float64))
    if any(each.error for each in graded):
        columns.append(pl.Series("error", [each.error for each in graded], pl.String))
    return pl.DataFrame(columns)
