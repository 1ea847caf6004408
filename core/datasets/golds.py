"""Reading a file's gold answers into the text that is stored and graded."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from ppcv.core.datasets.cells import cell_text, is_blank, parse_collection
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.gold_labels import ChoiceGold, GoldStyle, resolve_labels, several_options
from ppcv.core.datasets.inline_choices import OptionList
from ppcv.core.datasets.numbers import choose_decimal_mark, read_number
from ppcv.core.datasets.table import Row, RowError, Table, quoted
from ppcv.core.datasets.tools import read_calls
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.kind import KindName
from ppcv.core.scoring import find_boxes, kind_of
from ppcv.core.scoring.json_values import canonical

_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|#{2,})")
_ACCOUNTING = re.compile(r"\([$€£]?[0-9]+(?:\.[0-9]+)?\)|[0-9][0-9.,]*-")
_FINAL_LINE = re.compile(r"\n(?:A|Answer|Final answer): *(.+)\Z", re.IGNORECASE)
_FINAL_SENTENCE = re.compile(r"[Tt]he (?:final )?answer is:? ((?:[^.\n]|\.\d){1,60})\.?\Z")
_VERDICT = re.compile(
    r"(?i)(yes|no|true|false)(?:[.,;:!]\s+|\s+[-–—]\s+|\s+\(|\s*\n\s*| (?=because ))"
    r"(?!(?:yes|no|true|false)(?:,|$))(?!(?<=no\. )\d+ [\w ]+$)(?=.*[^\W\d_]{2})\S+\s+\S"
)
_INNER_ANSWERS = ("value", "text", "aliases", "spans", "number")
# Among numbers, these mark an empty cell. "None" may be an answer.
_MISSING_WORDS = r"n/?a|n\.a\.|<na>|nan|null|[-–—]+|\?|tbd"
_MISSING = re.compile(_MISSING_WORDS, re.IGNORECASE)
# The golds of these kinds are kept whole.
_VERBATIM = ("json", "judged", "open")
_ODD_GOLDS = {
    # "Na" is sodium.
    "a missing value. If so, empty the cell": re.compile(rf"(?!Na$)(?i:{_MISSING_WORDS}|none)"),
    "a worked solution. If so, add #### and the answer, or pass --kind judged": re.compile(
        "(?s).{201,}"
    ),
}


class RawGold(NamedTuple):
    row: Row
    value: Any
    options: OptionList | None
    aliases: Sequence[str] = ()
    tools: str = ""


def read_golds(
    raws: Sequence[RawGold], table: Table, style: GoldStyle | None = None
) -> list[str | None]:
    """Each row's gold as text, or None. They are read together, as one alone can be ambiguous."""
    if table.reading.kind == "tool" or any(raw.tools for raw in raws):
        return [_tool_gold(raw, table) for raw in raws]
    values = [_inner_answers(raw.value, table) for raw in raws]
    filled = [value for value in values if not is_blank(value)]
    kind = table.reading.kind or ("json" if sum(map(_is_json, filled)) > len(filled) / 2 else None)
    if kind == "json":
        values = [raw.value for raw in raws]
    answers: list[list[str]] = [[] for _ in raws]
    choices: list[tuple[int, ChoiceGold]] = []
    written: list[tuple[int, str]] = []
    needs_all = set()
    for index, (raw, value) in enumerate(zip(raws, values, strict=True)):
        if raw.options and (parts := several_options(value, raw.options)):
            needs_all.add(index)
            value = parts
        try:
            accepted = _accepted_answers(raw._replace(value=value), table, style, kind)
        except RowError as error:
            table.add_fault(raw.row, error)
            continue
        for item, text in accepted:
            if raw.options:
                is_typed_text = isinstance(item, str) and not table.is_spreadsheet
                choices.append((index, ChoiceGold(raw.row, text, raw.options, is_typed_text)))
            elif isinstance(item, str) and kind not in _VERBATIM:
                written.append((index, text))
            else:
                answers[index].append(text)

    labels = resolve_labels([gold for _, gold in choices], table, style)
    for (index, _), label in zip(choices, labels, strict=True):
        answers[index] += [label] if label else []
    typed = sum(map(_is_numeric, filled))
    texts = _read_written([(raws[index].row, text) for index, text in written], typed, table, kind)
    for (index, _), text in zip(written, texts, strict=True):
        answers[index] += [text] if text else []
    return [
        ALL_OF.join(label for label in raw.options.labels if label in texts)
        if raw.options and index in needs_all
        else _join_distinct(texts if raw.options else [*texts, *filter(None, raw.aliases)])
        for index, (raw, texts) in enumerate(zip(raws, answers, strict=True))
    ]


def _read_written(
    golds: list[tuple[Row, str]], typed_numbers: int, table: Table, kind: KindName | None
) -> list[str]:
    """Golds given as text, with their numbers in plain form. A missing one is left empty."""
    present = [gold for gold in golds if not _MISSING.fullmatch(gold[1])]
    known = [text for _, text in present] + ["0"] * typed_numbers
    are_sums = kind == "math" if kind else are_mostly_sums(known)
    missing = {text: "" for _, text in golds if are_sums and known and _MISSING.fullmatch(text)}
    if missing:
        message = f"{quoted(next(iter(missing)))} among numbers is read as no gold"
        table.note_rows(message, [row for row, text in golds if text in missing])
    _note_odd_golds(present if missing else golds, table)
    keeps_numbers = kind == "text" and not (table.has_semicolons or table.reading.decimal)
    mark = "point" if keeps_numbers else choose_decimal_mark(present, table)
    if not (are_sums or mark == "comma"):  # Among names, 007 and 1.10 are names too.
        return [text for _, text in golds]
    return [missing.get(text, read_number(text, mark) or text) for _, text in golds]


