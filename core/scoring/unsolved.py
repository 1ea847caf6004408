"""Answers that have the gold's value only because they restate the problem."""

import re
from math import gcd

from ppcv.core.scoring.expressions import find_values, match_expression, plain_value
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.statements import Extraction
from ppcv.core.scoring.units import read_quantity

_OPERAND = r"[-( ]*+\$?\d[\d.,]*+[ )]*+"
_ARITHMETIC = re.compile(rf"{_OPERAND}(?:(?:[-+*x×·÷]|\\times|\\cdot|\\div){_OPERAND})++")
_FRACTION = re.compile(r"(?:\\[dt]?frac\{)?(\d{1,99})(?: ?(?:[/÷]|\\div) ?|\}\{)(\d{1,99})\}?")
_ASKS_TO_CONVERT = re.compile(
    r"(?i)\bconvert\b|\bhow many \w+ are (?:there )?in\b"
    r"|\b(?:as|to|into) an? (?:\w+ )?(?:decimal|fraction)\b"
)
_ASKS_TO_DIVIDE = re.compile(
    rf"(?i)(?:what is|what's|calculate|compute|evaluate)[ :$]++{_FRACTION.pattern}[ $?.]*+"
)
_LAYOUT = re.compile(r"[\s{}]")


def keep_unreduced(found: Extraction, response: str, question: str) -> Extraction:
    """Keep a division copied from the question as "84/7", which would otherwise become 12."""
    division = _copied_division(response, found.start, question)
    return Extraction(division, found.start) if division else found


def restates_problem(answer: str, question: str, result: str) -> bool:
    """Whether an answer leaves the work undone. `result` is a gold or answer of equal value."""
    if not read_quantity(answer):
        is_calculation = bool(_ARITHMETIC.fullmatch(answer) and read_quantity(result))
        return is_calculation or _is_copied(answer, question, result)
    if _ASKS_TO_CONVERT.search(question) and _is_copied(plain_form(answer), question, result):
        return True
    asked, written = _ASKS_TO_DIVIDE.fullmatch(question), _FRACTION.fullmatch(answer)
    if asked and written and asked.groups() == written.groups() and not _FRACTION.search(result):
        return True
    return bool(_copied_division(answer, 0, question))


def _is_copied(answer: str, question: str, result: str) -> bool:
    """Whether the answer is a value from the question, which `result` writes in another form."""
    written = _LAYOUT.sub("", answer)
    # The order of the terms is no change of form.
    if sorted(written) == sorted(_LAYOUT.sub("", plain_form(result))):
        return False
    given = find_values(question, 0, len(question))
    return any(written == _LAYOUT.sub("", plain_value(each)) for each in given)


def _copied_division(text: str, start: int, question: str) -> str | None:
    """The fraction at `start`, if it is the question's only value and not in lowest terms."""
    written = match_expression(text, start, len(text))
    fraction = written and _FRACTION.fullmatch(written[0])
    if not fraction or gcd(*map(int, fraction.groups())) == 1:
        return None
    values = list(find_values(question, 0, len(question)))
    asked = _FRACTION.search(values[0][0]) if len(values) == 1 else None
    return "/".join(asked.groups()) if asked and asked.groups() == fraction.groups() else None
