"""A multiple-choice question's options, in whatever shape the file has them."""

import re
import string
from collections.abc import Sequence
from typing import Any

from ppcv.core.datasets.cells import cell_text, is_blank, parse_collection
from ppcv.core.datasets.columns import Column
from ppcv.core.datasets.inline_choices import OptionList, split_labelled
from ppcv.core.datasets.limits import MAX_CHOICES, MIN_CHOICES
from ppcv.core.datasets.table import Row, listed, name_key, quoted

OPTION_PREFIXES = ("option", "choice", "answer", "options", "choices", "op", "ending", "sol", "")

_LABELLED = re.compile(
    r"[(\[（]?(?P<label>[A-Za-z](?=[)\]）:：．、]|\.(?![A-Z]\.))|[0-9]{1,2}(?=[)\]）]|[.:]\s))"
    r".\s*(?:\(?(?P=label)\)\s*(?=\S))?(?P<text>.+)",
    re.DOTALL,
)
_MATHS = re.compile(r"\$[^$\n]+\$(?!\d)|\\\(.+?\\\)")
_HOW_TO_WRITE = 'Write a JSON list such as ["red", "blue"], or put | between the options.'


def read_options(row: Row, columns: Sequence[Column]) -> OptionList | None:
    """Read a row's options from one column, or one from each of several."""
    values = [column.value(row) for column in columns]
    while values and is_blank(values[-1]):
        values.pop()
    if not values:
        return None
    if len(columns) == 1:
        return _options_in_cell(values[0], row)
    endings = [name_key(column.name)[-1:] for column in columns]
    are_numbered = endings[:2] == ["1", "2"]
    return _labelled_options(values, range(1, len(values) + 1) if are_numbered else None, row)


def check_options(options: OptionList, row: Row) -> OptionList:
    """Return the options, or raise RowError for a bad count, bad labels or an empty text."""
    texts, labels = options
    if not MIN_CHOICES <= len(texts) <= MAX_CHOICES:
        raise row.error(
            f"a question takes {MIN_CHOICES} to {MAX_CHOICES} options, and this one has "
            f"{len(texts)}: {listed(texts)}. {_HOW_TO_WRITE if len(texts) < 2 else 'Remove some.'}"
        )
    if len(set(labels)) != len(texts) or len(labels) != len(texts):
        raise row.error(
            f"{len(texts)} options have the labels {listed(labels)}. Give each its own."
        )
    if not all(texts):
        raise row.error(f"option {labels[texts.index('')]} is empty. Fill it in or remove it.")
    if not all(re.fullmatch("[A-Z]|[0-9]{1,2}", label) for label in labels):
        raise row.error(f"the options are labelled {listed(labels)}. Use letters or digits.")
    return options


def _options_in_cell(value: Any, row: Row) -> OptionList | None:
    """Read options from a list, a dict by label, texts with their labels, or plain text."""
    if not isinstance(value, list | dict):
        return _options_in_text(cell_text(value, row, "choices cell"), row)
    if isinstance(value, dict):
        fields = _with_lower_keys(value)
        if "text" in fields:
            if is_blank(fields["text"]):
                return None
            if not isinstance(fields["text"], list):
                raise row.error(f"the choices hold a single option. {_HOW_TO_WRITE}")
            return _labelled_options(fields["text"], fields.get("label"), row)
        # Parquet gives every row all the keys, and the order of a JSON object's keys means nothing.
        labels = sorted(
            (key for key in fields if fields[key] is not None), key=lambda k: k.zfill(2)
        )
        return (
            _labelled_options([fields[label] for label in labels], labels, row) if labels else None
        )
    if value and all(isinstance(item, dict) and "text" in _with_lower_keys(item) for item in value):
        items = [_with_lower_keys(item) for item in value]
        given = [item.get("label") for item in items]
        has_labels = any(label is not None for label in given)
        return _labelled_options(
            [item["text"] for item in items], given if has_labels else None, row
        )
    return _labelled_options(value, None, row) if value else None


def _options_in_text(text: str, row: Row) -> OptionList | None:
    """Read options from a printed list, from labels such as "A)", or by a separator."""
    if (collection := parse_collection(text)) is not None:
        return _options_in_cell(collection, row)
    labelled = split_labelled(text)
    if labelled and not _has_unlabelled_tail(labelled.texts):
        return check_options(labelled, row)
    # A bar or a semicolon inside a formula belongs to it, as in $|x|$.
    outside_maths = _MATHS.sub(lambda maths: "x" * len(maths[0]), text)
    for separator in (r"\n+", r" \| ", r"\|\n*", ";"):
        cuts = list(re.finditer(separator, outside_maths))
        if cuts and not re.match(r"""\[\s*['"]|\{['"]""", text):
            starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), None]
            parts = [text[start:end] for start, end in zip(starts, ends, strict=True)]
            return _labelled_options(
                parts[:-1] if separator == ";" and not parts[-1] else parts, None, row
            )
    raise row.error(f"cannot tell the options apart in {quoted(text)}. {_HOW_TO_WRITE}")


def _has_unlabelled_tail(texts: list[str]) -> bool:
    """Whether the last text is several options, as in "A. Smith | B. Jones | Nobody"."""
    *others, last = (_MATHS.sub("", text) for text in texts)
    return any(mark in last and mark not in "".join(others) for mark in ("\n", " | "))


def _labelled_options(values: Sequence[Any], labels: Any, row: Row) -> OptionList:
    """Checked options under `labels`, else the labels that their texts start with, else A, B, C."""
    texts = [cell_text(value, row, "option") for value in values]
    if isinstance(labels, list | range):
        given = [cell_text(label, row, "label").strip("().").upper() for label in labels]
        return check_options(OptionList(texts, given), row)
    letters = list(string.ascii_uppercase[: len(texts)])
    labelled = [found for text in texts if (found := _LABELLED.fullmatch(text))]
    given = [found["label"].upper() for found in labelled]
    if given in (letters, [str(number + 1) for number in range(len(texts))]):
        return check_options(OptionList([found["text"] for found in labelled], given), row)
    return lettered(texts, row)


def lettered(texts: list[str], row: Row) -> OptionList:
    """These texts as checked options, labelled A, B, C and so on."""
    return check_options(OptionList(texts, list(string.ascii_uppercase[: len(texts)])), row)


def _with_lower_keys(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in fields.items()}
