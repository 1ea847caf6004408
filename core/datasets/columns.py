"""Which of a file's columns hold what we look for."""

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ppcv.core.datasets.cells import is_blank
from ppcv.core.datasets.table import Row, Table, listed, name_key, quoted
from ppcv.core.model.errors import InputError

ID_NAMES = ("id", "question_id", "unique_id", "qid", "uid", "problem_id", "task_id")
GOLD_NAMES = (
    *("answer", "answers", "gold", "gold_answer", "answer_key", "correct_answer", "final_answer"),
    *("expected_answer", "reference_answer", "target", "ground_truth", "expected"),
    *("expected_output", "reference", "ideal", "correct_option", "answer_index", "answer_idx"),
    *("best_answer", "right_answer", "accepted_answers", "targets", "references", "expected_1"),
    *("answer_number", "reward_model.ground_truth", "correct_options"),
)
CHOICE_NAMES = ("choices", "question.choices", "options", "answer_choices", "endings")


@dataclass(frozen=True)
class Column:
    """A column or a nested part of one, under each spelling of its key. `Column()` is absent."""

    spellings: tuple[str, ...] = ()
    path: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.spellings)

    @property
    def name(self) -> str:
        return ".".join((self.spellings[0], *self.path))

    def value(self, row: Row) -> Any:
        """This column's cell in the row, or None. Raises if two of its spellings disagree."""
        value = None
        for spelling in self.spellings:
            other = row.values.get(spelling)
            if is_blank(value):
                value = other
            elif not is_blank(other) and other != value:
                raise row.error(f"{listed(self.spellings)} name the same column. Rename one.")
        for step in self.path:
            if isinstance(value, list) and step.isdecimal():
                value = value[int(step)] if int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value


class Columns:
    """Finds our columns in a table, by the user's mapping or else by their usual names."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._reading = reading = table.reading
        self._spellings: dict[str, list[str]] = {}
        for name in table.columns:
            self._spellings.setdefault(name_key(name), []).append(name)
        if unknown := set(reading.columns) - set(reading.usual_names):
            raise InputError(
                f"--column cannot set {listed(sorted(unknown))}. Write --column OURS=THEIRS, "
                f"where OURS is one of {', '.join(reading.usual_names)}."
            )
        self._mapped = {
            ours: self._columns_in_mapping(theirs) for ours, theirs in reading.columns.items()
        }
        self._taken: set[str] = set()
        for columns in self._mapped.values():
            self.take(columns)

    def take(self, columns: Iterable[Column]) -> None:
        """Mark these columns as used, so that no other role finds them."""
        self._taken |= {name for column in columns if not column.path for name in column.spellings}

    def find(self, ours: str) -> list[Column]:
        """The columns for one of our names: none, one, or several that the user joined."""
        if ours in self._mapped:
            found = self._mapped[ours]
        else:
            found = self.named(self._reading.usual_names[ours])
            found = [column for column in found if self.is_filled(column)] or found[:1]
            others = [c.name for c in found[1:] if c.spellings != found[0].spellings]
            # These two get a role of their own.
            if others := [
                name for name in others if name_key(name) not in ("instruction", "input")
            ]:
                flag = f"; --column {ours}=NAME changes that" if self._reading.takes_flags else ""
                chosen = f"the column {quoted(found[0].name)}, not {listed(others)}"
                self._table.note(f"{ours} is read from {chosen}{flag}.")
            found = found[:1]
        if not found and ours == self._reading.required:
            raise self._table.missing_column(self._table.columns)
        return found

    def find_one(self, ours: str) -> Column:
        """Like `find`, for a name that takes one column. Returns `Column()` if there is none."""
        found = self.find(ours)
        if len(found) > 1:
            raise InputError(f"--column {ours} takes one column, not several joined with +.")
        return found[0] if found else Column()

    def find_list(self, ours: str, prefixes: tuple[str, ...]) -> list[Column]:
        """One column of lists, or a series such as option_a, option_b."""
        if (found := self.find(ours)) or ours in self._mapped:
            return found
        numbers = [str(number) for number in range(100)]
        for prefix in prefixes:
            for endings in (string.ascii_lowercase, numbers, numbers[1:]):
                series: list[Column] = []
                for ending in endings:
                    if not (column := self.named([prefix + ending])):
                        break
                    series += column
                if len(series) >= (2 if ours == "choices" else 1):
                    return series
        return []

    def is_filled(self, column: Column) -> bool:
        """Whether any row has a value in this column."""
        cells = (row.values.get(name) for row in self._table.rows for name in column.spellings)
        return not all(map(is_blank, cells))

    def named(self, names: Iterable[str]) -> list[Column]:
        """The unused columns that have any of these names, in that order."""
        found = dict.fromkeys(self._column_named(name) for name in names)
        return [column for column in found if column and column.spellings[0] not in self._taken]

    def _column_named(self, name: str) -> Column | None:
        """The column with this name in any spelling, or at a dotted path such as a.b."""
        if spellings := self._spellings.get(name_key(name)):
            return Column(tuple(spellings))
        head, *path = name.strip().split(".")
        if path and (spellings := self._spellings.get(name_key(head))):
            column = Column(tuple(spellings), tuple(path))
            if any(column.value(row) is not None for row in self._table.rows):
                return column
        return None

    def _columns_in_mapping(self, theirs: str) -> list[Column]:
        """The columns that a --column value names, as in a+b. Raises for an unknown one."""
        if not theirs.strip():
            return []
        is_one_name = theirs.strip().lower() in (name.lower() for name in self._table.columns)
        found = []
        for name in [theirs] if is_one_name else re.split(r"\s*\+\s*", theirs):
            column = Column((name,)) if name in self._table.columns else self._column_named(name)
            if column is None:
                raise self._table.unknown_column(name, self._table.columns)
            found.append(column)
        return found
