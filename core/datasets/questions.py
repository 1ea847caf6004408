"""A table's rows as questions."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from ppcv.core.datasets.cells import cell_text, check_unicode, clean, parse_collection
from ppcv.core.datasets.choices import OPTION_PREFIXES, check_options, read_options
from ppcv.core.datasets.columns import (
    CHOICE_NAMES,
    GOLD_NAMES,
    ID_NAMES,
    QUESTION_NAMES,
    Column,
    Columns,
    other_values,
)
from ppcv.core.datasets.gold_labels import Way
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.inline_choices import Options, split_question
from ppcv.core.datasets.limits import MAX_QUESTION_CHARACTERS
from ppcv.core.datasets.table import Reading, Row, Table, counted, quoted
from ppcv.core.store.export import json_text

QUESTION_COLUMNS = {
    "question": QUESTION_NAMES,
    "id": ID_NAMES,
    "answer": (*GOLD_NAMES, "correct", "label", "solution"),
    "choices": CHOICE_NAMES,
    "paraphrases": ("paraphrases", "paraphrase"),
    "answer_from_0": (),
    "answer_from_1": (),
}
SCHEMA = pl.Schema(
    {
        "question_id": pl.String(),
        "question": pl.String(),
        "gold": pl.String(),
        "choices": pl.List(pl.String),
        "labels": pl.List(pl.String),
        "paraphrases": pl.List(pl.String),
        "extra": pl.String(),
    }
)
_CONTEXT_NAMES = ("body", "passage", "context")


def read_questions(table: Table, reading: Reading) -> pl.DataFrame:
    """Every row as a question. What the user should know is added to the table's notes."""
    columns = Columns(table, reading)
    question_columns = _question_columns(columns, table, reading)
    id_column = columns.find_one("id")
    gold_column, way = _gold_column(columns)
    option_columns = columns.find_list("choices", OPTION_PREFIXES)
    paraphrase_columns = columns.find_list("paraphrases", ("paraphrase",))
    used = [*question_columns, *option_columns, *paraphrase_columns]
    used += [column for column in (id_column, gold_column) if column]
    may_have_options = reading.columns.get("choices") != ""

    stems, raws, paraphrases = [], [], []
    for row in table.rows:
        stem, options = _question_text(row, question_columns), None
        if may_have_options:
            stem, options = _take_options(stem, row, option_columns)
        stems.append(stem)
        raws.append(RawGold(row, gold_column.value(row) if gold_column else None, options))
        paraphrases.append(_paraphrases(row, paraphrase_columns, stem, options))
    return pl.DataFrame(
        {
            "question_id": _ids(table, id_column, stems, [raw.options for raw in raws]),
            "question": stems,
            "gold": read_golds(raws, table, reading, way),
            **option_lists(raws),
            "paraphrases": _list_column(paraphrases),
            "extra": [_extra(row, used) for row in table.rows],
        },
        schema=SCHEMA,
    )


def option_lists(raws: Sequence[RawGold]) -> dict[str, pl.Series]:
    return {
        "choices": _list_column([raw.options.texts if raw.options else None for raw in raws]),
        "labels": _list_column([raw.options.labels if raw.options else None for raw in raws]),
    }


def _list_column(lists: Sequence[list[str] | None]) -> pl.Series:
    # Polars builds a Series for each Python list, which is far slower than decoding JSON.
    texts = [json.dumps(items) if items else None for items in lists]
    return pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.String))


def _question_columns(columns: Columns, table: Table, reading: Reading) -> list[Column]:
    found = columns.find("question")
    if "question" in reading.columns or not (context := columns.named(_CONTEXT_NAMES)):
        return found
    table.notes.append(
        f"{table.name}: each question is {quoted(context[0].name)} followed by "
        f"{quoted(found[0].name)}; --column question=NAME changes that."
    )
    return [context[0], *found]


def _gold_column(columns: Columns) -> tuple[Column | None, Way | None]:
    for way in ("from_0", "from_1"):
        if column := columns.find_one(f"answer_{way}"):
            return column, way
    return columns.find_one("answer"), None


