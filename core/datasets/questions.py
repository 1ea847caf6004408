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
from ppcv.core.datasets.columns import CHOICE_NAMES, GOLD_NAMES, ID_NAMES, Column, Columns
from ppcv.core.datasets.gold_labels import Way
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.inline_choices import Options, split_question
from ppcv.core.datasets.limits import MAX_QUESTION_CHARACTERS
from ppcv.core.datasets.table import Row, Table, counted, quoted
from ppcv.core.store.export import json_text

QUESTION_COLUMNS = {
    "question": (
        *("question.stem", "question", "questions", "question_text", "problem", "problem_text"),
        *("prompt", "query", "stem", "instruction", "input", "text"),
    ),
    "id": ID_NAMES,
    "answer": (*GOLD_NAMES, "correct", "label", "solution"),
    "choices": CHOICE_NAMES,
    "paraphrases": ("paraphrases", "paraphrase"),
    "answer_from_0": (),
    "answer_from_1": (),
}
_CONTEXT_NAMES = ("body", "passage", "context")


def read_questions(table: Table) -> pl.DataFrame:
    """Every row as a question. What the user should know is added to the table's notes."""
    columns = Columns(table)
    question_columns = _question_columns(columns, table)
    id_column = columns.find_one("id")
    gold_column, way = _gold_column(columns)
    option_columns = columns.find_list("choices", OPTION_PREFIXES)
    paraphrase_columns = columns.find_list("paraphrases", ("paraphrase",))
    used = [*question_columns, *option_columns, *paraphrase_columns, id_column, gold_column]
    may_have_options = table.reading.columns.get("choices") != ""

    stems, raws, paraphrases = [], [], []
    for row in table.rows:
        stem, options = _question_text(row, question_columns), None
        if may_have_options:
            stem, options = _take_options(stem, row, option_columns)
        stems.append(stem)
        raws.append(RawGold(row, gold_column.value(row), options))
        paraphrases.append(_paraphrases(row, paraphrase_columns, stem, options))
    return pl.DataFrame(
        {
            "question_id": _ids(table, id_column, stems, [raw.options for raw in raws]),
            "question": stems,
            **gold_columns(raws, table, way),
            "paraphrases": _list_column(paraphrases),
            "extra": [_extra(row, used) for row in table.rows],
        }
    )


def gold_columns(raws: Sequence[RawGold], table: Table, way: Way | None) -> dict[str, pl.Series]:
    return {
        "gold": pl.Series(read_golds(raws, table, way), dtype=pl.String),
        "choices": _list_column([raw.options.texts if raw.options else None for raw in raws]),
        "labels": _list_column([raw.options.labels if raw.options else None for raw in raws]),
    }


def _list_column(lists: Sequence[list[str] | None]) -> pl.Series:
    # Polars builds a Series for each Python list, which is far slower than decoding JSON.
    texts = [json.dumps(items) if items else None for items in lists]
    return pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.String))


def _question_columns(columns: Columns, table: Table) -> list[Column]:
    found = columns.find("question")
    if "question" in table.reading.columns or not (context := columns.named(_CONTEXT_NAMES)):
        return found
    parts = f"{quoted(context[0].name)} followed by {quoted(found[0].name)}"
    table.note(f"each question is {parts}; --column question=NAME changes that.")
    return [context[0], *found]


def _gold_column(columns: Columns) -> tuple[Column, Way | None]:
    for way in ("from_0", "from_1"):
        if (column := columns.find_one(f"answer_{way}")).spellings:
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
    table: Table, column: Column, stems: list[str], options: list[Options | None]
) -> list[str]:
    first_use: dict[str, int] = {}
    ids = []
    hashed = 0
    for index, row in enumerate(table.rows):
        content = (stems[index], options[index])
        question_id = cell_text(column.value(row), row, "id")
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
    if column.spellings and hashed:
        table.note(f"{counted(hashed, 'row')} without an id got one from the question.")
    if repeats := len(ids) - len(first_use):
        kept = counted(repeats, "repeated question")
        table.note(f"{kept} kept, with -2, -3 and so on after the id.")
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
    """What is left of a row once the used columns are taken out, as JSON."""
    values = dict(row.values)
    for column in used:
        for spelling in column.spellings:
            _remove(values, spelling, column.path)
    # "algebra" and "algebra " must fall in one group when SQL slices by subject.
    text = json_text({k: clean(v) if isinstance(v, str) else v for k, v in sorted(values.items())})
    check_unicode(text, row)
    return text


def _remove(values: dict[str, Any], key: str, path: tuple[str, ...]) -> None:
    if path and isinstance(values.get(key), dict):
        values[key] = dict(values[key])
        _remove(values[key], path[0], path[1:])
    if not path or not values.get(key):
        values.pop(key, None)
