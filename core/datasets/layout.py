"""Which columns of a table hold which part of a question, and one row read by that."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ppcv.core.datasets import marked_choices
from ppcv.core.datasets.cells import as_list, cell_text, is_blank, parse_collection
from ppcv.core.datasets.chats import Chat, read_chat
from ppcv.core.datasets.choices import OPTION_PREFIXES, check_options, read_options
from ppcv.core.datasets.columns import CHOICE_NAMES, GOLD_NAMES, ID_NAMES, Column, Columns
from ppcv.core.datasets.context import find_context, needed_columns, passage_text, question_parts
from ppcv.core.datasets.extras import extra_columns_reader
from ppcv.core.datasets.gold_conventions import gold_reader
from ppcv.core.datasets.gold_labels import GoldStyle
from ppcv.core.datasets.golds import RawGold
from ppcv.core.datasets.inline_choices import OptionList, Split, split_question
from ppcv.core.datasets.limits import MAX_QUESTION_CHARACTERS
from ppcv.core.datasets.table import Row, RowError, Table, listed, name_key, quoted
from ppcv.core.datasets.tools import TOOL_NAMES, find_tools_column, read_tools
from ppcv.core.model.question import Turn

QUESTION_COLUMNS = {
    "question": (
        *("question.stem", "question", "questions", "question_text", "problem", "problem_text"),
        *("prompt", "query", "stem", "instruction", "input", "text", "messages", "conversations"),
    ),
    "id": ID_NAMES,
    "answer": (*GOLD_NAMES, "correct", "label", "solution", "tool_calls", "expected_tool_calls"),
    "choices": CHOICE_NAMES,
    "wrong_answers": marked_choices.WRONG_NAMES,
    "paraphrases": ("paraphrases", "paraphrase"),
    "aliases": ("aliases", "answer_aliases", "alternative_answers", "alternate_answers"),
    "context": (),
    "system": (),
    "unit": (),
    "tools": TOOL_NAMES,
    "answer_from_0": (),
    "answer_from_1": (),
}
_SAMPLE_SIZE = 200


class RowQuestion(NamedTuple):
    """One row's question. Its gold is still raw, since golds are read all together."""

    given_id: str
    stem: str
    raw: RawGold
    paraphrases: Sequence[str] = ()
    system_turn: str = ""
    earlier_turns: tuple[Turn, ...] = ()
    passage: str = ""
    unit: str = ""
    # JSON objects of the columns without a role, and of those with one.
    extra: str = "{}"
    used_columns: str = ""


