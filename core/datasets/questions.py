"""Turning a table's rows into a frame of questions."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

import polars as pl

from ppcv.core.datasets.cells import find_control_character
from ppcv.core.datasets.columns import Column
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.golds import read_golds
from ppcv.core.datasets.layout import Layout, RowQuestion, join_sentences
from ppcv.core.datasets.table import RowError, Table, counted, name_key, quoted
from ppcv.core.model.question import Turn

_TEXTS = ("extra", "used_columns", "system_turn", "passage", "unit")


def read_questions(table: Table) -> pl.DataFrame:
    """Read every valid row as a question, and add to the table's notes."""
    layout = Layout(table)
    questions = []
    by_id: dict[str, RowQuestion] = {}
    for row in table.rows:
        try:
            question = layout.read(row)
            if question.given_id:
                _check_same_question(question, by_id.setdefault(question.given_id, question))
            questions.append(question)
        except RowError as error:
            table.add_fault(row, error)
    golds = read_golds([question.raw for question in questions], table, layout.style)
    at_fault = {id(row) for row, _ in table.faults}
    is_valid = [id(question.raw.row) not in at_fault for question in questions]
    questions, golds = [*compress(questions, is_valid)], [*compress(golds, is_valid)]
    table.raise_or_note_faults(len(questions))
    _note_control_characters(table, layout)
    reading = table.reading
    if reading.takes_flags and not (any(golds) or reading.scored_by):
        cause = f"the column {quoted(layout.gold.name)} is empty: " if layout.gold else ""
        remedy = "If a column has them, pass --column answer=NAME; or give a scorer or a rubric."
        table.note(f"{cause}no gold answers, so there will be no accuracy. {remedy}")
    return question_frame(_unique_ids(table, layout.id, questions), questions, golds)


def question_frame(
    ids: Sequence[str], questions: Sequence[RowQuestion], golds: Sequence[str | None]
) -> pl.DataFrame:
    """The columns of `Dataset.questions`, all but the kind's."""
    options = [question.raw.options for question in questions]
    return pl.DataFrame(
        {
            "question_id": ids,
            "question": [question.stem for question in questions],
            "gold": pl.Series(golds, dtype=pl.String),
            "choices": _list_column([each.texts if each else None for each in options]),
            "labels": _list_column([each.labels if each else None for each in options]),
            "paraphrases": _list_column([question.paraphrases for question in questions]),
            **{name: _text_column(getattr(q, name) for q in questions) for name in _TEXTS},
            "earlier_turns": _text_column(turns_text(q.earlier_turns) for q in questions),
            "tools": _text_column(question.raw.tools for question in questions),
            "written_gold": _text_column(
                q.raw.value.strip() if isinstance(q.raw.value, str) else "" for q in questions
            ),
        }
    )


def turns_text(turns: Sequence[Turn]) -> str:
    """The turns as a JSON list, or "" if there are none."""
    return json_text([turn._asdict() for turn in turns]) if turns else ""


def _text_column(texts: Iterable[str]) -> pl.Series:
    return pl.Series([text or None for text in texts], dtype=pl.String)


def _note_control_characters(table: Table, layout: Layout) -> None:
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


def _list_column(lists: Sequence[Sequence[str] | None]) -> pl.Series:
    # Polars builds a Series for each Python list, which is far slower than decoding JSON.
    texts = [json.dumps(items) if items else None for items in lists]
    return pl.Series(texts, dtype=pl.String).str.json_decode(pl.List(pl.String))


def _check_same_question(question: RowQuestion, first: RowQuestion) -> None:
    """Raise RowError if two rows with one id ask different questions."""
    if _identity_text(question) != _identity_text(first):
        raise question.raw.row.error(
            f"the id {quoted(question.given_id)} belongs to another question "
            f"({first.raw.row.where}). Give each its own, or pass --column id= "
            "to make ids from the questions."
        )


def _unique_ids(table: Table, column: Column, questions: list[RowQuestion]) -> list[str]:
    """Each question's id: the file's or else a hash of the question, with repeats numbered."""
    ids = [
        q.given_id or hashlib.sha256(_identity_text(q).encode()).hexdigest()[:12] for q in questions
    ]
    hashed = sum(not question.given_id for question in questions)
    if column and hashed:
        table.note(f"{counted(hashed, 'row')} without an id got one from the question.")
    # Rows that differ in a column that the prompt's template takes are different questions.
    templated = [name for name in table.columns if name_key(name) in table.reading.templated]
    cells = [tuple(str(q.raw.row.values.get(name)) for name in templated) for q in questions]
    if repeats := len(ids) - len(set(zip(ids, cells, strict=True))):
        kept = counted(repeats, "repeated question")
        table.note(f"{kept} kept, with -2, -3 and so on after the id.")
    _note_copies(table, questions, ids, cells)
    return _number_repeats(ids)


def _note_copies(
    table: Table, questions: list[RowQuestion], ids: list[str], cells: list[tuple[str, ...]]
) -> None:
    """Note rows that repeat a question under another id. `cells` are what a template takes."""
    first_ids: dict[tuple[str, ...], str] = {}
    copies = [
        (question.raw.row, first)
        for question, own, values in zip(questions, ids, cells, strict=True)
        if (first := first_ids.setdefault((_identity_text(question), *values), own)) != own
    ]
    if copies:
        table.note_rows(
            f"this repeats the question whose id is {quoted(copies[0][1])}. Both are asked, and a "
            "verdict uses their mean score",
            [row for row, _ in copies],
        )


def _identity_text(question: RowQuestion) -> str:
    """The text that tells questions apart: passage, stem, options, earlier turns and tools."""
    options = question.raw.options.texts if question.raw.options else ()
    context = (question.system_turn, turns_text(question.earlier_turns), question.raw.tools)
    return "\0".join(
        [join_sentences(question.passage, question.stem), *options, *filter(None, context)]
    )


def _number_repeats(ids: list[str]) -> list[str]:
    """The ids made unique, with -2, -3 and so on after a repeat."""
    taken = set(ids)
    uses: Counter[str] = Counter()
    unique = []
    for base in ids:
        uses[base] += 1
        while uses[base] > 1 and f"{base}-{uses[base]}" in taken:
            uses[base] += 1
        unique.append(base if uses[base] == 1 else f"{base}-{uses[base]}")
    return unique
