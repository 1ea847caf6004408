"""Showing a question set as a run would read and ask it, with no model and no database."""

from typing import Annotated

import polars as pl
from typer import Argument, Option

from ppcv.cli.options import (
    FILE_FLAGS,
    SELECTION_FLAGS,
    Config,
    Flags,
    OutputFormat,
    flags_for,
    with_flags,
)
from ppcv.cli.output import notice, print_frame, say
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.settings import Settings, load_settings
from ppcv.core.model.settings.prompts import LIKELIHOOD
from ppcv.core.runtime.prompts import as_plain_text, conversation, likelihood_prompt, solve_prompt
from ppcv.core.runtime.specs import read_dataset, with_prompts
from ppcv.core.store.questions import questions_of

_SHOWN = (
    *("question", "gold", "choices", "labels", "paraphrases", "kind"),
    *("system_turn", "earlier_turns", "passage", "unit", "tools"),
)


@with_flags(FILE_FLAGS | SELECTION_FLAGS | flags_for("model", "tokenizer", "method", "preset"))
def data(
    flags: Flags,
    dataset: Annotated[str, Argument(help="A file, a benchmark's name, hf:OWNER/NAME, or demo.")],
    prompt: Annotated[
        bool, Option("--prompt", help="Show each question's prompt as it will be sent.")
    ] = False,
    output_format: OutputFormat = "table",
    config: Config = None,
) -> None:
    """Show how a set of questions is read."""
    settings = load_settings(config, **flags)
    questions = read_dataset(dataset, settings).questions
    shown = questions.select(pl.col("question_id").alias("id"), *_SHOWN)
    if prompt:
        shown = shown.with_columns(prompt=_prompts(with_prompts(questions, settings), settings))
    if output_format != "table":
        print_frame(shown, output_format)
    elif prompt:
        for question_id, text, tools in shown["id", "prompt", "tools"].rows():
            say(f"--- {question_id}", "bold")
            say(f"{text}\n[tools]\n{tools}" if tools else text)
    else:
        print_frame(shown.select(c.name for c in shown.drop("kind") if c.count()), output_format)


def _prompts(questions: pl.DataFrame, settings: Settings) -> pl.Series:
    """Each question's prompt as text, under the chat template if a tokenizer is known."""
    prompts, is_scored = settings.prompts, settings.method == LIKELIHOOD
    asked = questions_of(questions)
    # A server's name for its model need not be a tokenizer's.
    if name := settings.tokenizer or (not settings.server and settings.model):
        tokenizer = Tokenizer(name)
        if is_scored:
            return pl.Series(likelihood_prompt(tokenizer, prompts, q)[0].text for q in asked)
        return pl.Series(solve_prompt(tokenizer, prompts, q, q.text).text for q in asked)
    chats = [conversation(prompts, question, is_scored=is_scored) for question in asked]
    if not prompts.chat:
        return pl.Series(map(as_plain_text, chats))
    notice("To see the prompts inside the model's chat template, add --tokenizer NAME.")
    return pl.Series("\n".join(f"[{role}]\n{text}" for role, text in chat) for chat in chats)
