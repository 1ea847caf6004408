"""Bounds on input, far above real use."""

from ppcv.core.model.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_NESTING = 32
MAX_QUESTION_CHARACTERS = 100_000
MAX_ROWS_ABOVE_HEADER = 50
MIN_CHOICES = 2
MAX_CHOICES = 26


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_FILE_BYTES / 1e6:,.0f} MB. Use a smaller part of it."
        )


def check_rows(count: int, name: str, unit: str) -> None:
    if count > MAX_ROWS:
        raise InputError(f"{name} has {count:,} {unit}, and the limit is {MAX_ROWS:,}. Split it.")
