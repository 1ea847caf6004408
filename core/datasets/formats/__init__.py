"""Reading any supported file into a table. Its content decides its format, or else its name."""

import re
from pathlib import Path, PurePath

from ppcv.core.datasets import limits
from ppcv.core.datasets.formats.delimited import has_header, parse_delimited
from ppcv.core.datasets.formats.json_records import parse_json
from ppcv.core.datasets.formats.parquet import parse_parquet
from ppcv.core.datasets.formats.text import decode, parse_lines
from ppcv.core.datasets.formats.workbook import parse_workbook
from ppcv.core.datasets.table import Reading, Table
from ppcv.core.model.errors import InputError

_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab")
_BINARY = (".xlsx", ".parquet")
_KNOWN = (*_JSON, *_DELIMITED, *_BINARY, ".txt", "")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED_MAGIC = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
_FORMATS = ".jsonl, .json, .csv, .tsv, .parquet, .xlsx or .txt"
_LOOKS_LIKE_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_CODE_FENCE = re.compile(r"\s*```\w*[ \t]*(?=\n)")


def read_table(path: Path, reading: Reading) -> Table:
    return parse_table(read_bytes(path), str(path), reading)


def read_bytes(path: Path) -> bytes:
    """A file's content, or an InputError if it is missing, unreadable or too large."""
    try:
        path = path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a {_FORMATS} file.")
        limits.check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)  # A pipe does not tell its size.
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    limits.check_size(len(data), str(path))
    return data


def parse_table(data: bytes, name: str, reading: Reading) -> Table:
    table = Table(name, reading)
    if data.startswith(_WORKBOOK_MAGIC):
        parse_workbook(data, table)
    elif reading.sheet is not None:
        raise table.error("is not a workbook, so it has no sheets. Leave out --sheet.")
    elif data.startswith(b"PAR1"):
        parse_parquet(data, table)
    else:
        _parse_text(data, table)
    if not table.rows and not reading.may_be_empty:
        table.raise_or_note_faults(0)
        raise table.error("has no rows of data. Add some, or export it again.")
    return table


def _parse_text(data: bytes, table: Table) -> None:
    """Fill the table from JSON, CSV or plain lines, and refuse a file that is none of them."""
    suffix = PurePath(table.name).suffix.lower()
    if data.startswith(_COMPRESSED_MAGIC):
        raise table.error("is compressed. Unpack it first.")
    if data.startswith(b"version https://git-lfs"):
        raise table.error("is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if data and suffix in _BINARY:
        raise table.error(f"is not a real {suffix} file. Export it again, or rename it.")
    if suffix not in _KNOWN and not data.lstrip().startswith((b"{", b"[")):
        raise InputError(f"Cannot tell the format of {table.name}. Save it as {_FORMATS}.")
    text = decode(data, table)
    if (fence := _CODE_FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = "\n" * fence[0].count("\n") + text.rstrip()[fence.end() : -3]
    limits.check_rows(text.count("\n"), table.name, "lines")
    if not text or text.isspace():
        return
    if re.match(r"\s*<(!doctype|html|\?xml)", text[:200], re.IGNORECASE):
        raise table.error("is a web page or XML, not data. Download the raw file.")
    if suffix in _JSON or _LOOKS_LIKE_JSON.match(text):
        parse_json(text, table)
    elif suffix in _DELIMITED or table.reading.required != "question" or has_header(text, table):
        parse_delimited(text, table)
    elif suffix == ".txt":
        parse_lines(text, table)
    else:
        raise InputError(f"Cannot tell the format of {table.name}. End its name in {_FORMATS}.")
