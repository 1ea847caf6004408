"""Bytes as text, and text with a question on each line."""

import re

import chardet

from ppcv.core.datasets.table import Table
from ppcv.core.model.errors import InputError

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# What Windows-1252 makes of another script, or of UTF-8 with one stray byte.
_GARBLED = re.compile(
    r"[À-ÿ]{4}|[^\0-\xa0]{5}|[ÂÃ][^\0-\x7fÀ-ÿ]|â[^\0-\x7fÀ-ÿ]{2}|[a-z][£¥³¹¿][a-z]{2}"
)
_OPTION_LINES = re.compile(r"^[ \t]*\(?A[.)] .*\n[ \t]*\(?B[.)] ", re.MULTILINE | re.IGNORECASE)


def decode(data: bytes, table: Table) -> str:
    """The text, with \\n line ends."""
    given = table.reading.encoding
    # Offered other code pages, a detector takes the £ and ½ of a short file for letters.
    encoding = given or chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=(*_UNICODE, "cp1252"), compat_names=False
    ).get("encoding")
    remedy = f"Save it as UTF-8{table.reading.or_pass('--encoding with its encoding')}."
    try:
        text = data.decode(encoding or "utf-8")
        if encoding == "cp1252" and not given:
            if _GARBLED.search(text):
                data.decode()  # Raises at the first byte that is not UTF-8.
            table.note(f"it is not UTF-8, and is read as Windows-1252. Wrong letters? {remedy}")
    except LookupError as error:
        raise InputError(
            f"There is no text encoding {given!r}. Give --encoding a name such as cp1252."
        ) from error
    except UnicodeDecodeError as error:
        tried = given or error.encoding.upper().replace("CHARMAP", "UTF-8")
        line = table.line(data[: error.start].decode(tried, "replace").count("\n") + 1)
        raise line.error(f"the text is not valid {tried}. {remedy}") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined end to end keep a byte-order mark each.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\0\x1a")


def parse_lines(text: str, table: Table) -> None:
    if options := _OPTION_LINES.search(text):
        raise table.line(text.count("\n", 0, options.start()) + 1).error(
            "this looks like an option, but in a text file each line is a question. "
            "Put the options on their question's line, or use JSON Lines."
        )
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            table.rows.append(table.line(number)._replace(values={"question": line}))
