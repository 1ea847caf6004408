"""CSV and its relatives.

The standard library reads them, not Polars, which pads a short row silently and cannot say on
which line a row starts.
"""

import csv
import math
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from ppcv.core.datasets.formats.grid import Header, Line, find_header, implied_header, read_grid
from ppcv.core.datasets.limits import MAX_FILE_BYTES, MAX_ROWS_ABOVE_HEADER
from ppcv.core.datasets.table import Table
from ppcv.core.model.errors import InputError

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = 500_000
_LIMIT_LOCK = threading.Lock()
_NO_SEPARATOR = "\x1f"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n" ])"?[,;\t ]*(?=\n)', re.IGNORECASE)


def has_header(text: str, table: Table) -> bool:
    """Whether a text file is a table, as Excel's "Unicode Text" is."""
    separator, header = _choose_separator(text, table)
    if header is None:
        return separator == "\t" and bool(
            implied_header(_top_lines(text, table, "\t"), table.reading)
        )
    names = header.line.filled
    if table.reading.reader:
        return separator == "\t" and len(names) > 1
    return header.role_count > 1 or (
        header.position == 0 and all(len(name.split()) <= 3 for name in names)
    )


def parse_delimited(text: str, table: Table) -> None:
    header = None
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator, header = _choose_separator(text, table)
    if header and len(header.line.cells) == 1:
        separator = _NO_SEPARATOR
    with _allow_long_cells():
        try:
            lines = list(_read_lines(text, table, separator, strict=True))
        except InputError:
            if separator != "\t":
                raise
            # Many programs write tab-separated text with no quoting at all.
            lines = list(_read_lines(text, table, separator, strict=True, has_quoting=False))
    read_grid(lines, table, f"{table.name}, line", is_delimited=True)
    table.has_semicolons = separator == ";"
    if separator == _NO_SEPARATOR and re.search(r'^[^"\n]*[,;\t]\S', text, re.MULTILINE):
        table.note("the header names one column, so each line is read whole.")


def _choose_separator(text: str, table: Table) -> tuple[str, Header | None]:
    """The separator that gives the best header, or else the most even rows, and that header."""
    heads = {separator: _top_lines(text, table, separator) for separator in _SEPARATORS}
    headers = {separator: find_header(head, table.reading) for separator, head in heads.items()}

    def fit(separator: str) -> tuple[int, int, float]:
        if header := headers[separator]:
            return header.role_count, len(header.line.filled), len(header.line.cells)
        # With no header to go by, the separator is the one that gives rows of one width.
        widths = Counter(len(line.cells) for line in heads[separator] if len(line.cells) > 1)
        width, rows = widths.most_common(1)[0] if widths else (0, 0)
        return 0, rows, math.inf if rows and separator == "\t" else width

    best = max(_SEPARATORS, key=fit)
    return best, headers[best]


def _top_lines(text: str, table: Table, separator: str) -> list[Line]:
    """The first lines, among which the header may be, as this separator splits them."""
    with _allow_long_cells():
        lines = _read_lines(text[:_HEAD_CHARACTERS], table, separator)
        return list(islice(lines, MAX_ROWS_ABOVE_HEADER + 1))


@contextmanager
def _allow_long_cells() -> Iterator[None]:
    """Lift the csv module's process-wide limit on a cell's size inside this block."""
    with _LIMIT_LOCK:
        usual = csv.field_size_limit(MAX_FILE_BYTES)
        try:
            yield
        finally:
            csv.field_size_limit(usual)


def _read_lines(
    text: str, table: Table, separator: str, *, strict: bool = False, has_quoting: bool = True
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
        raise table.line(number).error(
            "a quoted cell is not closed, or text follows its closing quote. "
            'Put the whole cell in quotes, and double each quote inside it ("").'
        ) from error
