"""Which decimal mark a file's golds use, and those golds rewritten with a decimal point."""

import re
from collections.abc import Sequence

from ppcv.core.datasets.table import DecimalMark, Row, Table, quoted
from ppcv.core.scoring.numerals import DECIMAL
from ppcv.core.scoring.plain import CURRENCY, plain_form

_AMOUNT = re.compile(
    rf"(?P<currency>-?{CURRENCY} ?)?(?P<sign>[-+−–]?)(?P<digits>[.,]?\d(?:[\d.,'’ \u2009]*\d)?)"
    r"(?P<exponent>[eE][+-]?\d{1,3})?(?P<unit>[ %$€£¥]\D*)?"
)


def read_number(text: str, mark: DecimalMark) -> str | None:
    """An amount with plain digits and its currency and unit kept, or None for any other text."""
    if not (amount := _AMOUNT.fullmatch(text)):
        return None
    currency, sign, digits, exponent, unit = amount.groups("")
    digits = digits.translate(str.maketrans(".,", ",.")) if mark == "comma" else digits
    if not re.fullmatch(DECIMAL, digits) or (exponent[1:].isdigit() and "." not in digits):
        return None  # Programs write 1e+05 or 1.0E5. A bare 1e5 may be a code or hexadecimal.
    return currency + plain_form(sign + digits + exponent) + unit


def choose_decimal_mark(golds: Sequence[tuple[Row, str]], table: Table) -> DecimalMark:
    """Decide from all the golds whether 2,5 is a number and what 1,234 is. Raises if unsure."""
    reading = table.reading
    if reading.decimal:
        return reading.decimal
    points, commas, either = [], [], []
    for row, text in golds:
        if "." not in text and "," not in text:
            continue
        as_point, as_comma = read_number(text, "point"), read_number(text, "comma")
        if as_point is not None and as_comma is None:
            points.append((row, text))
        elif as_comma is not None and as_point is None:
            commas.append((row, text))
        elif as_point != as_comma:
            either.append((row, text))
    flags = reading.flag_remedy("--decimal comma or --decimal point")
    if_comma = f"If it has a decimal comma, write a point{reading.flag_remedy('--decimal comma')}."
    if not table.has_semicolons or points:
        for row, text in [gold for gold in commas if "," not in gold[1] and table.is_spreadsheet]:
            problem = f"the gold {quoted(text)} may be a number with points between its thousands"
            remedy = (
                f"Write it without them{reading.flag_remedy('--kind text to keep it as it is')}."
            )
            table.add_fault(row, row.error(f"{problem}. {remedy}"))
        commas = [gold for gold in commas if "," in gold[1]]
    if commas:
        row, text = commas[0]
        if not table.has_semicolons and any("\\" in gold for _, gold in golds):
            return "point"  # Among LaTeX golds, -2,1 is a list.
        if not table.is_spreadsheet:
            table.note(f"a gold such as {quoted(text)} is kept as written. {if_comma}", row)
            return "point"
        if table.has_semicolons and not points:
            table.note("golds are read with a decimal comma.")
            return "comma"
        raise row.error(
            f"the gold {quoted(text)} may have a decimal comma or be a list. Write every number "
            f"with a decimal point and every list with a space after each comma{flags}."
        )
    if either and table.has_semicolons and not points:
        row, text = either[0]
        raise row.error(
            f"the gold {quoted(text)} is {read_number(text, 'point')} with a decimal point and "
            f"{read_number(text, 'comma')} with a decimal comma. Write it with no thousands "
            f"separator and, if it is not whole, a fourth decimal{flags}."
        )
    if table.is_spreadsheet and not points:
        for row, text in [gold for gold in either if "," in gold[1]][:1]:
            value = read_number(text, "point")
            table.note(f"the gold {quoted(text)} is read as {value}. {if_comma}", row)
    return "point"
