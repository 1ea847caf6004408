"""The columns that are sent with a question and held fixed: its passage, system turn and unit."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import median
from typing import Any

from ppcv.core.datasets.cells import cell_text, is_blank, parse_collection
from ppcv.core.datasets.columns import Column, Columns
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.table import Row, Table, listed, name_key, quoted

_PASSAGES = ("passage", "context", "article", "paragraph", "passages", "contexts", "paragraphs")
# These may as well hold a tag or a file's name.
_PASSAGES_IF_PROSE = (
    *("instruction", "instructions", "body", "input", "contract", "document", "documents"),
    *("story", "premise", "abstract", "scenario", "excerpt", "transcript", "dialogue"),
)
_TEXT_KEYS = ("text", "contexts", "sentences", "content", "passage_text", "paragraph_text")
# Written about a question or its answer, and so not for the model to see.
_COMMENTARY = re.compile(
    "answer|solution|expla|rationale|reason|justif|support|evidence|facts|decomp|steps|cot$|hint"
    "|response|output|completion|generation|predict|rubric|criteria|note|comment|feedback|meta"
    "|question|original|paraphr|transl|url|link|licen|citation|refer|gold|label|correct|^test|tests$"
)
_REFERS_TO_TEXT = re.compile(r"(?i)\b(?:passage|text|above|below|according to|this|these)\b")
_NO_UNIT = re.compile(r"[\d.]+|(?i:unit|chapter)\b.*|[A-Z][a-z]{3,}\b.*")
_NOT_LETTERS = re.compile(r"[\W\d]")
_LONG_TEXT = 80
# Beyond the longest opening of a word problem.
_LONGEST_PART = 300


def passage_text(value: Any, row: Row) -> str:
    """Join a text, a list of texts or titled documents. Any other object is shown as JSON."""
    if isinstance(value, str) and value.startswith(('["', "['")):
        value = parse_collection(value) or value
    if isinstance(value, dict):
        if not (key := next((key for key in _TEXT_KEYS if key in value), None)):
            return json_text(value)
        title, text = value.get("title"), value[key]
        value = [title, text]
        if isinstance(title, list) and isinstance(text, list) and len(title) == len(text):
            value = [list(pair) for pair in zip(title, text, strict=True)]
    if isinstance(value, list):
        return "\n\n".join(filter(None, (passage_text(item, row) for item in value)))
    return cell_text(value, row, "context")


def question_parts(columns: Columns, table: Table) -> list[Column]:
    """The question's columns, with a word problem's body or an instruction's input."""
    found = columns.find("question")
    if "question" in table.reading.columns:
        return found

    def short(name: str) -> list[Column]:
        return _columns_where(
            columns, table, [name], lambda texts: _median_len(texts) <= _LONGEST_PART
        )

    after = short("input") if name_key(found[0].name) == "instruction" else []
    if len(parts := [*short("body"), *found, *after]) > 1:
        joined = " followed by ".join(quoted(part.name) for part in parts)
        table.note(f"each question is {joined}; --column question=NAME changes that.")
    return parts


def find_context(
    columns: Columns, table: Table, rows: Sequence[Row], asked: Sequence[str]
) -> dict[str, list[Column]]:
    """The columns for each role: those that the user names, or else those of a usual name."""
    prose = [
        column
        for column in _columns_where(columns, table, _PASSAGES_IF_PROSE, _are_prose)
        if not _repeats_questions(asked, (_text_in(column.value(row)) for row in rows))
    ]
    usual = {
        "context": _columns_where(columns, table, _PASSAGES, bool) + prose,
        "system": _columns_where(columns, table, ["system_prompt", "system_message"], bool)
        or _columns_where(columns, table, ["system"], _are_prose),
        "unit": [unit] if (unit := find_unit_column(columns, table)) else [],
    }
    roles = {}
    for role, found in usual.items():
        if role in table.reading.columns:
            found = columns.find(role)
        elif found:
            found.sort(key=lambda column: table.columns.index(column.spellings[0]))
            names = listed(column.name for column in found)
            table.note(f"{names} is sent as each question's {role}; --column {role}= sends none.")
        roles[role] = found
    return roles


def find_unit_column(columns: Columns, table: Table) -> Column:
    if "unit" in table.reading.columns:
        return columns.find_one("unit")
    return next(iter(_columns_where(columns, table, ["unit", "units"], _are_units)), Column())


def needed_columns(
    free: Sequence[Column], rows: Sequence[Row], asked: Sequence[str], golds: Sequence[str]
) -> list[Column]:
    """Those of the columns without a role that these rows' questions seem to need."""
    answers = Counter(question for question, _ in set(zip(asked, golds, strict=True)))
    # One question with several golds is really several questions.
    are_alike = sum(answers[question] > 1 for question in asked) > len(asked) / 2
    needed = []
    for column in free:
        texts = [_text_in(column.value(row)).strip() for row in rows]
        if _COMMENTARY.search(name_key(column.name)) or len(set(texts) - {""}) < 2:
            continue
        if _repeats_questions(asked, texts):
            continue
        cases = {*zip(asked, texts, golds, strict=True)}
        tells_apart = len({case[:2] for case in cases}) >= 0.9 * len(cases)
        is_long = _median_len(texts) >= max(_LONG_TEXT, 1.5 * _median_len(asked))
        related = sum(map(_seems_to_need, asked, golds, texts, [column.name] * len(rows)))
        if (are_alike and tells_apart and _are_prose(texts)) or (
            is_long and related >= sum(map(bool, texts)) / 3
        ):
            needed.append(column)
    return needed


def _seems_to_need(question: str, gold: str, text: str, name: str) -> bool:
    """Whether the question shares a word with a cell or refers to a text, or its gold is there."""
    words, found = ({*re.findall(r"\w{4,}", each.lower())} for each in (question, f"{name} {text}"))
    is_related = words & found or _REFERS_TO_TEXT.search(question) or (gold and gold in text)
    return bool(text and is_related)


def _repeats_questions(asked: Sequence[str], texts: Iterable[str]) -> bool:
    """Whether a column holds the questions themselves, as a prompt or a program for them does."""
    repeats = sum(
        (_NOT_LETTERS.sub("", question) or question) in _NOT_LETTERS.sub("", text)
        for question, text in zip(asked, texts, strict=True)
    )
    return repeats > len(asked) / 3


def _columns_where(
    columns: Columns, table: Table, names: Sequence[str], test: Callable[[list[str]], bool]
) -> list[Column]:
    """The filled columns of these names whose texts pass the test."""

    def texts(column: Column) -> list[str]:
        cells = (column.value(row) for row in table.rows)
        return [str(cell) for cell in cells if not is_blank(cell)]

    return [column for column in columns.named(names) if (found := texts(column)) and test(found)]


def _text_in(value: Any) -> str:
    """All the strings in a nested value, joined by spaces."""
    if isinstance(value, list | dict):
        return " ".join(map(_text_in, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, str) else ""


def _median_len(texts: Sequence[str]) -> float:
    return median([len(text) for text in texts if text] or [0])


def _are_prose(texts: list[str]) -> bool:
    """Whether at least half of the filled texts have three words or more, or are not ASCII."""
    return median(text.count(" ") > 1 or not text.isascii() for text in texts if text) > 0


def _are_units(texts: list[str]) -> bool:
    """Whether these are units of measure, and not the units of a syllabus."""
    return median(not _NO_UNIT.fullmatch(text) for text in texts) > 0
