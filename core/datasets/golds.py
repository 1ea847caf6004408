"""Gold answers in their plain form."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ppcv.core.answers import ANY_OF
from ppcv.core.answers.statements import find_boxes
from ppcv.core.datasets.cells import cell_text
from ppcv.core.datasets.gold_labels import ChoiceGold, Way, gold_labels
from ppcv.core.datasets.inline_choices import Options
from ppcv.core.datasets.numbers import choose_decimal_mark, read_number
from ppcv.core.datasets.table import Row, RowError, Table, listed, quoted

_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|#{2,})")
_ACCOUNTING = re.compile(r"\([$€£]?[0-9]+(?:\.[0-9]+)?\)|[0-9][0-9.,]*-")
_FINAL_LINE = re.compile(r"\n(?:A|Answer|Final answer): *(.+)\Z", re.IGNORECASE)
_FINAL_SENTENCE = re.compile(r"[Tt]he (?:final )?answer is:? ((?:[^.\n]|\.\d){1,60})\.?\Z")
_PLACEHOLDERS = frozenset(("na", "n/a", "nan", "null", "none", "-", "?", "tbd"))
_VERDICT = re.compile(
    r"(?i)(yes|no|true|false)(?:[.,;:!]\s+|\s+[-–—]\s+|\s+\(|\s*\n\s*| (?=because ))"
    r"(?!(?:yes|no|true|false)(?:,|$))(?!(?<=no\. )\d+ [\w ]+$)(?=.*[^\W\d_]{2})\S+\s+\S"
)
_INNER_ANSWERS = ("text", "aliases", "spans", "value", "number")
LONGEST_USUAL_GOLD = 200


class RawGold(NamedTuple):
    row: Row
    value: Any
    options: Options | None


def read_golds(raws: Sequence[RawGold], table: Table, way: Way | None = None) -> list[str | None]:
    """All of a file's golds together, since one row alone can be ambiguous."""
    answers: list[list[str]] = [[] for _ in raws]
    choices: list[tuple[int, ChoiceGold]] = []
    written: list[tuple[int, str]] = []
    for index, raw in enumerate(raws):
        try:
            texts = _accepted_answers(raw, table, way)
        except RowError as error:
            table.set_aside(raw.row, error)
            continue
        for value, text in texts:
            if raw.options:
                is_typed_text = isinstance(value, str) and not table.is_spreadsheet
                choices.append((index, ChoiceGold(raw.row, text, raw.options, is_typed_text)))
            elif isinstance(value, str):
                written.append((index, text))
            else:
                answers[index].append(text)

    labels = gold_labels([gold for _, gold in choices], table, way)
    for (index, _), label in zip(choices, labels, strict=True):
        answers[index] += [label] if label else []
    in_rows = [(raws[index].row, text) for index, text in written]
    _note_doubts(in_rows, table)
    mark = choose_decimal_mark(in_rows, table)
    for index, text in written:
        answers[index].append(read_number(text, mark) or text)
    return [_any_of(texts) for texts in answers]


def _accepted_answers(raw: RawGold, table: Table, way: Way | None) -> list[tuple[Any, str]]:
    """Each answer that the gold accepts, as the file has it and as text."""
    row, value, options = raw
    if isinstance(value, dict):
        value = next((value[key] for key in _INNER_ANSWERS if value.get(key)), value)
    if isinstance(value, list) and len(value) > 1:
        if options:
            raise row.error(f"the gold names several options, {listed(value)}. Keep one.")
        if _is_numeric(value):
            return [(value, _list_text(value, row))]
        if all(isinstance(item, str) and read_number(item, "point") for item in value):
            raise row.error(
                f"the gold holds several numbers as text, {listed(value)}. Join them with commas "
                f"if all are needed, or with {ANY_OF.strip()} if any will do."
            )
    if isinstance(value, str):
        value = value.split(ANY_OF)
    answers = []
    for item in value if isinstance(value, list) else [value]:
        text = _list_text(item, row) if _is_numeric(item) else cell_text(item, row, "gold")
        if not (options and text in options.texts):
            text = _final_answer(text, row)
        if text and way and not options:
            raise row.error("the gold is an option's index, but there are no options. Add them.")
        if not options and table.is_spreadsheet and _ACCOUNTING.fullmatch(text):
            number = text.strip("()-")
            raise row.error(
                f"the gold {quoted(text)} may be a negative number as accountants write it. "
                f"Write -{number} or {number}, or \\text{{{text}}} to keep it as it is."
            )
        answers += [(item, text)] if text else []
    return answers


def _is_numeric(value: Any) -> bool:
    """Whether this is a number or a list of them, which is one answer: a vector or a matrix."""
    if isinstance(value, list):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | Decimal)


def _list_text(value: Any, row: Row) -> str:
    if not isinstance(value, list):
        return cell_text(value, row, "gold")
    return f"[{', '.join(_list_text(item, row) for item in value)}]" if value else ""


def _any_of(texts: list[str]) -> str | None:
    if len(texts) > 1:
        distinct: dict[str, str] = {}
        for text in texts:
            distinct.setdefault(text.casefold() if text.isalpha() else text, text)
        texts = [*distinct.values()]
    return ANY_OF.join(texts) or None


def _final_answer(text: str, row: Row) -> str:
    """The answer that a worked solution ends in; any other text as it is."""
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise row.error(f"the gold is the spreadsheet error {text}. Correct the cell or empty it.")
    _, marker, after = text.rpartition("####")
    if marker and not after.strip():
        raise row.error("the gold has nothing after ####. Add the answer.")
    if marker and ("\\boxed" not in after and "\n" not in after.strip()):
        return after.strip()
    if "\\boxed{" in text and (boxes := [*find_boxes(text)]):
        last = max(boxes, key=lambda box: box.start)
        return text[last.start : last.end].strip()
    stated = _FINAL_LINE.search(text) or _FINAL_SENTENCE.search(text) or _VERDICT.match(text)
    return stated[1] if stated else text


def _note_doubts(golds: Sequence[tuple[Row, str]], table: Table) -> None:
    doubts = {
        "a missing value; empty the cell if there is no answer": [
            gold for gold in golds if gold[1].lower() in _PLACEHOLDERS
        ],
        "a worked solution; end it with #### and the answer": [
            gold for gold in golds if len(gold[1]) > LONGEST_USUAL_GOLD
        ],
    }
    for doubt, doubted in doubts.items():
        if doubted:
            graded = f"the gold {quoted(doubted[0][1])} is graded as written"
            table.note_rows(f"{graded}, but looks like {doubt}", [row for row, _ in doubted])
