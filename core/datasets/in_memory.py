"""Rows that come from Python: a frame, a list of dicts, or what a user's reader returns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from ppcv.core.datasets.formats.parquet import add_frame
from ppcv.core.datasets.limits import MAX_NESTING, check_rows
from ppcv.core.datasets.table import Reading, Row, Table, counted, listed, quoted
from ppcv.core.model.errors import InputError
from ppcv.core.scoring.user_functions import UserFunction

_NAME = "rows"


def table_from_rows(
    source: pl.DataFrame | Sequence[Mapping[str, object]], reading: Reading
) -> Table:
    table = Table(_NAME, reading)
    if isinstance(source, pl.DataFrame):
        add_frame(source, table)
    elif isinstance(source, Sequence):
        check_rows(len(source), "The list", "rows")
        for number, values in enumerate(source, start=1):
            table.rows.append(_with_values(Row(f"{_NAME}, row", number, {}), values))
    else:
        raise InputError(
            f"The questions are a {type(source).__module__}.{type(source).__name__}. Give a path, "
            'a Polars DataFrame or a list of dicts; from pandas, frame.to_dict("records").'
        )
    if not table.rows:
        raise InputError("There are no questions in the frame or list. Give at least one row.")
    return table


def apply_reader(table: Table) -> Table:
    """The table with each row as the user's reader returns it, less those that it skips."""
    if not (name := table.reading.reader):
        return table
    read = UserFunction(name, Path.cwd(), setting="reader", parameters=("row",))
    rows = []
    for row in table.rows:
        try:
            values = read(_as_plain_data(row.values, row))
        except InputError as error:
            raise row.error(f"{error} The row has the columns {listed(row.values)}.") from error
        if values is not None:
            rows.append(_with_values(row, values))
    if not rows:
        raise table.error(f'has no questions: the reader "{name}" returned None for every row.')
    if skipped := len(table.rows) - len(rows):
        table.note(f"the reader skipped {skipped:,} of {counted(len(table.rows), 'row')}.")
    return replace(table, rows=rows, is_delimited=False)


def _with_values(row: Row, values: object) -> Row:
    """The row with a plain copy of these values. Raises unless they are a mapping."""
    if not isinstance(values, Mapping):
        raise row.error(f'{quoted(values)} is not a dict. Give {{"question": ..., "answer": ...}}.')
    return row._replace(values=_as_plain_data(values, row))


def _as_plain_data(value: Any, row: Row, depth: int = MAX_NESTING) -> Any:
    """A copy made of dicts, lists and floats, as json.loads would give."""
    if depth < 0:
        raise row.error(f"values are nested more than {MAX_NESTING} deep. Flatten the row.")
    if isinstance(value, Mapping):
        return {str(key): _as_plain_data(item, row, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_plain_data(item, row, depth - 1) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return _as_plain_data(value.tolist(), row, depth - 1)
    return float(value) if isinstance(value, Decimal) else value