def _tool_gold(raw: RawGold, table: Table) -> str | None:
    """A gold of tool calls as JSON text. A bad one is recorded as its row's fault."""
    try:
        return read_calls(raw.value, raw.tools, raw.row, table)
    except RowError as error:
        table.add_fault(raw.row, error)
        return None


def are_mostly_sums(golds: Sequence[str]) -> bool:
    """Whether at least 60% of the golds are numbers or formulas."""
    return sum(kind_of(gold) == "math" for gold in golds) >= len(golds) * 0.6


def _inner_answers(value: Any, table: Table) -> Any:
    """The answers inside the records of SQuAD, TriviaQA and their like, or in a printed list."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        return value[0] if all(isinstance(alias, str) for alias in value[0]) else value
    if isinstance(value, str) and value.startswith(("['", '["' if table.is_spreadsheet else "['")):
        items = parse_collection(value)
        return items if items and all(isinstance(item, str) for item in items) else value
    if isinstance(value, dict) and (
        value.keys() & {"answer_start", "aliases", "spans"} or value.keys() == {"text"}
    ):
        inner = [value[key] for key in _INNER_ANSWERS if not is_blank(value.get(key))]
        return [each for part in inner for each in (part if isinstance(part, list) else [part])]
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        inner = [_inner_answers(item, table) for item in value]
        return [*chain(*inner)] if all(isinstance(each, list) for each in inner) else value
    return value


def _is_json(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value) and not _is_numeric(value)
    is_bracketed = isinstance(value, str) and value.lstrip().startswith(("{", "["))
    return isinstance(value, dict) or (is_bracketed and kind_of(value) == "json")


def _accepted_answers(
    raw: RawGold, table: Table, style: GoldStyle | None, kind: KindName | None
) -> list[tuple[Any, str]]:
    """Each answer that the gold accepts, as the file has it and as text."""
    row, value, options, *_ = raw
    if not options and not isinstance(value, str):
        if _is_json(value) or (kind == "json" and isinstance(value, list)):
            return [(value, json_text(value))]
        if isinstance(value, list) and len(value) > 1 and _is_numeric(value):
            return [(value, _list_text(value, row))]
    if isinstance(value, str):
        value = value.split(ANY_OF)
    answers = []
    for item in value if isinstance(value, list) else [value]:
        text = _list_text(item, row) if _is_numeric(item) else cell_text(item, row, "gold")
        if _SPREADSHEET_ERROR.fullmatch(text) and not (options and text in options.texts):
            raise row.error(
                f"the gold is the spreadsheet error {text}. Correct the cell or empty it."
            )
        if text not in options.texts if options else kind not in _VERBATIM:
            text = final_answer(text, row)
        if text and style and not options:
            raise row.error("the gold is an option's index, but there are no options. Add them.")
        if not options and kind == "json" and text and not canonical(text):
            raise row.error(
                f"the gold {quoted(text)} is not valid JSON, though the kind is json. Correct it."
            )
        may_be_sum = not options and kind in (None, "math")
        if may_be_sum and table.is_spreadsheet and _ACCOUNTING.fullmatch(text):
            number = text.strip("()-")
            raise row.error(
                f"the gold {quoted(text)} may be a negative number as accountants write it. "
                f"Write -{number} or {number}, or \\text{{{text}}} to keep it as it is."
            )
        answers += [(item, text)] if text else []
    return answers


def _is_numeric(value: Any) -> bool:
    """Whether this is a number, or a vector or matrix of them, which is one answer."""
    if isinstance(value, list):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | Decimal)


def _list_text(value: Any, row: Row) -> str:
    """A gold as text, with a list written as [1, 2] at any depth."""
    if not isinstance(value, list):
        return cell_text(value, row, "gold")
    return f"[{', '.join(_list_text(item, row) for item in value)}]" if value else ""


def _join_distinct(texts: list[str]) -> str | None:
    """Accepted answers as one gold text, without repeats. None if there are none."""
    distinct: dict[str, str] = {}
    for text in texts:
        distinct.setdefault(text.casefold() if text.isalpha() else text, text)
    return ANY_OF.join(distinct.values()) or None


def final_answer(text: str, row: Row) -> str:
    """The answer that a worked solution ends in; any other text as it is."""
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


def _note_odd_golds(golds: Sequence[tuple[Row, str]], table: Table) -> None:
    """Add a note if golds look like missing values or worked solutions."""
    for looks_like, doubt in _ODD_GOLDS.items():
        if doubted := [gold for gold in golds if doubt.fullmatch(gold[1])]:
            said = f"the gold {quoted(doubted[0][1])} may be {looks_like}"
            table.note_rows(said, [row for row, _ in doubted])
