"""The option that a gold names, whether by its label, its text or its index.

One gold can fit in several ways: "2" may be an option's text, the second option or the third.
A file keeps to one style, so the style that fits all its golds decides.
"""

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ppcv.core.datasets.cells import parse_collection
from ppcv.core.datasets.inline_choices import OptionList
from ppcv.core.datasets.numbers import read_number
from ppcv.core.datasets.table import Reading, Row, RowError, Table, listed, quoted

GoldStyle = Literal["label", "text", "from_0", "from_1"]

_STYLE_WORDS: dict[GoldStyle, str] = {
    "label": "as a label",
    "text": "as an option's text",
    "from_0": "counting from 0",
    "from_1": "counting from 1",
}
_LABEL = re.compile(
    r"(?:option |choice )?[(\[]?([a-z]|[0-9]{1,2})(?:[)\].:]+\s*(.*))?", re.IGNORECASE | re.DOTALL
)
_INDEX = re.compile(r"([0-9]{1,2})(?:\.0)?")
_BETWEEN = re.compile(r",? and |\s*[,;|&]\s*|(?<=[A-Z)]) (?=[A-Z(])")
_MAY_BE_SEVERAL = re.compile(
    rf"[A-Z]{{2,}}|\[.*\]|\(?\w\d?\)?(?:(?:{_BETWEEN.pattern})\(?\w\d?\)?)+"
)
_LATEX_TEXT = re.compile(r"\$?\\(?:text|textbf|mathrm)\{(.*)\}\$?")


class ChoiceGold(NamedTuple):
    row: Row
    text: str
    options: OptionList
    # The file's format has types, and it gave this gold as text: it is no index.
    is_typed_text: bool


def several_options(value: Any, options: OptionList) -> list[Any]:
    """Split a gold such as "A, C" that needs several options at once. Empty for any other gold."""
    if isinstance(value, str):
        text = value.strip()
        if not _MAY_BE_SEVERAL.fullmatch(text) or _folded(text) in map(_folded, options.texts):
            return []
        is_run = list(text) == [label for label in options.labels if label in text]
        value = list(text) if is_run else parse_collection(text) or _BETWEEN.split(text)
    if not isinstance(value, list):
        return []
    if len(value) == len(options.labels) and all(mark in (0, 1, "0", "1") for mark in value):
        return [label for label, mark in zip(options.labels, value, strict=True) if int(mark)]
    return value


def resolve_labels(
    golds: Sequence[ChoiceGold], table: Table, style: GoldStyle | None
) -> list[str | None]:
    """Each gold's label, or None if it names no option. `style` is the user's, if they gave one."""
    fits = [_label_by_style(gold) for gold in golds]
    valid = [index for index, fit in enumerate(fits) if fit and (not style or style in fit)]
    for index in sorted(set(range(len(golds))).difference(valid)):
        error = _no_option_error(golds[index], table.reading, style, len(valid) < len(golds) / 2)
        table.add_fault(golds[index].row, error)
    labels = _agreed_labels(
        [golds[i] for i in valid], [fits[i] for i in valid], table.reading, style
    )
    by_index = dict(zip(valid, labels, strict=True))
    return [by_index.get(index) for index in range(len(golds))]


def _agreed_labels(
    golds: list[ChoiceGold],
    fits: list[dict[GoldStyle, str]],
    reading: Reading,
    style: GoldStyle | None,
) -> list[str]:
    """Each gold's label, read in the user's style or else in the styles that fit all golds."""
    if style:
        return [fit[style] for fit in fits]
    shared = set(_STYLE_WORDS).intersection(*fits)
    numbers = [fit for gold, fit in zip(golds, fits, strict=True) if _INDEX.fullmatch(gold.text)]
    # Where a file mixes letters and numbers, the numbers may still keep to one style.
    for_numbers = shared or set(_STYLE_WORDS).intersection(*numbers) or {"label", "text"}
    labels = []
    for gold, fit in zip(golds, fits, strict=True):
        styles = for_numbers if _INDEX.fullmatch(gold.text) else shared or set(_STYLE_WORDS)
        labels.append(_pick_label(gold, {w: fit[w] for w in fit if w in styles}, reading))
    return labels


