"""The rows that every file format is read into, and the options for reading them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from ppcv.core.model.errors import InputError
from ppcv.core.model.kind import KindName

DecimalMark = Literal["point", "comma"]
# What scores a set that has no golds.
ScoredBy = Literal["scorer", "rubric"]

_LONGEST_NAME = 1000
_FAULTS_EXPLAINED = 5


class RowError(InputError):
    """An error in one row, which --skip-bad-rows can leave out."""


class Row(NamedTuple):
    """One record, and where a user finds it: `place` is like "questions.csv, line"."""

    place: str
    number: int | None
    values: dict[str, Any]

    @property
    def where(self) -> str:
        """The row's place for a message, such as "questions.csv, line 7"."""
        return self.place if self.number is None else f"{self.place} {self.number}"

    def error(self, message: str) -> RowError:
        return RowError(f"{self.where}: {message}")


@dataclass(frozen=True)
class DamagedCell:
    """A spreadsheet cell that no longer holds what was typed. Harmless in an extra column."""

    text: str
    problem: str

    def __str__(self) -> str:
        return self.text


class Percentage(float):
    """A worksheet's number in a percent format: 0.08, which is read as the text 8%."""


@dataclass(frozen=True)
class Reading:
    """How to read a file: the columns to look for, and the user's options."""

    # Each of our column names, with its usual names, best first. The first entry is required.
    usual_names: Mapping[str, tuple[str, ...]]
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None
    takes_flags: bool = True
    may_be_empty: bool = False
    # None: the command cannot skip rows.
    skip_bad_rows: bool | None = None
    kind: KindName | None = None
    # The names that the prompts' templates have in braces.
    templated: frozenset[str] = frozenset()
    scored_by: ScoredBy | None = None
    # A user's function that will name the columns, so that none is sought in the file.
    reader: str | None = None

    @property
    def required(self) -> str:
        """Our name for the one column that the file must have."""
        return next(iter(self.usual_names))

    def flag_remedy(self, flag: str) -> str:
        """The text ", or pass FLAG" for a message, or "" if no flag applies to this file."""
        return f", or pass {flag}" if self.takes_flags else ""

    def roles_of(self, names: Iterable[str]) -> set[str]:
        """Which of our column names any of these file names could stand for."""
        keys = {name_key(name) for name in names if len(name) <= _LONGEST_NAME}
        return {ours for ours, sought in self._keys_by_role.items() if keys & sought}

    @cached_property
    def _keys_by_role(self) -> dict[str, set[str]]:
        """For each of our column names, the `name_key` of every file name that may stand for it."""
        sought = dict(self.usual_names)
        for ours, theirs in self.columns.items():
            sought[ours] = (theirs, *re.split(r"[+.]", theirs))
        return {ours: {name_key(name) for name in names} - {""} for ours, names in sought.items()}


@dataclass
class Table:
    """A file's rows. Text is as the file has it; nothing has been inferred from it."""

    name: str
    reading: Reading
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Spreadsheets write numbers by locale and have no types to tell "2" from 2.
    is_spreadsheet: bool = False
    is_delimited: bool = False
    has_semicolons: bool = False
    # Parquet gives each object in a column the keys of all the others, as nulls.
    pads_objects: bool = False
    faults: list[tuple[Row, str]] = field(default_factory=list)

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row.values))

    def note(self, message: str, row: Row | None = None) -> None:
        """Add a note for the user, about a row or else the whole file."""
        self.notes.append(f"{row.where if row else self.name}: {message}")

    def error(self, message: str) -> InputError:
        return InputError(f"{self.name} {message}")

    def note_rows(self, message: str, rows: Sequence[Row]) -> None:
        """Add one note for something that several rows share, naming the first of them."""
        if rows:
            self.note(message + (f" ({len(rows):,} such rows)." if rows[1:] else "."), rows[0])

    def add_fault(self, row: Row, error: RowError) -> None:
        """Record a bad row, to be reported with the others. Raises if rows cannot be skipped."""
        if self.reading.skip_bad_rows is None:
            raise error
        self.faults.append((row, str(error)))

    def raise_or_note_faults(self, valid: int) -> None:
        """Refuse the file, or note the skipped rows. `valid` is how many rows have no fault."""
        if not self.faults:
            return
        firsts = {id(row): (row, message) for row, message in reversed(self.faults)}
        faults = sorted(firsts.values(), key=lambda fault: fault[0].number or 0)
        message, total = faults[0][1], valid + len(faults)
        share = f"{len(faults):,} of {counted(total, 'row')}"
        if not valid:
            raise InputError(message + (f" All {total:,} rows are at fault." if total > 1 else ""))
        if not self.reading.skip_bad_rows:
            raise InputError(
                f"{message} To run without the {share} at fault, pass --skip-bad-rows."
            )
        self.notes += [fault for _, fault in faults[:_FAULTS_EXPLAINED]]
        places: dict[str, list[str]] = {}
        for row, _ in faults:
            places.setdefault(row.place, []).append(str(row.number))
        skipped = "; ".join(f"{place} {', '.join(numbers)}" for place, numbers in places.items())
        self.notes.append(f"Skipped {share}: {skipped}.")

    def line(self, number: int) -> Row:
        """An empty row that points at a line of the file, for an error."""
        return Row(f"{self.name}, line", number, {})

    def missing_column(self, names: Iterable[str]) -> InputError:
        """The error for a file that lacks the required column. `names` are those that it has."""
        ours = self.reading.required
        if theirs := self.reading.columns.get(ours):
            return self.unknown_column(theirs, names)
        remedy = f"Name a column '{ours}'{self.reading.flag_remedy(f'--column {ours}=NAME')}."
        return self.error(f"has no {ours} column among {listed(names)}. {remedy}")

    def unknown_column(self, name: str, names: Iterable[str]) -> InputError:
        """The error for a --column that names none of the file's `names`."""
        return self.error(f"has no column {quoted(name)}. Give --column one of {listed(names)}.")


@lru_cache(maxsize=1 << 12)
def name_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation, unless it is all punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return re.sub(r"[\W_]+", "", folded) or folded


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(values: Iterable[object]) -> str:
    """The first 12 values for a message, quoted, with a count of the rest."""
    texts = [quoted(value) for value in values]
    more = f" and {len(texts) - 12} more" if len(texts) > 12 else ""
    return ", ".join(texts[:12]) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "9 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
