"""CSV and its relatives.

The standard library reads them, not Polars, which pads a short row silently and cannot say on
which line a row starts.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.formats.grid import Header, Line, find_header, grid_table
from ppcv.core.datasets.limits import MAX_FILE_BYTES, MAX_ROWS_ABOVE_HEADER
from ppcv.core.datasets.table import Reading, Table

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n" ])"?[,;\t ]*(?=\n)', re.IGNORECASE)


def has_header(text: str, reading: Reading) -> bool:
    """Whether a text file is a table, as Excel's "Unicode Text" is."""
    separator, header = _choose_separator(text, reading)
    if header is None or header.recognised > 1:
        return header is not None
    names = _head(text, separator)[0].filled
    return header.position == 0 and all(len(name.split()) <= 3 for name in names)


def parse_delimited(text: str, name: str, reading: Reading) -> Table:
    csv.field_size_limit(MAX_FILE_BYTES)
    header = None
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator, header = _choose_separator(text, reading)
    is_single_column = (
        header is not None and header.width == 1 and _is_bare(text, separator, header)
    )
    if is_single_column:
        separator = _NO_SEPARATOR
    try:
        lines = list(_lines(text, name, separator, strict=True))
    except InputError:
        if separator != "\t":
            raise
        # Many programs write tab-separated text with no quoting at all.
        lines = list(_lines(text, name, separator, strict=True, has_quoting=False))
    table = grid_table(lines, name, f"{name}, line", reading, is_delimited=True)
    table.has_semicolons = separator == ";"
    if is_single_column and re.search(r'^[^"\n]*[,;\t]\S', text, re.MULTILINE):
        table.notes.append(f"{name}: the header names one column, so each line is read whole.")
    return table


def _is_bare(text: str, separator: str, header: Header) -> bool:
    """Whether the header line has no separator at all, not even around unnamed columns."""
    return len(_head(text, separator)[header.position].cells) == 1


def _choose_separator(text: str, reading: Reading) -> tuple[str, Header | None]:
    heads = {separator: _head(text, separator) for separator in _SEPARATORS}
    headers = {separator: find_header(head, reading) for separator, head in heads.items()}

    def likelihood(separator: str) -> tuple[int, int, int]:
        if header := headers[separator]:
            return header.recognised, header.width, len(heads[separator][header.position].cells)
        return 0, 0, sum(len(line.cells) for line in heads[separator][:3])

    best = max(_SEPARATORS, key=likelihood)
    return best, headers[best]


def _head(text: str, separator: str) -> list[Line]:
    csv.field_size_limit(MAX_FILE_BYTES)
    return list(islice(_lines(text, "", separator, strict=False), MAX_ROWS_ABOVE_HEADER + 1))


def _lines(
    text: str, name: str, separator: str, *, strict: bool, has_quoting: bool = True
) -> Iterator[Line]:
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
        raise InputError(
            f"{name}, line {number}: a quoted cell is not closed, or text follows its closing "
            'quote. Put the whole cell in quotes, and double each quote inside it ("").'
        ) from error