def _pick_label(gold: ChoiceGold, fit: dict[GoldStyle, str], reading: Reading) -> str:
    """The one label that these styles give a gold. Raises if there is none, or it is ambiguous."""
    if not fit:
        raise gold.row.error(
            f"the gold {quoted(gold.text)} is an index, but the file's golds do not all count "
            "from 0 or all from 1. Correct the one that is out of range, or write letters."
        )
    if len(set(fit.values())) == 1:
        return next(iter(fit.values()))
    if gold.is_typed_text or not _INDEX.fullmatch(gold.text):
        for style in ("label", "text"):
            if style in fit:
                return fit[style]
    meanings = " or ".join(f"{label} {_STYLE_WORDS[style]}" for style, label in fit.items())
    flags = " or ".join(
        f"--column answer_{style}=NAME" for style in fit if style.startswith("from")
    )
    can_pass = flags and "answer_from_0" in reading.usual_names
    raise gold.row.error(
        f"the gold {quoted(gold.text)} could be option {meanings}, and the other rows do not "
        f"settle it. Write the option's letter{reading.flag_remedy(flags) if can_pass else ''}."
    )


def _label_by_style(gold: ChoiceGold) -> dict[GoldStyle, str]:
    """The option that a gold names in each style that fits: label, text, or index from 0 or 1."""
    texts, labels = gold.options
    fit: dict[GoldStyle, str] = {}
    if label := _as_label(gold.text, gold.options):
        fit["label"] = label
    # A letter needs no slow search among texts that are all longer.
    is_letter = gold.text in labels and gold.text.isalpha() and min(map(len, texts)) > 2
    spell = str if is_letter or gold.text in texts else _folded
    wanted = spell(gold.text)
    matches = [label for label, text in zip(labels, texts, strict=True) if spell(text) == wanted]
    if len(matches) == 1:
        fit["text"] = matches[0]
    if "label" not in fit and (index := _INDEX.fullmatch(gold.text)):
        position = int(index[1])
        if position < len(labels):
            fit["from_0"] = labels[position]
        if 0 < position <= len(labels):
            fit["from_1"] = labels[position - 1]
    return fit


def _as_label(text: str, options: OptionList) -> str | None:
    """The label that a text such as "b" or "(B) glass" names, or None."""
    text = unicodedata.normalize("NFKC", text)
    text = text.removesuffix(".0") if _INDEX.fullmatch(text) else _LATEX_TEXT.sub(r"\1", text)
    if not (match := _LABEL.fullmatch(text)):
        return None
    label = match[1].upper()
    letters = list(string.ascii_uppercase[: len(options.labels)])
    known = letters if label.isalpha() and options.labels[0].isdigit() else options.labels
    if label not in known:
        return None
    position = known.index(label)
    if match[2] and _folded(match[2]) != _folded(options.texts[position]):
        return None
    return options.labels[position]


def _folded(text: str) -> str:
    """The text for comparison: a plain number, or without case, extra spaces and a final stop."""
    return read_number(text, "point") or " ".join(text.casefold().split()).rstrip(".")


def _no_option_error(
    gold: ChoiceGold, reading: Reading, style: GoldStyle | None, is_common: bool
) -> RowError:
    options = listed(f"{label}: {text}" for text, label in zip(*gold.options, strict=True))
    not_choice = ""
    if reading.required == "question" and is_common:
        not_choice = reading.flag_remedy("--column choices= if the questions have no options")
    read_as = f", {_STYLE_WORDS[style]}," if style else ""
    return gold.row.error(
        f"the gold {quoted(gold.text)}{read_as} does not name exactly "
        f"one of the options {options}. Write the option's label{not_choice}."
    )
