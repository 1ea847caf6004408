"""What a summary is made of, for the command to print: lines and tables of plain text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Line(NamedTuple):
    text: str = ""
    # A style of the library rich, such as "bold".
    style: str = ""


class MixedLine(NamedTuple):
    """One line, whose parts have styles of their own."""

    parts: Sequence[Line]


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


Block = Line | MixedLine | Table
# Turns the words after `ppcv` into a command that the user can paste.
Command = Callable[..., str]
