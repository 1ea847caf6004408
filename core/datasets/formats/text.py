"""Bytes as text, and text with a question on each line."""

import re

import chardet

from ppcv.core.datasets.table import Table, quoted
from ppcv.core.model.errors import InputError

_READ = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A short file's £ and ½ can pass for the letters of these, so they are only ever suggested.
_SUGGESTED = ("cp1250", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5")
_OPTION_LINES = re.compile(r"^[ \t]*\(?A[.)] .*\n[ \t]*\(?B[.)] ", re.MULTILINE | re.IGNORECASE)


def decode(data: bytes, table: Table) -> str:
    """The text, with \\n line ends."""
    given = table.reading.encoding
    encoding = given or chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_READ + _SUGGESTED, compat_names=False
    ).get("encoding")
    remedy = f"Save it as UTF-8{table.reading.or_pass('--encoding with its encoding')}."
    try:
        text = data.decode(given or (encoding if encoding in _READ else "utf-8"))
    except LookupError as error:
        raise InputError(
            f"There is no text encoding {given!r}. Give --encoding a name such as cp1252."
        ) from error
    except UnicodeDecodeError as error:
        line = table.line(data.count(b"\n", 0, error.start) + 1)
        guess = f", and may be {encoding}" * (not given and encoding in _SUGGESTED)
        raise line.error(f"the text is not valid {given or 'UTF-8'}{guess}. {remedy}") from error
    if encoding == "cp1252" and not given and (word := re.search(r"\S{0,20}[^\0-\x7f]\S*", text)):
        table.note(f"it is read as Windows-1252, as in {quoted(word[0])}. Wrong letters? {remedy}")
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
