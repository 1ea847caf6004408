"""What a run's prompts take from files: each row's own columns, and few-shot examples."""

import difflib
import json
import logging
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from ppcv.core.datasets import load_dataset
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.golds import ALL_OF
from ppcv.core.datasets.load import take
from ppcv.core.datasets.table import counted, listed, name_key
from ppcv.core.model.errors import InputError
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.prompts import KindPrompt, Prompts
from ppcv.core.runtime.prompts import fill, scored_texts, template_for
from ppcv.core.scoring import ANY_OF
from ppcv.core.store.questions import question_of
from ppcv.core.store.tables import Row

log = logging.getLogger(__name__)

_STATEMENT = "The answer is"
_USUAL_SHOTS = 5


def with_prompt_parts(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The questions with the columns template_values and example_turns."""
    values: list[str | None] = [None] * questions.height
    examples = values.copy()
    for kind in questions["kind"].unique(maintain_order=True):
        prompt = settings.prompts.of_kind(kind)
        if not (prompt.column_names or isinstance(prompt.examples, str)):
            continue
        rows = questions.with_row_index("at").filter(kind=kind).to_dicts()
        _add_values(rows, prompt, f"[prompts.{kind}]")
        pool = _read_examples(prompt, rows[0], settings)
        for row in rows:
            values[row["at"]] = row["template_values"]
            examples[row["at"]] = _draw(pool, question_of(row), settings.prompts) if pool else None
    return questions.with_columns(
        template_values=pl.Series(values, dtype=pl.String),
        example_turns=pl.Series(examples, dtype=pl.String),
    )


def _add_values(rows: list[Row], prompt: KindPrompt, where: str) -> None:
    """Only a row's other columns can be named, so a gold never reaches a prompt."""
    extras = [{name_key(k): v for k, v in json.loads(row["extra"]).items()} for row in rows]
    known = {key for extra in extras for key in extra}
    names = [name for name in prompt.column_names if name_key(name) in known]
    for name in sorted(set(prompt.column_names) - {*names, "context", "unit"}):
        if close := difflib.get_close_matches(name_key(name), known, n=1, cutoff=0.75):
            raise InputError(
                f"The template of {where} has {{{name}}}, and the questions have no such column. "
                f"Did you mean {{{close[0]}}}?"
            )
        log.warning("{%s} in %s is the gold or no column, and is sent as written.", name, where)
    for row, extra in zip(rows, extras, strict=True):
        values = {name: _as_text(extra.get(name_key(name))) for name in names}
        row["template_values"] = json_text(values) if values else None


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n\n".join(value)
    return "" if value is None else value if isinstance(value, str) else json_text(value)


def _read_examples(prompt: KindPrompt, like: Row, settings: Settings) -> list[Row]:
    """The file's questions that have an answer to show, in a seeded order."""
    if not isinstance(prompt.examples, str):
        return []
    questions = load_dataset(
        prompt.examples,
        columns=settings.columns,
        encoding=settings.encoding,
        decimal=settings.decimal,
        skip_bad_rows=settings.skip_bad_rows,
        kind=None if like["kind"] == "choice" else like["kind"],
        templated=prompt.column_names,
    ).questions
    fitting = questions.filter(pl.col("choices").is_null() == (not like["choices"]))
    ordered = take(fitting, fitting.height, settings.seed).to_dicts()
    rows = [row for row in ordered if row["gold"] or _solution(row)]
    if not rows:
        raise InputError(
            f"{prompt.examples} has no question of this kind with an answer. Add some."
        )
    _add_values(rows, prompt, f"[prompts.{like['kind']}], for {listed([prompt.examples])},")
    return rows


def _draw(pool: list[Row], question: Question, prompts: Prompts) -> str | None:
    """All questions get the same examples, which a server then reads once, but never themselves."""
    prompt = prompts.of_kind(question.kind)
    own = _gist(question.text, question.passage, question.choices)
    shots = _USUAL_SHOTS if prompt.shots is None else prompt.shots
    others = (row for row in pool if _gist(row["question"], row["passage"], row["choices"]) != own)
    if len(drawn := [*islice(others, shots)]) < shots:
        raise InputError(
            f"{prompt.examples} has {counted(len(drawn), 'example')} for the question "
            f"{question.question_id}, and shots is {shots}. Add some, or lower shots."
        )
    turns = [turn for row in drawn for turn in _exchange(row, question, prompts)]
    return json_text(turns) if turns else None


def _gist(text: str, passage: str | None, choices: Any) -> tuple[str, ...]:
    """The same for a copy that differs in case, spacing or its options' order."""
    parts = (f"{passage or ''}{text}".rstrip("?.!"), *sorted(choices or ()))
    return tuple("".join(part.casefold().split()) for part in parts)


def _exchange(row: Row, question: Question, prompts: Prompts) -> list[Row]:
    """Two turns. `scored` is a turn as the method likelihood has it."""
    example = replace(question_of(row), is_multi_select=question.is_multi_select)
    if not example.choices:
        example = replace(example, kind=question.kind, labels=question.labels)
    template, gold = template_for(prompts, example), (row["gold"] or "").split(ANY_OF)[0]
    asked = {"role": "user", "content": fill(template, example)}
    stated = f"{_STATEMENT} {gold}." if _STATEMENT in template else gold
    answer = {"role": "assistant", "content": _solution(row) or stated}
    if example.labels and gold:
        scored = template_for(prompts, example, is_scored=True)
        texts = dict(zip(example.labels, scored_texts(prompts, example), strict=True))
        asked["scored"] = fill(scored, example, is_scored=True)
        answer["scored"] = ALL_OF.join(texts.get(label, label) for label in gold.split(ALL_OF))
    earlier = [turn._asdict() for turn in example.earlier_turns]
    return [*earlier, asked, answer]


def _solution(row: Row) -> str:
    """The whole response that the file has for an example, if it has more than the answer."""
    extra = {name_key(name): value for name, value in json.loads(row["extra"]).items()}
    written = "" if row["choices"] else row["written_gold"] or ""
    is_worked = written.count(" ") > (row["gold"] or "").count(" ") + 1
    return _as_text(extra.get("response") or extra.get("solution")) or (
        written if is_worked else ""
    )