class Layout:
    """Finds the column for each part of a question, and reads rows by them."""

    def __init__(self, table: Table) -> None:
        columns, reading = Columns(table), table.reading
        self.question = question_parts(columns, table)
        self.id = columns.find_one("id")
        self.gold, self.style = _gold_column(columns)
        self.aliases = columns.find_one("aliases")
        self._table = table
        self.tools = find_tools_column(columns, table)
        if reading.kind == "tool" and not self.tools:
            raise table.error("has no column of tools to send. Pass --column tools=NAME.")
        self.has_options = reading.columns.get("choices") != "" and not self.tools
        self.options = columns.find_list("choices", OPTION_PREFIXES) if self.has_options else []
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
        hidden = [self.gold, self.aliases, self.scores, *self.wrong]
        shown = [self.id, *self.question, *self.options, *self.paraphrases, self.tools]
        columns.take(hidden + shown)
        rows, chats = self._sample_rows(table)
        if not self.gold and any(chat.reply or chat.calls for chat in chats):
            table.note("the gold is the reply that ends each chat.")
        self.roles = find_context(columns, table, rows, [chat.asked for chat in chats])
        if "context" not in reading.columns:
            columns.take(column for role in self.roles.values() for column in role)
            self.roles["context"] += self._templated_context(columns, table, rows, chats)
        shown += [column for role in self.roles.values() for column in role]
        self.used = hidden + shown
        # A template takes its values from the other columns, and so never from a gold.
        untemplated = [c for c in shown if c and name_key(c.name) not in reading.templated]
        self._read_extra = extra_columns_reader(table, hidden + untemplated)
        self._read_gold = gold_reader(self.gold)
        is_open = reading.scored_by and not columns.is_filled(self.gold)
        self._splits_options = reading.kind == "choice" or not (reading.kind or is_open)
        picks = sum(split_question(chat.asked).reads_as_choice for chat in chats)
        self._is_mostly_choice = picks >= len(chats) / 2

    def read(self, row: Row) -> RowQuestion:
        """A row's question with its options, raw gold, paraphrases and context, or a RowError."""
        chat = self._read_chat(row)
        stem = chat.asked
        if chat.calls and not self.tools:
            raise row.error("the chat ends in a tool call, but no tools are sent. Add `tools`.")
        reply = chat.calls if self.tools else chat.reply
        gold = self._read_gold(row) if self.gold else reply
        raw = RawGold(row, gold, None)
        if not is_blank(scores := self.scores.value(row)):
            raw = marked_choices.from_scores(row, scores, gold)
        elif self.wrong:
            raw = marked_choices.from_wrong_answers(row, self.wrong, gold, stem)
        elif self.has_options:
            stem, options = self._split_options(stem, row)
            raw = RawGold(row, gold, options)
        paraphrases = _read_paraphrases(row, self.paraphrases, stem, raw.options)
        listing = "".join(raw.options.texts) if raw.options else ""
        if (length := max(map(len, [stem, *paraphrases])) + len(listing)) > MAX_QUESTION_CHARACTERS:
            raise row.error(
                f"the question has {length:,} characters, and the limit is "
                f"{MAX_QUESTION_CHARACTERS:,}. Shorten it, or look for a misplaced quote."
            )
        aliases = [cell_text(each, row, "alias") for each in as_list(self.aliases.value(row))]
        tools = read_tools(self.tools.value(row), row, self._table)
        passage, system, unit = (
            passage_text([column.value(row) for column in self.roles[role]], row)
            for role in ("context", "system", "unit")
        )
        return RowQuestion(
            cell_text(self.id.value(row), row, "id"),
            stem,
            raw._replace(aliases=aliases, tools=tools),
            paraphrases,
            "\n\n".join(filter(None, (system, chat.system))),
            chat.earlier,
            "" if f"{passage} " in stem or f"{passage}\n" in stem else passage,
            unit,
            *self._read_extra(row),
        )

    def _read_chat(self, row: Row) -> Chat:
        """The row's question as a chat, with its several columns joined. Raises if it is empty."""
        *before, last = (column.value(row) for column in self.question)
        chat = read_chat(last, row)
        parts = [passage_text(value, row) for value in before]
        text = join_sentences(*parts, cell_text(chat.asked, row, "question"))
        if not text:
            raise row.error(
                f"the question is empty (column {quoted(self.question[-1].name)}). "
                "Fill it in or remove the row."
            )
        return chat._replace(asked=text)

    def _sample_rows(self, table: Table) -> tuple[list[Row], list[Chat]]:
        """Evenly spaced rows whose question can be read, and their chats."""
        rows, chats = [], []
        for row in table.rows[:: max(1, len(table.rows) // _SAMPLE_SIZE)]:
            with suppress(RowError):  # It is reported when the row is read.
                chats.append(self._read_chat(row))
                rows.append(row)
        return rows, chats

    def _templated_context(
        self, columns: Columns, table: Table, rows: list[Row], chats: list[Chat]
    ) -> list[Column]:
        """The other columns that the questions seem to need. Raises if no template sends one."""
        parts = {column.spellings for column in (*self.question, self.gold) if column.path}
        free = [column for column in columns.named(table.columns) if column.spellings not in parts]
        passages = [[column.value(row) for column in self.roles["context"]] for row in rows]
        asked = [
            "".join((chat.asked, *(turn.content for turn in chat.earlier), *map(str, passage)))
            for chat, passage in zip(chats, passages, strict=True)
        ]
        golds = [str(self.gold.value(row) or "") for row in rows]
        needed = needed_columns(free, rows, asked, golds)
        if table.reading.reader:  # It has chosen what to send.
            return [column for column in needed if name_key(column.name) in table.reading.templated]
        for column in needed:
            if name_key(column.name) not in table.reading.templated:
                joined = "+".join(each.name for each in (*self.roles["context"], *needed))
                kept = "+".join(each.name for each in self.roles["context"])
                raise table.error(
                    f"has a column {quoted(column.name)} that the questions seem to need. To send "
                    f"it before each question, pass --column {shlex.quote(f'context={joined}')}. "
                    f"To ask without it, pass --column {shlex.quote(f'context={kept}')}."
                )
        return needed

    def _split_options(self, text: str, row: Row) -> tuple[str, OptionList | None]:
        """The question less any options written in it, and its options from there or a column."""
        given = read_options(row, self.options) if self.options else None
        stem, inline, is_sure, _ = split_question(text) if self._splits_options else Split(text)
        if inline and given is None and (is_sure or self._is_mostly_choice):
            return stem, check_options(inline, row)
        if inline and given and given.texts in (inline.texts, inline.labels):
            return stem, inline
        return text, given


def join_sentences(*parts: str) -> str:
    """The parts as one text, with a full stop after any but the last that lacks one."""
    *before, last = parts
    sentences = [f"{part}." if part[-1].isalnum() and last else part for part in before if part]
    return " ".join([*sentences, last]).strip()


def _gold_column(columns: Columns) -> tuple[Column, GoldStyle | None]:
    """The gold's column, and its style if the column is declared as an index from 0 or 1."""
    for style in ("from_0", "from_1"):
        if column := columns.find_one(f"answer_{style}"):
            return column, style
    return columns.find_one("answer"), None


def _read_paraphrases(
    row: Row, columns: Sequence[Column], question: str, options: OptionList | None
) -> list[str]:
    values: list[Any] = [column.value(row) for column in columns]
    if len(values) == 1:
        values = _split_paraphrases(values[0], row, question)
    texts = [text for value in values if (text := cell_text(value, row, "paraphrase"))]
    for index, text in enumerate(texts):
        stem, inline, *_ = split_question(text)
        if options and inline and inline.texts == options.texts:
            texts[index] = stem
    return texts


def _split_paraphrases(value: Any, row: Row, question: str) -> list[Any]:
    """The paraphrases in one cell: a list, or text split at any | or newline the question lacks."""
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
