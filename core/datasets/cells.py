"""A cell's value as text."""

import ast
import json
import math
import re
import unicodedata
import warnings
from decimal import Decimal
from typing import Any

from ppcv.core.datasets.table import DamagedCell, Percentage, Row, quoted
from ppcv.core.scoring.numerals import plain_number

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
# What JSON makes of \boxed, \frac, \times or \right when the backslash is not doubled.
_EATEN_BACKSLASH = re.compile(
    r"\x08(?=ar|egin|eta|f\b|ig|inom|m\b|mod|old|ot\b|ox|ullet|ackslash|reve)"
    r"|\x0c(?=rac|orall|lat\b|box|rown)|\r(?=ight(?:arrow|left|\b)|ho\b|floor|ceil|angle|m\b)"
    r"|\t(?=imes\b|heta|ext[a-z]{0,2} ?\{|frac|ilde|riangle|an[h^(\\]|au(?![a-z]))"
    r"|(?<= )\t(?=o[ \\])|\n(?=abla)|(?<= )\n(?=eq[ \\])"
)
_ESCAPES = {"\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
_CONTROL = re.compile(rf"{_EATEN_BACKSLASH.pattern}|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def clean(text: str) -> str:
    """Trim text, and normalise its line ends, spaces and Unicode form."""
    if not text.isprintable():
        text = re.sub("[\xa0\u202f\v\f]", " ", _INVISIBLE.sub("", re.sub("\r\n?", "\n", text)))
    return unicodedata.normalize("NFC", text).strip()


def is_blank(value: object) -> bool:
    """Whether a cell is None, NaN, an empty list or only white space."""
    if isinstance(value, str):
        return not value or value.isspace()
    if isinstance(value, float | Decimal):
        return math.isnan(value)
    return value is None or value == []


def cell_text(value: object, row: Row, what: str) -> str:
    """One value as clean text, "" if it is missing. `what` names it in a message."""
    if isinstance(value, str):
        if not value.isprintable():
            check_unicode(value, row)
            value = _EATEN_BACKSLASH.sub(lambda eaten: _ESCAPES[eaten[0]], value)
        return clean(value)
    if is_blank(value):
        return ""
    match value:
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case Percentage():
            return f"{plain_number(f'{value * 100:.15g}')}%"
        case float() | Decimal():
            if not Decimal(value).is_finite():
                raise row.error(f"the {what} is {value}, not a finite number. Write it as text.")
            return plain_number(str(value)) or str(value).lower()
        case bytes():
            return cell_text(value.decode(errors="surrogateescape"), row, what)
        case DamagedCell():
            raise row.error(f"the {what} {value.problem}")
        case list() | dict():
            raise row.error(
                f"the {what} holds several values, {quoted(value)}. Give one; "
                "a part of a nested column is named with dots, as in messages.0.content."
            )
    return str(value)


def parse_collection(text: str) -> Any:
    """The list or object that a cell spells in JSON or as Python prints it, else None."""
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    try:
        return json.loads(text, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        pass
    # NumPy prints ['a' 'b'], which Python would read as the single text 'ab'.
    if re.search(r"""[^\s,\[{:\\]['"]\s+['"][^\s,\]}:]""", text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list | dict) else None


def as_list(value: Any) -> list[Any]:
    """The items of a cell that holds a list, or texts with a separator between them."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if isinstance(items := parse_collection(value.strip()), list):
        return items
    return value.split(next((mark for mark in ("\n", " | ", ";") if mark in value), "|"))


def check_unicode(text: str, row: Row) -> None:
    """Raise RowError if the text has a lone surrogate, which UTF-8 cannot encode."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise row.error(
            f"{quoted(text[error.start])} is not a whole character: the text was cut or wrongly "
            "encoded. Remove it."
        ) from error


def find_control_character(value: object) -> str | None:
    """The text from the first control character that `cell_text` would mend or remove."""
    if isinstance(value, str):
        found = None if value.isprintable() else _CONTROL.search(value)
        return value[found.start() : found.start() + 20] if found else None
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return next(filter(None, map(find_control_character, items)), None)
    return None
