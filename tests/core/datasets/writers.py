"""Test files in each format."""

import csv
import datetime
import json

import polars as pl
import xlsxwriter


def save(path, content):
    """Write bytes or text as they are, records in the path's format, or a workbook's sheets."""
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".jsonl":
        save(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content))
    elif path.suffix == ".json":
        save(path, json.dumps(content, indent=1))
    elif path.suffix == ".parquet":
        pl.DataFrame(content).write_parquet(path)
    elif path.suffix == ".xlsx":
        _save_workbook(path, content if isinstance(content, dict) else {"Sheet1": _grid(content)})
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            delimiter = "\t" if path.suffix == ".tsv" else ","
            csv.writer(file, delimiter=delimiter).writerows(_grid(content))
    return path


def _grid(records):
    return [list(records[0]), *(list(record.values()) for record in records)]


def _save_workbook(path, sheets):
    with xlsxwriter.Workbook(path) as workbook:
        date_format = workbook.add_format({"num_format": "d-mmm"})
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            if name == "Hidden":
                sheet.hide()
            for y, row in enumerate(rows):
                for x, cell in enumerate(row):
                    if isinstance(cell, datetime.date | datetime.time):
                        sheet.write_datetime(y, x, cell, date_format)
                    elif cell == "#DIV/0!":
                        sheet.write_formula(y, x, "=1/0", None, cell)
                    elif isinstance(cell, str) and cell:
                        sheet.write_string(y, x, cell)
                    else:
                        sheet.write(y, x, cell)
