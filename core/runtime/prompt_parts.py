"""What a run's prompts take from files: each row's own columns, and few-shot examples."""

import difflib
import json
import logging
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from ppcv.core.datasets import load_dataset
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.load import take
from ppcv.core.datasets.table import counted, listed, name_key
from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings
from ppcv.core.model.settings.prompts import KindPrompt, Prompts
from ppcv.core.runtime.prompts import fill, scored_texts, template_for
from ppcv.core.store.questions import questions_of

log = logging.getLogger(__name__)

_STATEMENT = "The answer is"
_USUAL_SHOTS = 5


@dataclass(frozen=True)
class _Example:
    """A question from a file of few-shot examples."""

    question: Question
    # The first of its golds, and the whole response if the file has one. Either may be empty.
    gold: str
    solution: str


def with_prompt_parts(questions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The questions with the columns template_values and example_turns."""
    values: list[str | None] = [None] * questions.height
    examples = values.copy()
    for kind in questions["kind"].unique(maintain_order=True):
        prompt = settings.prompts.of_kind(kind)
        if not (prompt.column_names or isinstance(prompt.examples, str)):
            continue
        rows = questions.with_row_index("at").filter(kind=kind)
        rows = _with_template_values(rows, prompt, f"[prompts.{kind}]")
        asked = questions_of(rows)
        pool = _read_examples(prompt, asked[0], settings)
        for at, own, question in zip(rows["at"], rows["template_values"], asked, strict=True):
            values[at] = own
            examples[at] = _example_turns(pool, question, settings.prompts) if pool else None
    return questions.with_columns(
        template_values=pl.Series(values, dtype=pl.String),
        example_turns=pl.Series(examples, dtype=pl.String),
    )


def _with_template_values(rows: pl.DataFrame, prompt: KindPrompt, where: str) -> pl.DataFrame:
    """Add each row's values for the template's placeholders, as JSON.

    They come from the file's other columns only, so a gold never reaches a prompt.
    """
    extras = list(map(_other_columns, rows["extra"]))
    known = {key for extra in extras for key in extra}
    names = [name for name in prompt.column_names if name_key(name) in known]
    for name in sorted(set(prompt.column_names) - {*names, "context", "unit"}):
        if close := difflib.get_close_matches(name_key(name), known, n=1, cutoff=0.75):
            raise InputError(
                f"The template of {where} has {{{name}}}, and the questions have no such column. "
                f"Did you mean {{{close[0]}}}?"
            )
        log.warning("{%s} in %s is sent as written: it names no column, or the gold.", name, where)
    values = [{name: _as_text(extra.get(name_key(name))) for name in names} for extra in extras]
    texts = [json_text(each) if each else None for each in values]
    return rows.with_columns(template_values=pl.Series(texts, dtype=pl.String))


def _other_columns(extra: str) -> dict[str, object]:
    """A row's extra columns from their JSON, by `name_key`."""
    return {name_key(name): value for name, value in json.loads(extra).items()}


def _as_text(value: object) -> str:
    """A cell as a prompt shows it: a list of texts as paragraphs, and other values as JSON."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n\n".join(value)
    return "" if value is None else value if isinstance(value, str) else json_text(value)


def _read_examples(prompt: KindPrompt, like: Question, settings: Settings) -> list[_Example]:
    """The examples in the prompt's file that suit a question such as `like`, in a seeded order."""
    if not isinstance(prompt.examples, str):
        return []
    rows = load_dataset(
        prompt.examples,
        columns=settings.columns,
        encoding=settings.encoding,
        decimal=settings.decimal,
        skip_bad_rows=settings.skip_bad_rows,
        kind=None if like.kind == "choice" else like.kind,
        templated=prompt.column_names,
    ).questions.filter(pl.col("choices").is_null() == (not like.choices))
    where = f"[prompts.{like.kind}], for {listed([prompt.examples])},"
    rows = _with_template_values(take(rows, rows.height, settings.seed), prompt, where)
    examples = [
        _Example(question, (gold or "").split(ANY_OF)[0], _solution(question, gold, *cells))
        for question, (gold, *cells) in zip(
            questions_of(rows), rows["gold", "written_gold", "extra"].rows(), strict=True
        )
    ]
    if not (answered := [each for each in examples if each.gold or each.solution]):
        raise InputError(
            f"{prompt.examples} has no question of this kind with an answer. Add some."
        )
    return answered


def _solution(question: Question, gold: str | None, written_gold: str | None, extra: str) -> str:
    """An example's whole response: a column's, or its gold as written if that shows working."""
    columns = _other_columns(extra)
    written = "" if question.choices else written_gold or ""
    is_worked = written.count(" ") > (gold or "").count(" ") + 1
    return _as_text(columns.get("response") or columns.get("solution")) or (
        written if is_worked else ""
    )


def _example_turns(pool: list[_Example], question: Question, prompts: Prompts) -> str | None:
    """A question's few-shot turns, as JSON: the pool's first examples other than itself.

    Giving all questions the same examples lets a server reuse their prefix.
    """
    prompt, own = prompts.of_kind(question.kind), _loose_key(question)
    shots = _USUAL_SHOTS if prompt.shots is None else prompt.shots
    others = (each for each in pool if _loose_key(each.question) != own)
    if len(drawn := [*islice(others, shots)]) < shots:
        raise InputError(
            f"{prompt.examples} has {counted(len(drawn), 'example')} for the question "
            f"{question.question_id}, and shots is {shots}. Add some, or lower shots."
        )
    turns = [turn for example in drawn for turn in _turns_of(example, question, prompts)]
    return json_text(turns) if turns else None


def _loose_key(question: Question) -> tuple[str, ...]:
    """A key that ignores a question's case, spacing and order of options."""
    parts = (f"{question.passage or ''}{question.text}".rstrip("?.!"), *sorted(question.choices))
    return tuple("".join(part.casefold().split()) for part in parts)


def _turns_of(example: _Example, question: Question, prompts: Prompts) -> list[dict[str, str]]:
    """An example as turns, asked as `question` is. `scored` is a turn's text for likelihood."""
    shown, gold = replace(example.question, is_multi_select=question.is_multi_select), example.gold
    if not shown.choices:
        shown = replace(shown, kind=question.kind, labels=question.labels)
    template = template_for(prompts, shown)
    asked = {"role": "user", "content": fill(template, shown)}
    stated = f"{_STATEMENT} {gold}." if _STATEMENT in template else gold
    answer = {"role": "assistant", "content": example.solution or stated}
    if shown.labels and gold:
        scored = template_for(prompts, shown, is_scored=True)
        texts = dict(zip(shown.labels, scored_texts(prompts, shown), strict=True))
        asked["scored"] = fill(scored, shown, is_scored=True)
        answer["scored"] = ALL_OF.join(texts.get(label, label) for label in gold.split(ALL_OF))
    return [*(turn._asdict() for turn in shown.earlier_turns), asked, answer]
