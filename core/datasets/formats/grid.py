"""Rows of cells under a header, as CSV files and worksheets have them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ppcv.core.datasets.cells import clean, is_blank
from ppcv.core.datasets.formats.headerless import guess_names
from ppcv.core.datasets.limits import MAX_ROWS_ABOVE_HEADER
from ppcv.core.datasets.table import Reading, Row, Table, counted, listed, name_key, quoted
from ppcv.core.model.errors import InputError

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: Sequence[Any]

    @property
    def filled(self) -> list[str]:
        """The texts of the cells that are not blank."""
        return [str(cell).strip() for cell in self.cells if not is_blank(cell)]


class Header(NamedTuple):
    line: Line
    role_count: int
    position: int


def find_header(lines: Sequence[Line], reading: Reading) -> Header | None:
    """The first line that names the required column and the most others."""
    if reading.reader:
        return Header(lines[0], 1, 0) if lines else None
    candidates = []
    for position, line in enumerate(lines[: MAX_ROWS_ABOVE_HEADER + 1]):
        roles = reading.roles_of(line.filled)
        if reading.required in roles and not _is_data(line, lines[:position]):
            candidates.append(Header(line, len(roles), position))
    return max(candidates, key=lambda h: (h.role_count, len(h.line.filled)), default=None)


def read_grid(lines: Sequence[Line], table: Table, place: str, *, is_delimited: bool) -> None:
    """Fill the table from `lines`, none of which is blank."""
    table.is_spreadsheet, table.is_delimited = True, is_delimited
    if not lines:
        return
    head, *body = _lines_from_header(lines, table)
    if len(body) > 1 and _is_totals_row(body[-1]):
        table.notes.append(f"{place} {body.pop().number}: skipped a row of totals.")
    # A stray separator shifts every later cell, so CSV may have nothing beyond the header.
    width = _used_width(head) if is_delimited else max(map(_used_width, [head, *body]))
    names = _column_names(head, body, width, place, table.reading)
    for line in body:
        if line.cells == head.cells:
            table.notes.append(f"{place} {line.number}: skipped a repeat of the header.")
            continue
        row = Row(place, line.number, {})
        if is_delimited and len(line.cells) != width and (problem := _width_problem(line, width)):
            table.add_fault(row, row.error(problem))
            continue
        for key, index in names.items():
            row.values[key] = None if line.cells[index] == "" else line.cells[index]
        table.rows.append(row)


def implied_header(lines: Sequence[Line], reading: Reading) -> list[str]:
    """The column names of a table that has no header; none for one that has."""
    head = lines[:MAX_ROWS_ABOVE_HEADER]
    rows = [["" if is_blank(cell) else str(cell).strip() for cell in line.cells] for line in head]
    return guess_names(rows, reading, find_header(lines, reading) is not None) if rows else []


def _lines_from_header(lines: Sequence[Line], table: Table) -> Sequence[Line]:
    """The lines from the header on. A table that has none gets its implied one."""
    if names := implied_header(lines, table.reading):
        table.note(f"there is no header, so the columns are read as {listed(names)}.")
        return [Line(0, names), *lines]
    if not (header := find_header(lines, table.reading)):
        widest = max(lines[:MAX_ROWS_ABOVE_HEADER], key=_used_width)
        by_number = " If the file has no header, NAME is column_1, column_2 and so on."
        error = table.missing_column(widest.filled)
        raise InputError(f"{error}{by_number if table.reading.required == 'question' else ''}")
    if header.position:
        skipped, first = counted(header.position, "line"), quoted(lines[0].filled[0])
        table.note(f"skipped {skipped} above the header, starting with {first}.")
    return lines[header.position :]


def _is_data(line: Line, above: Sequence[Line]) -> bool:
    """Whether a line is data that only happens to have a cell such as "text"."""
    cells = line.filled
    has_values = any(
        cell.isdecimal() or cell.endswith("?") or cell.count(" ") > 3 for cell in cells
    )
    return has_values and any(len(other.filled) >= len(cells) for other in above)


def _used_width(line: Line) -> int:
    """The number of cells up to the last that is not blank."""
    return max(index for index, cell in enumerate(line.cells) if not is_blank(cell)) + 1


def _is_totals_row(line: Line) -> bool:
    label, *others = line.filled
    return bool(_TOTAL.fullmatch(label)) and not any(re.search(r"[^\W\d]", c) for c in others)


def _width_problem(line: Line, width: int) -> str | None:
    """A message if the line has too few or too many cells for the header, else None."""
    if len(line.cells) < width:
        remedy = "Add the empty cells, or put quotes around text that spans lines."
    elif _used_width(line) > width:
        remedy = "Put quotes around text that contains the separator, or name the extra column."
    else:
        return None
    return f"the row has {counted(len(line.cells), 'cell')} and the header has {width}. {remedy}"


def _column_names(
    head: Line, body: Sequence[Line], width: int, place: str, reading: Reading
) -> dict[str, int]:
    """Each column's name and index, less the empty ones. Only a reader sees a name's case."""
    names: dict[str, int] = {}
    keys = set()
    for index, cell in enumerate(head.cells[:width]):
        name = "" if is_blank(cell) else " ".join(clean(str(cell)).split())
        name = name if reading.reader else name.lower()
        if not name and all(is_blank(c) for line in body for c in line.cells[index : index + 1]):
            continue
        if name_key(name) in keys and reading.roles_of([name]):
            raise InputError(
                f"{place} {head.number}: two columns are named {quoted(name)}. Rename one."
            )
        keys.add(name_key(name))
        name = name or f"column_{index + 1}"
        while name in names:
            name = f"{name}_{index + 1}"
        names[name] = index
    return names
