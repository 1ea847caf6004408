"""Gold answers in their plain form."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ppcv.core.answers.statements import find_boxes
from ppcv.core.datasets.cells import cell_text
from ppcv.core.datasets.gold_labels import ChoiceGold, Way, gold_labels
from ppcv.core.datasets.inline_choices import Options
from ppcv.core.datasets.numbers import choose_decimal_mark, read_number
from ppcv.core.datasets.table import Row, Table, counted, quoted

_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|#{2,})")
_ACCOUNTING = re.compile(r"\([$€£]?[0-9]+(?:\.[0-9]+)?\)|[0-9][0-9.,]*-")
_FINAL_LINE = re.compile(r"\n(?:A|Answer|Final answer): *(.+)\Z", re.IGNORECASE)
_PLACEHOLDERS = frozenset(("na", "n/a", "nan", "null", "none", "-", "?", "tbd"))
_LONGEST_USUAL_GOLD = 200


class RawGold(NamedTuple):
    row: Row
    value: Any
    options: Options | None


def read_golds(raws: Sequence[RawGold], table: Table, way: Way | None = None) -> list[str | None]:
    """All of a file's golds together, since one row alone can be ambiguous."""
    golds: list[str | None] = []
    choices: dict[int, ChoiceGold] = {}
    written: dict[int, tuple[Row, str]] = {}
    for index, (row, value, options) in enumerate(raws):
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        text = cell_text(value, row, "gold")
        if not (options and text in options.texts):
            text = _final_answer(text, row)
        golds.append(text or None)
        if text and options:
            is_typed_text = isinstance(value, str) and not table.is_spreadsheet
            choices[index] = ChoiceGold(row, text, options, is_typed_text)
        elif text and way:
            raise row.error("the gold is an option's index, but there are no options. Add them.")
        elif text and isinstance(value, str):
            written[index] = (row, text)

    labels = gold_labels([*choices.values()], table.reading, way)
    for index, label in zip(choices, labels, strict=True):
        golds[index] = label
    _check_written([*written.values()], table)
    mark = choose_decimal_mark([*written.values()], table)
    for index, (_, text) in written.items():
        golds[index] = read_number(text, mark) or text
    return golds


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
    final_line = _FINAL_LINE.search(text)
    return final_line[1] if final_line else text


def _check_written(golds: Sequence[tuple[Row, str]], table: Table) -> None:
    for row, text in golds:
        if table.is_spreadsheet and _ACCOUNTING.fullmatch(text):
            number = text.strip("()-")
            raise row.error(
                f"the gold {quoted(text)} may be a negative number as accountants write it. "
                f"Write -{number} or {number}, or \\text{{{text}}} to keep it as it is."
            )
    doubts = {
        "a missing value; empty the cell if there is no answer": [
            gold for gold in golds if gold[1].lower() in _PLACEHOLDERS
        ],
        "a worked solution; end it with #### and the answer": [
            gold for gold in golds if len(gold[1]) > _LONGEST_USUAL_GOLD
        ],
    }
    for doubt, doubted in doubts.items():
        if doubted:
            row, text = doubted[0]
            such = counted(len(doubted), "such row")
            graded = f"the gold {quoted(text)} is graded as written"
            table.note(f"{graded}, but looks like {doubt} ({such}).", row)
