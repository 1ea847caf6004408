"""Decoding a text file, and reading one that has a question on each line."""

import json
import re

from ppcv.core.datasets.table import Table
from ppcv.core.model.errors import InputError

_OPTION_LINES = re.compile(r"^[ \t]*\(?A[.)] .*\n[ \t]*\(?B[.)] ", re.MULTILINE | re.IGNORECASE)


def decode(data: bytes, table: Table) -> str:
    """The text, with \\n line ends. A code page is never guessed."""
    given = table.reading.encoding
    try:
        text = data.decode(given or json.detect_encoding(data))  # UTF-8, UTF-16 or UTF-32
    except LookupError as error:
        raise InputError(
            f"There is no text encoding {given!r}. Give --encoding a name such as cp1252."
        ) from error
    except UnicodeDecodeError as error:
        line = table.line(data.count(b"\n", 0, error.start) + 1)
        flag = table.reading.flag_remedy("--encoding NAME, such as cp1252 for Excel's plain CSV")
        raise line.error(
            f"the text is not valid {given or error.encoding.upper()}. Save it as UTF-8{flag}."
        ) from error
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined end to end keep a byte-order mark each.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\0\x1a")


def parse_lines(text: str, table: Table) -> None:
    """Fill the table with a question for each line. Raises if some lines look like options."""
    if options := _OPTION_LINES.search(text):
        raise table.line(text.count("\n", 0, options.start()) + 1).error(
            "this looks like an option, but in a text file each line is a question. "
            "Put the options on their question's line, or use JSON Lines."
        )
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            table.rows.append(table.line(number)._replace(values={"question": line}))
