"""Printing. Results go to stdout, notices to stderr, and text never acts on the terminal."""

from __future__ import annotations

import logging
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import polars as pl

Format = Literal["table", "csv", "json"]

# Escape sequences, and the characters that reorder what follows them.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPED_WIDTH = 200


def inert(text: str) -> str:
    """The text with its control characters escaped, so that it cannot act on the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def console() -> Console:
    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width)


def say(text: str | Text = "", style: str = "") -> None:
    """Print a result on stdout, with no markup or wrapping."""
    console().print(text if isinstance(text, Text) else Text(inert(text), style), soft_wrap=True)


def notice(text: str) -> None:
    """Print a message on stderr."""
    print(inert(text), file=sys.stderr)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(Text(inert(name)), overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(_cell(cell)) for cell in row))
    output = console()
    if not sys.stdout.isatty():  # Never so narrow that an id or a number is split.
        widest = output.options.update_width(sys.maxsize)
        output.width = max(output.width, output.measure(table, options=widest).minimum)
    for line in output.render_lines(table, pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        output.print(text, soft_wrap=True)


def print_frame(frame: pl.DataFrame, output_format: Format, *, is_exact: bool = False) -> None:
    """Print a frame in this format. Unless `is_exact`, a table rounds its numbers and times."""
    from ppcv.core.datasets.export import to_csv, to_json, widen_floats

    if output_format == "table":
        rows = widen_floats(frame).rows()
        if is_exact:
            rows = [tuple(None if cell is None else str(cell) for cell in row) for row in rows]
        print_table(frame.columns, rows)
        return
    text = to_csv(frame) if output_format == "csv" else to_json(frame).rstrip("\n") + "\n"
    sys.stdout.write(inert(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text)


def percent(share: float | None, *, signed: bool = False) -> str:
    return "" if share is None else f"{share:{'+' if signed else ''}.1%}"


def command_line(*words: str, db: Path) -> str:
    """A command that the user can paste."""
    return shlex.join(["ppcv", *words, "--db", str(db)])


def _cell(value: Any) -> str:
    """A value as a table shows it: floats rounded, times to the second, and None as blank."""
    if isinstance(value, float):
        return f"{value:.4f}".rstrip("0").rstrip(".") if abs(value) >= 1e-3 else f"{value:.3g}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else inert(str(value))
