"""Telling a file's format, by its content first and then by its name."""

import re
from pathlib import Path, PurePath

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.formats.delimited import has_header, parse_delimited
from ppcv.core.datasets.formats.encoding import decode
from ppcv.core.datasets.formats.json_records import parse_json
from ppcv.core.datasets.formats.parquet import parse_parquet
from ppcv.core.datasets.formats.plain_text import parse_lines
from ppcv.core.datasets.formats.workbook import parse_workbook
from ppcv.core.datasets.limits import check_rows, check_size, read_at_most
from ppcv.core.datasets.table import Reading, Table

_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_COMPRESSED_MAGIC = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ")
_FORMATS = ".jsonl, .json, .csv, .tsv, .parquet, .xlsx or .txt"
_LOOKS_LIKE_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_CODE_FENCE = re.compile(r"\s*```\w*[ \t]*(?=\n)")


def read_table(path: Path, reading: Reading) -> Table:
    return parse_table(read_bytes(path), str(path), reading)


def read_bytes(path: Path) -> bytes:
    try:
        path = path.expanduser()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a {_FORMATS} file.")
        check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            return read_at_most(file, str(path))
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check its name and folder.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def parse_table(data: bytes, name: str, reading: Reading) -> Table:
    if reading.decimal not in (None, "point", "comma"):
        raise InputError(f"--decimal is {reading.decimal!r}. Give point or comma.")
    suffix = PurePath(name).suffix.lower()
    if data.startswith(_WORKBOOK_MAGIC):
        table = parse_workbook(data, name, reading)
    elif reading.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
    elif data.startswith(b"PAR1"):
        table = parse_parquet(data, name)
    else:
        table = _parse_text(data, name, suffix, reading)
    if not table.rows and not reading.may_be_empty:
        raise InputError(f"{name} has no rows of data. Add some, or export it again.")
    return table


def _parse_text(data: bytes, name: str, suffix: str, reading: Reading) -> Table:
    if data.startswith(_COMPRESSED_MAGIC):
        raise InputError(f"{name} is compressed. Unpack it first.")
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
    if data and suffix in (".xlsx", ".parquet"):
        raise InputError(f"{name} is not a real {suffix} file. Export it again, or rename it.")
    if suffix not in (
        *_JSON,
        *_DELIMITED,
        ".txt",
        ".xlsx",
        ".parquet",
        "",
    ) and not data.lstrip().startswith((b"{", b"[")):
        raise InputError(f"Cannot tell the format of {name}. Save it as {_FORMATS}.")
    text, notes = decode(data, name, reading)
    if (fence := _CODE_FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = "\n" * fence[0].count("\n") + text.rstrip()[fence.end() : -3]
    check_rows(text.count("\n"), name, "lines")
    if not text or text.isspace():
        return Table(name, [])
    if re.match(r"\s*<(!doctype|html|\?xml)", text[:200], re.IGNORECASE):
        raise InputError(f"{name} is a web page or XML, not data. Download the raw file.")
    if suffix in _JSON or _LOOKS_LIKE_JSON.match(text):
        table = parse_json(text, name, reading)
    elif suffix in _DELIMITED or reading.required != "question" or has_header(text, reading):
        table = parse_delimited(text, name, reading)
    elif suffix == ".txt":
        table = parse_lines(text, name)
    else:
        raise InputError(f"Cannot tell the format of {name}. End its name in {_FORMATS}.")
    table.notes[:0] = notes
    return table
