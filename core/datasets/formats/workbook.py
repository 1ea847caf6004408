"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from ppcv.core.datasets.cells import is_blank
from ppcv.core.datasets.formats.grid import Line, find_header, read_grid
from ppcv.core.datasets.limits import MAX_SHEET_CELLS, check_size
from ppcv.core.datasets.table import DamagedCell, Percentage, Table, listed, quoted

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_DATE_PROBLEM = (
    "is a date or time, which is what Excel makes of 1/2 or 3:30. "
    "Format the column as Text and type the value again."
)
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^>/]*>')
_ERROR_PROBLEM = "is a spreadsheet error. Correct the cell or empty it."


def parse_workbook(data: bytes, table: Table) -> None:
    """Fill the table from the named sheet, or the only visible one that has our columns."""
    import fastexcel  # It imports PyArrow, which no other format should wait for.

    reading = table.reading
    try:
        if data.startswith(b"PK"):
            _check_sheet_sizes(data, table)
        workbook = fastexcel.read_excel(data)
        percentages = _percent_cells(data) if data.startswith(b"PK") else {}
        sheets = {
            sheet: _read_sheet(workbook, sheet, percentages.get(sheet, set()))
            for sheet in _sheets_to_read(workbook, table)
        }
    except (fastexcel.FastExcelError, ElementTree.ParseError, KeyError, *_ARCHIVE_ERRORS) as error:
        raise table.error(
            "is not a readable workbook: it is damaged, has a password or is another "
            "kind of archive. Save it again as .xlsx or CSV."
        ) from error
    if not sheets:
        return
    headers = {sheet: h for sheet, lines in sheets.items() if (h := find_header(lines, reading))}
    # A notes sheet may well have a cell that says "Questions".
    fitting = [sheet for sheet, header in headers.items() if header.role_count > 1] or [*headers]
    if len(fitting) > 1:
        remedy = f"Keep one{reading.flag_remedy('--sheet NAME')}."
        raise table.error(f"has several sheets that fit, {listed(fitting)}. {remedy}")
    sheet = fitting[0] if fitting else max(sheets, key=lambda sheet: len(sheets[sheet]))
    place = f"{table.name}, sheet {quoted(sheet)}, row"
    read_grid(sheets[sheet], table, place, is_delimited=False)
    if others := [other for other, lines in sheets.items() if lines and other != sheet]:
        table.note(f"read the sheet {quoted(sheet)}, not {listed(others)}.")


def _check_sheet_sizes(data: bytes, table: Table) -> None:
    """Refuse a sheet too large to hold as a grid, as one stray value far away can make it."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(sum(part.file_size for part in archive.infolist()), f"{table.name}, unpacked,")
        for part in archive.namelist():
            if not part.startswith("xl/worksheets/"):
                continue
            column, last_row = b"", 0
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                column = max(column, cell[1].rjust(3, b"@"))
                last_row = max(last_row, int(cell[2]))
            if _column_number(column) * last_row > MAX_SHEET_CELLS:
                raise table.error(
                    f"has stray values as far as column {column.decode().lstrip('@')} and "
                    f"row {last_row:,}, and the limit is {MAX_SHEET_CELLS:,} cells. Delete them."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def _percent_cells(data: bytes) -> dict[str, set[tuple[int, int]]]:
    """For each sheet, the row and column numbers of cells in a percent format.

    fastexcel does not give a cell's format, so this reads the workbook's XML.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:

        def elements(part: str, path: str) -> list[ElementTree.Element]:
            is_there = part in archive.namelist()
            return ElementTree.fromstring(archive.read(part)).findall(path) if is_there else []

        formats = {"9", "10"} | {  # the built-in 0% and 0.00%
            each.get("numFmtId", "")
            for each in elements("xl/styles.xml", "{*}numFmts/*")
            if "%" in re.sub(r'"[^"]*"|\\.', "", each.get("formatCode", ""))
        }
        styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
        percent = [b' s="%d"' % index for index, each in styles if each.get("numFmtId") in formats]
        if not percent:
            return {}
        links = elements("xl/_rels/workbook.xml.rels", "*")
        parts = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
        cells = {}
        for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            cells[sheet.get("name", "")] = {
                (int(cell[2]), _column_number(cell[1]))
                for cell in _FILLED_CELL.finditer(archive.read(f"xl/{parts[link]}"))
                if any(style in cell[0] for style in percent)
            }
    return cells


def _sheets_to_read(workbook: "ExcelReader", table: Table) -> list[str]:
    names, wanted = workbook.sheet_names, table.reading.sheet
    if wanted is None:
        if len(names) == 1:
            return names
        return [n for n in names if workbook.load_sheet(n, n_rows=0).visible == "visible"]
    chosen = [n for n in names if n.strip().casefold() == wanted.strip().casefold()]
    if not chosen:
        raise table.error(f"has no sheet {quoted(wanted)}. Give --sheet one of {listed(names)}.")
    return chosen[:1]


def _read_sheet(
    workbook: "ExcelReader", sheet: str, percentages: set[tuple[int, int]]
) -> list[Line]:
    """Each cell with its own type.

    fastexcel gives a column one type. As text it rounds numbers to nine decimals, and as
    numbers it turns the text 007 into 7. So the sheet is read as each, and the results merged.
    """

    column_numbers: list[int] = []

    def read(dtype: Any) -> tuple[list[list[Any]], dict[tuple[int, int], str]]:
        loaded = workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
        column_numbers[:] = [column.absolute_index + 1 for column in loaded.selected_columns]
        batch, failures = loaded.to_arrow_with_errors()
        failed = failures.errors if failures else []
        details = {cell.offset_position: cell.detail for cell in failed}
        return [column.to_pylist() for column in batch.columns], details

    (texts, errors), (numbers, not_numbers) = read("string"), read("float")
    truths, _ = read("boolean")  # Set for numbers and booleans, never for text.
    for x, column in enumerate(texts):
        for y, text in enumerate(column):
            if (y, x) in errors:
                column[y] = DamagedCell("#ERROR", _ERROR_PROBLEM)
            elif "got 'DateTime" in not_numbers.get((y, x), "")[:40]:
                column[y] = DamagedCell(str(text).removesuffix(" 00:00:00"), _DATE_PROBLEM)
            elif truths[x][y] is not None and (y + 1, column_numbers[x]) in percentages:
                column[y] = Percentage(numbers[x][y])
            elif truths[x][y] is not None:
                column[y] = truths[x][y] if text in ("true", "false") else _as_number(numbers[x][y])
    rows = enumerate(zip(*texts, strict=True), start=1)
    return [Line(number, cells) for number, cells in rows if not all(map(is_blank, cells))]


def _as_number(value: float) -> int | float | DamagedCell:
    """A whole number as an int, or as a DamagedCell if Excel seems to have cut its digits."""
    if not value.is_integer():
        return value
    if abs(value) < 1e15:
        return int(value)
    if f"{value:.14e}".partition("e")[0].endswith("000"):
        return value  # A round number such as 6.02e23 has lost nothing.
    return DamagedCell(
        f"{value:.15g}",
        "has more than the 15 digits that Excel keeps. Format the column as Text and retype it.",
    )
