"""Bytes to text."""

import codecs
import re

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.table import Reading

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# Western text has accents among plain letters. Other scripts, read as Windows-1252, come in runs.
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xc0-\xff]{4}|[\x80-\x9f\xa1-\xff]{5}|[\xc2\xc3][\x80-\xbf]"
    rb"|\xe2[\x80-\xbf]{2}|[a-z][\xa3\xa5\xb3\xb9\xbf][a-z]{2}"
)


def decode(data: bytes, name: str, reading: Reading) -> tuple[str, list[str]]:
    """The text with \\n line ends, and a note if its encoding is a guess."""
    known = reading.encoding or _evident_encoding(data)
    notes = []
    try:
        text = data.decode(known or "utf-8")
    except LookupError as error:
        raise InputError(
            f"There is no text encoding {known!r}. Give --encoding a name such as cp1252."
        ) from error
    except UnicodeDecodeError as error:
        remedy = f"Save it as UTF-8{reading.or_pass('--encoding with its encoding')}."
        if known or _NOT_WESTERN.search(data):
            line = data[: error.start].decode(known or "utf-8", "replace").count("\n") + 1
            raise InputError(
                f"{name}, line {line}: the text is not valid {known or 'UTF-8'}. {remedy}"
            ) from error
        text = data.decode("cp1252")
        notes.append(f"{name} is not UTF-8, and is read as Windows-1252. Wrong letters? {remedy}")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined end to end keep a byte-order mark each.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\0\x1a"), notes


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:2000]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(2, len(head) / 20) and min(even, odd) < max(even, odd) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
