"""A table's rows as questions."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.datasets import chats, marked_choices
from ppcv.core.datasets.cells import cell_text, find_control_character, is_blank, parse_collection
from ppcv.core.datasets.choices import OPTION_PREFIXES, check_options, read_options
from ppcv.core.datasets.columns import CHOICE_NAMES, GOLD_NAMES, ID_NAMES, Column, Columns
from ppcv.core.datasets.extras import extra_reader
from ppcv.core.datasets.gold_conventions import gold_reader
from ppcv.core.datasets.gold_labels import Way
from ppcv.core.datasets.golds import RawGold, read_golds
from ppcv.core.datasets.inline_choices import Options, split_question
from ppcv.core.datasets.limits import MAX_QUESTION_CHARACTERS
from ppcv.core.datasets.table import Row, RowError, Table, counted, listed, quoted

QUESTION_COLUMNS = {
    "question": (
        *("question.stem", "question", "questions", "question_text", "problem", "problem_text"),
        *("prompt", "query", "stem", "instruction", "input", "text", "messages", "conversations"),
    ),
    "id": ID_NAMES,
    "answer": (*GOLD_NAMES, "correct", "label", "solution"),
    "choices": CHOICE_NAMES,
    "wrong_answers": marked_choices.WRONG_NAMES,
    "paraphrases": ("paraphrases", "paraphrase"),
    "answer_from_0": (),
    "answer_from_1": (),
}
_CONTEXT_NAMES = ("body", "passage", "context", "article", "paragraph")


class _Question(NamedTuple):
    given_id: str
    stem: str
    raw: RawGold
    paraphrases: list[str]
    extra: str


class _Layout:
    """Which columns of a table hold which part of a question."""

    def __init__(self, table: Table) -> None:
        columns = Columns(table)
        self.question = _question_columns(columns, table)
        self.id = columns.find_one("id")
        self.gold, self.way = _gold_column(columns)
        self.has_options = table.reading.columns.get("choices") != ""
        self.options = columns.find_list("choices", OPTION_PREFIXES)
        self.scores, self.wrong = Column(), []
        if self.has_options and not self.options:
            self.scores = next(iter(columns.named(marked_choices.SCORE_NAMES)), Column())
            self.wrong = columns.find_list("wrong_answers", marked_choices.WRONG_PREFIXES)
        if self.wrong:
            table.note(
                f"the options are the gold and {listed(column.name for column in self.wrong)}, "
                "shuffled; --column choices= asks the questions without them."
            )
        self.paraphrases = columns.find_list("paraphrases", ("paraphrase",))
        self.used = [*self.question, *self.options, *self.wrong, *self.paraphrases]
        self.used += [self.id, self.gold, self.scores]
        self._read_gold, self._read_extra = gold_reader(self.gold), extra_reader(table, self.used)

    def read(self, row: Row) -> _Question:
        stem, gold = _question_text(row, self.question), self._read_gold(row)
        raw = RawGold(row, gold, None)
        if not is_blank(scores := self.scores.value(row)):
            raw = marked_choices.from_scores(row, scores, gold)
        elif self.wrong:
            raw = marked_choices.from_wrong_answers(row, self.wrong, gold, stem)
        elif self.has_options:
            stem, options = _take_options(stem, row, self.options)
            raw = RawGold(row, gold, options)
        if raw.options:
            length = len(stem) + sum(map(len, raw.options.texts))
            _check_length(length, row, "question with its options")
        paraphrases = _paraphrases(row, self.paraphrases, stem, raw.options)
        given_id = cell_text(self.id.value(row), row, "id")
        return _Question(given_id, stem, raw, paraphrases, self._read_extra(row))


def read_questions(table: Table) -> pl.DataFrame:
    """Every sound row as a question. What the user should know is added to the table's notes."""
    layout = _Layout(table)
    questions = []
    by_id: dict[str, _Question] = {}
    for row in table.rows:
        try:
            question = layout.read(row)
            if question.given_id:
                _check_same(question, by_id.setdefault(question.given_id, question))
            questions.append(question)
        except RowError as error:
            table.set_aside(row, error)
    golds = read_golds([question.raw for question in questions], table, layout.way)
    at_fault = {id(row) for row, _ in table.faults}
    is_sound = [id(question.raw.row) not in at_fault for question in questions]
    questions, golds = [*compress(questions, is_sound)], [*compress(golds, is_sound)]
    table.settle_faults(len(questions))
    _note_changes(table, layout)
    if table.reading.takes_flags and not any(golds):
        cause = f"the column {quoted(layout.gold.name)} is empty: " if layout.gold.spellings else ""
        remedy = "If a column has them, pass --column answer=NAME."
        table.note(f"{cause}no gold answers, so there will be no accuracy. {remedy}")
    return pl.DataFrame(
        {
            "question_id": _ids(table, layout.id, questions),
            "question": [question.stem for question in questions],
            **gold_columns(golds, [question.raw for question in questions]),
            "paraphrases": _list_column([question.paraphrases for question in questions]),
            "extra": [question.extra for question in questions],
        }
    )


def gold_columns(golds: list[str | None], raws: Sequence[RawGold]) -> dict[str, pl.Series]:
    return {
        "gold": pl.Series(golds, dtype=pl.String),
        "choices": _list_column([raw.options.texts if raw.options else None for raw in raws]),
        "labels": _list_column([raw.options.labels if raw.options else None for raw in raws]),
    }


def _note_changes(table: Table, layout: _Layout) -> None:
    """Tell the user where the model will not see exactly what the file has."""
    names = {name for column in layout.used for name in column.spellings}
    controls = [
        (row, found)
        for row in table.rows
        if (found := find_control_character([row.values.get(name) for name in names]))
    ]
    if controls:
        table.note_rows(
            f"there is a control character at {quoted(controls[0][1])}. One that starts a LaTeX "
            "command is read as its backslash, which JSON needs doubled; any other is removed",
            [row for row, _ in controls],
        )
    column = layout.question[-1]
    table.note_rows(
        "the question is the user's last message, and the others are not sent; --column "
        f"question={column.name}.0.content+{column.name}.1.content joins two",
        [row for row in table.rows if len(chats.as_messages(column.value(row))) > 1],
    )


def _list_column(lists: Sequence[list[str] | None]) -> pl.Series:
    # Polars builds a Series for each Python list, which is far slower than decoding JSON.
    texts = [json.dumps(items) if items else None for items in lists]
    return pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.String))


def _question_columns(columns: Columns, table: Table) -> list[Column]:
    found = columns.find("question")
    context = [column for column in columns.named(_CONTEXT_NAMES) if columns.is_filled(column)]
    if "question" in table.reading.columns or not context:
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
    values = [column.value(row) for column in columns]
    if messages := chats.as_messages(values[-1]):
        values[-1] = chats.asked(messages, row)
    *context, text = [cell_text(value, row, "question") for value in values]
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


def _check_same(question: _Question, first: _Question) -> None:
    if (question.stem, question.raw.options) != (first.stem, first.raw.options):
        raise question.raw.row.error(
            f"the id {quoted(question.given_id)} belongs to another question "
            f"({first.raw.row.where}). Give each its own, or pass --column id= "
            "to make ids from the questions."
        )


def _ids(table: Table, column: Column, questions: list[_Question]) -> list[str]:
    ids = [q.given_id or _content_id(q.stem, q.raw.options) for q in questions]
    hashed = sum(not question.given_id for question in questions)
    if column.spellings and hashed:
        table.note(f"{counted(hashed, 'row')} without an id got one from the question.")
    if repeats := len(ids) - len(set(ids)):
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
