"""Grading responses from anywhere, with no database."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from typer import Argument

from ppcv.cli.options import FILE_FLAGS, Config, Flags, OutputFormat, flags_for, with_flags
from ppcv.cli.output import notice, print_frame
from ppcv.core.datasets import read_responses
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings, load_settings
from ppcv.core.scoring import Graded, Grader, check_judged, doubt_about_dates
from ppcv.core.scoring.judged import as_judgement, grading_chat, read_judgement


@with_flags(FILE_FLAGS | flags_for("kind", "extractor", "scorer"))
def grade(
    flags: Flags,
    file: Annotated[Path, Argument(help="Rows of id, response, gold and, optionally, choices.")],
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Extract and judge the answers in a file of responses."""
    settings = load_settings(config, **flags)
    grader, kind = Grader(settings.extractor, scorer=settings.scorer), settings.kind
    # ppcv.toml's column names describe question files, so only the flags apply here.
    rows = read_responses(file, kind=kind, **{n: flags.get(n) for n in FILE_FLAGS}).to_dicts()
    graded = (
        _judge(rows, grader, settings)
        if kind == "judged"
        else [
            grader.grade(
                row["response"],
                row["gold"],
                kind=kind,
                choices=row["choices"] or (),
                labels=row["labels"] or (),
                is_multi_select=", " in (row["gold"] or "") and bool(row["choices"]),
                row={"gold": row["gold"], **json.loads(row["row"])},
            )
            for row in rows
        ]
    )
    shown = pl.DataFrame(
        [(row["id"], each.answer, each.is_correct) for row, each in zip(rows, graded, strict=True)],
        schema={"id": pl.String, "answer": pl.String, "is_correct": pl.Boolean},
        orient="row",
    )
    print_frame(shown, output_format)
    if kind != "judged" and (doubt := doubt_about_dates(row["gold"] for row in rows)):
        notice(doubt)
    if scored := shown["is_correct"].count():
        notice(f"{shown['is_correct'].sum()} of {scored} are correct.")
    if unread := sum(bool(row["gold"]) for row in rows) - scored if kind == "judged" else 0:
        raise PpcvError(
            f"{unread} of the grader's replies said neither correct nor incorrect, so is_correct "
            "is empty there. Name a better model in [grader], or raise its max_tokens."
        )


def _judge(rows: list[dict[str, Any]], grader: Grader, settings: Settings) -> list[Graded]:
    # Not at the top, so that the other kinds load no engine.
    from ppcv.core.engines.responses import generate_response
    from ppcv.core.runtime.concurrency import together
    from ppcv.core.runtime.models import Models

    check_judged(settings, ())

    async def judge(row: dict[str, Any]) -> Graded:
        found = grader.extract(row["response"], kind="judged")
        if found is None or row["gold"] is None:
            return Graded(found.answer if found else None, None if row["gold"] is None else False)
        assert settings.grader is not None
        model, question = models.grader, Question(row["id"], row["question"])
        chat = grading_chat(settings.grader.rubric, question, row["gold"], found.answer)
        prompt, most = model.tokenizer.chat_prompt(chat), settings.grader.max_tokens
        reply = await generate_response(model.engine, model.tokenizer, prompt, (), max_tokens=most)
        text = "".join(reply.tokens or model.tokenizer.pieces(reply.token_ids))
        return Graded(found.answer, read_judgement(as_judgement(text, reply.finish_reason)))

    with closing(Models()) as models:
        models.open_grader(settings)
        return models.submit(together(map(judge, rows))).result()
