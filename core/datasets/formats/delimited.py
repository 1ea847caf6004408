"""CSV and its relatives.

The standard library reads them, not Polars, which pads a short row silently and cannot say on
which line a row starts.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.formats.grid import Header, Line, find_header, read_grid
from ppcv.core.datasets.limits import MAX_FILE_BYTES, MAX_ROWS_ABOVE_HEADER
from ppcv.core.datasets.table import Table

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n" ])"?[,;\t ]*(?=\n)', re.IGNORECASE)


def has_header(text: str, table: Table) -> bool:
    """Whether a text file is a table, as Excel's "Unicode Text" is."""
    _, header = _choose_separator(text, table)
    if header is None or header.recognised > 1:
        return header is not None
    return header.position == 0 and all(len(name.split()) <= 3 for name in header.line.filled)


def parse_delimited(text: str, table: Table) -> None:
    header = None
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator, header = _choose_separator(text, table)
    if header and len(header.line.cells) == 1:
        separator = _NO_SEPARATOR
    try:
        lines = list(_lines(text, table, separator, strict=True))
    except InputError:
        if separator != "\t":
            raise
        # Many programs write tab-separated text with no quoting at all.
        lines = list(_lines(text, table, separator, strict=True, has_quoting=False))
    read_grid(lines, table, f"{table.name}, line", is_delimited=True)
    table.has_semicolons = separator == ";"
    if separator == _NO_SEPARATOR and re.search(r'^[^"\n]*[,;\t]\S', text, re.MULTILINE):
        table.note("the header names one column, so each line is read whole.")


def _choose_separator(text: str, table: Table) -> tuple[str, Header | None]:
    heads = {
        separator: [*islice(_lines(text, table, separator), MAX_ROWS_ABOVE_HEADER + 1)]
        for separator in _SEPARATORS
    }
    headers = {separator: find_header(head, table.reading) for separator, head in heads.items()}

    def likelihood(separator: str) -> tuple[int, int, int]:
        if header := headers[separator]:
            return header.recognised, len(header.line.filled), len(header.line.cells)
        return 0, 0, sum(len(line.cells) for line in heads[separator][:3])

    best = max(_SEPARATORS, key=likelihood)
    return best, headers[best]


def _lines(
    text: str, table: Table, separator: str, *, strict: bool = False, has_quoting: bool = True
) -> Iterator[Line]:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(
        (line[0] for line in re.finditer(r".*\n|.+", text)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise table.line(number).error(
            "a quoted cell is not closed, or text follows its closing quote. "
            'Put the whole cell in quotes, and double each quote inside it ("").'
        ) from error