def _question_text(row: Row, columns: Sequence[Column]) -> str:
    *context, text = [cell_text(column.value(row), row, "question") for column in columns]
    if context:
        sentences = [f"{part}." if part[-1].isalnum() else part for part in context if part]
        text = " ".join([*sentences, text]).strip()
    if not text:
        raise row.error(
            f"the question is empty (column {quoted(columns[-1].name)}). "
            "Fill it in or remove the row."
        )
    _check_length(len(text), row, "question")
    return text


def _check_length(length: int, row: Row, what: str) -> None:
    if length > MAX_QUESTION_CHARACTERS:
        raise row.error(
            f"the {what} has {length:,} characters, and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it, or look for a misplaced quote."
        )


def _take_options(text: str, row: Row, columns: Sequence[Column]) -> tuple[str, Options | None]:
    given = read_options(row, columns) if columns else None
    stem, inline = split_question(text)
    if given is None:
        return stem, inline and check_options(inline, row)
    _check_length(len(text) + sum(map(len, given.texts)), row, "question with its options")
    if inline and given.texts in (inline.texts, inline.labels):
        return stem, inline
    return text, given


def _paraphrases(
    row: Row, columns: Sequence[Column], question: str, options: Options | None
) -> list[str]:
    values: list[Any] = [column.value(row) for column in columns]
    if len(values) == 1:
        values = _split_paraphrases(values[0], row, question)
    texts = [text for value in values if (text := cell_text(value, row, "paraphrase"))]
    for index, text in enumerate(texts):
        _check_length(len(text), row, "paraphrase")
        stem, inline = split_question(text)
        if options and inline and inline.texts == options.texts:
            texts[index] = stem
    return texts


def _split_paraphrases(value: Any, row: Row, question: str) -> list[Any]:
    if isinstance(value, list):
        return value
    text = cell_text(value, row, "paraphrase")
    if isinstance(items := parse_collection(text), list):
        return items
    if re.match(r"""\[\s*['"]""", text):
        raise row.error(f'the paraphrases {quoted(text)} are not a valid list. Write ["a", "b"].')
    # A bar or a line break that the question also has belongs to the text, as in |x|.
    separators = [re.escape(mark) for mark in "|\n" if mark not in question]
    return re.split("|".join(separators), text) if separators else [text]


def _ids(
    table: Table, column: Column | None, stems: list[str], options: list[Options | None]
) -> list[str]:
    first_use: dict[str, int] = {}
    ids = []
    hashed = 0
    for index, row in enumerate(table.rows):
        content = (stems[index], options[index])
        question_id = cell_text(column.value(row), row, "id") if column else ""
        if not question_id:
            question_id = _content_id(*content)
            hashed += 1
        elif question_id in first_use:
            first = first_use[question_id]
            if content != (stems[first], options[first]):
                raise row.error(
                    f"the id {quoted(question_id)} belongs to another question "
                    f"({table.rows[first].where}). Give each its own, or pass --column id= "
                    "to make ids from the questions."
                )
        first_use.setdefault(question_id, index)
        ids.append(question_id)
    if column and hashed:
        table.notes.append(
            f"{table.name}: {counted(hashed, 'row')} without an id got one from the question."
        )
    if repeats := len(ids) - len(first_use):
        table.notes.append(
            f"{table.name}: {counted(repeats, 'repeated question')} kept, with -2, -3 and so on "
            "after the id."
        )
    return _suffix_repeats(ids)


def _content_id(stem: str, options: Options | None) -> str:
    content = "\0".join([stem, *(options.texts if options else ())])
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def _suffix_repeats(ids: list[str]) -> list[str]:
    taken = set(ids)
    uses: Counter[str] = Counter()
    unique = []
    for base in ids:
        uses[base] += 1
        while uses[base] > 1 and f"{base}-{uses[base]}" in taken:
            uses[base] += 1
        unique.append(base if uses[base] == 1 else f"{base}-{uses[base]}")
    return unique


def _extra(row: Row, used: Sequence[Column]) -> str:
    values = other_values(row, used)
    if not values:
        return "{}"
    text = json_text({key: _extra_value(values[key]) for key in sorted(values)})
    check_unicode(text, row)
    return text


def _extra_value(value: Any) -> Any:
    # "algebra" and "algebra " must fall in one group when SQL slices by subject.
    return clean(value) if isinstance(value, str) else value
