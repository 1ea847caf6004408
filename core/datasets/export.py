"""Writing frames as Parquet, JSON and CSV that other programs read back unchanged."""

import base64
import json
import math
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import polars as pl

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.whole_files import replacing

Format = Literal["parquet", "jsonl", "csv"]

_FORMATS: dict[str, Format] = {
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
}
_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_SIGNED_NUMBER = r"^[+-](?:[0-9]+(?:,[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?%?$"


def write_frame(frame: pl.DataFrame, path: Path, format: Format | None = None) -> None:
    """Write the whole frame to `path`, or leave what is there untouched."""
    format = format or _FORMATS.get(path.suffix.lower())
    if format is None or format not in _FORMATS.values():
        raise InputError(
            f"Cannot tell which format to write to {path}. "
            "End its name in .parquet, .jsonl or .csv."
        )
    check_writable(path)
    try:
        if path.exists() and not path.is_file():
            _write(frame, path, format)  # A pipe or a device must not be replaced by a file.
        else:
            with replacing(path) as draft:
                _write(frame, draft, format)
    except PermissionError as error:
        raise InputError(
            f"Cannot write {path}: permission denied. "
            "Close any program that has it open, or choose another place."
        ) from error
    except (OSError, pl.exceptions.PolarsError) as error:
        raise PpcvError(f"Cannot write {path}: {error}. Nothing was changed.") from error


def check_writable(path: Path) -> None:
    """Raise InputError if the path is a folder, or its own folder does not exist."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


def to_json(frame: pl.DataFrame) -> str:
    """The rows as a JSON array, one object a line."""
    objects = ",\n".join(_json_lines(frame))
    return f"[\n{objects}\n]" if objects else "[]"


def to_csv(frame: pl.DataFrame) -> str:
    """CSV in which nothing runs as a formula when a spreadsheet opens it."""
    if not frame.width:
        return ""
    # The header is written as a row, since guarding two names could make them equal.
    header = pl.DataFrame([_escape_formulas(pl.Series(name, [name])) for name in frame.columns])
    body = pl.DataFrame([_csv_column(column) for column in frame])
    # In a single column an empty cell would be a blank line, which readers skip.
    null = '""' if frame.width == 1 else ""
    return header.write_csv(include_header=False) + body.write_csv(
        include_header=False, null_value=null
    )


def json_text(value: object) -> str:
    """Valid JSON for any value that a frame or a question file can hold."""
    return _ENCODER.encode(_json_value(value))


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def _json_value(value: Any) -> Any:
    """The value in types that JSON has. NaN and infinity become None, and bytes base64."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {str(key): _json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [_json_value(item) for item in value]
        case Decimal() if not value.is_finite():
            return None
        case Decimal() if value.as_tuple().exponent == 0:
            return int(value)
        case Decimal():
            # Digits that a float would lose are kept as text.
            return float(value) if Decimal(repr(float(value))) == value else str(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)


def _json_lines(frame: pl.DataFrame) -> Iterator[str]:
    return (json_text(row) for row in widen_floats(frame).iter_rows(named=True))


def widen_floats(frame: pl.DataFrame) -> pl.DataFrame:
    """Cast 32-bit floats to 64 through text, so that 0.1 does not become 0.10000000149."""
    return frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))


def _csv_column(column: pl.Series) -> pl.Series:
    """The column as CSV can hold it: nested values as JSON, and formulas escaped."""
    dtype = column.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _escape_formulas(column.cast(pl.String))
    if dtype.is_nested():
        texts = [None if value is None else json_text(value) for value in column.to_list()]
    elif dtype in (pl.Binary, pl.Duration, pl.Object):
        texts = [None if value is None else str(_json_value(value)) for value in column.to_list()]
    else:
        return column
    return _escape_formulas(pl.Series(column.name, texts, pl.String))


def _escape_formulas(column: pl.Series) -> pl.Series:
    """Put an apostrophe before each text that a spreadsheet would run as a formula."""
    is_formula = column.str.contains(_FORMULA) & ~column.str.contains(_SIGNED_NUMBER)
    return ("'" + column).zip_with(is_formula.fill_null(False), column).alias(column.name)


def _write(frame: pl.DataFrame, path: Path, format: Format) -> None:
    with path.open("wb") as file:
        if format == "parquet":
            frame.write_parquet(file)
        elif format == "csv":
            file.write(to_csv(frame).encode())
        else:
            file.writelines(f"{line}\n".encode() for line in _json_lines(frame))
