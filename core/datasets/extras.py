"""The columns that a question does not use, kept as JSON for SQL to slice by."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ppcv.core.datasets.cells import check_unicode, clean, is_blank
from ppcv.core.datasets.columns import Column
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.table import Row, Table

# Any JSON reader keeps 15 digits. A leading zero or plus sign marks a code.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"(?=.{,16}$)-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?")


def extra_columns_reader(table: Table, used: Sequence[Column]) -> Callable[[Row], tuple[str, str]]:
    """A function that gives two JSON objects for a row: its unused columns, and the `used` ones."""
    numeric = [name for name in table.columns if table.is_delimited and _is_numeric(table, name)]
    names = sorted({name for column in used for name in column.spellings})

    def read(row: Row) -> tuple[str, str]:
        values = dict(row.values)
        for name in numeric:
            values[name] = _parse_number(values.get(name))
        for column in used:
            for spelling in column.spellings:
                _remove_path(values, spelling, column.path)
        # "algebra" and "algebra " must fall in one group when SQL slices by subject.
        extra = json_text(
            {k: clean(v) if isinstance(v, str) else v for k, v in sorted(values.items())}
        )
        own = json_text({name: row.values[name] for name in names if name in row.values})
        check_unicode(extra + own, row)
        return extra, own

    return read


def _is_numeric(table: Table, name: str) -> bool:
    """Whether a column of text holds numbers alone, and would lose nothing as numbers."""
    fractions = set()
    for row in table.rows:
        if is_blank(cell := row.values.get(name)) or _INTEGER.fullmatch(text := str(cell).strip()):
            continue
        number = _DECIMAL.fullmatch(text.replace(",", ".") if table.has_semicolons else text)
        # Among semicolons, 1.200 and 1,200 may be either of two numbers.
        if not number or not number[1] or (table.has_semicolons and len(number[1]) == 3):
            return False
        fractions.add(number[1])
    # Prices are padded alike; the sections 1.9 and 1.10 are not.
    is_padded = any(fraction.endswith("0") and fraction != "0" for fraction in fractions)
    return not is_padded or len(set(map(len, fractions))) == 1


def _parse_number(cell: str | None) -> int | float | None:
    if cell is None or is_blank(cell):
        return None
    return int(cell) if _INTEGER.fullmatch(cell.strip()) else float(cell.replace(",", "."))


def _remove_path(values: dict[str, Any], key: str, path: tuple[str, ...]) -> None:
    """Delete `values[key]`, or its nested part at `path` and any parent left empty."""
    if path and isinstance(values.get(key), dict):
        values[key] = dict(values[key])
        _remove_path(values[key], path[0], path[1:])
    if not path or not values.get(key):
        values.pop(key, None)
