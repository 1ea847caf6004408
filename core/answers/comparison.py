"""Whether two answers are the same. Cheap tests come first; only formulas reach Math-Verify."""

import re
from functools import lru_cache

from ppcv.core.answers import latex
from ppcv.core.answers.numerals import Number, are_close, plain_number, read_plain_number
from ppcv.core.answers.plain import MAX_ANSWER_LENGTH, plain_form

_ASSIGNMENT = re.compile(r"(?:[a-zA-Z]|\\[a-z]+)(?:_\{?\w+\}?)? ?(?:=|\\in\b) ?([^=]+)")
_IN_BASE = re.compile(r"\(?([0-9A-F]+)\)?_\{?(\d+)\}?")
_CLOCK = re.compile(r"(?i)0?(\d{1,2})(?::(\d\d(?::\d\d)?))? ?(?:([ap])\.?m\.?)?")
_LIST = re.compile(r"([(\[]?) ?([^][(){}]+,[^][(){}]+?) ?([)\]]?)")
_SYNONYMS = {"true": "yes", "false": "no"}
# Math-Verify reads a word as a product of letters, so that "east" would equal "seat".
_WORDS = re.compile(r"(?i)[^\W\d_]|no|[^\W\d_]{3}[^\d\\^+=*/()]*|[^\W\d_]{2} [^\W\d_][^\d\\^+=]*")


@lru_cache(maxsize=1 << 18)
def are_same(first: str, second: str) -> bool:
    first, second = sorted((plain_form(first), plain_form(second)))
    if not first or first == second:
        return bool(first)
    if len(first) > MAX_ANSWER_LENGTH or len(second) > MAX_ANSWER_LENGTH:
        return False
    numbers = read_plain_number(first), read_plain_number(second)
    if numbers[0] and numbers[1]:
        return are_close(numbers[0], numbers[1])
    for one, other in ((first, second), (second, first)):
        assignment = _ASSIGNMENT.fullmatch(one)
        if assignment and not _ASSIGNMENT.fullmatch(other) and "=" not in other:
            return are_same(assignment[1], other)
    if ("=" in first) != ("=" in second) and not re.search("[,<>]", first + second):
        return False  # Math-Verify would take "x + y = 0" for 0.
    verdict = compare_as_text(first, second)
    return _compare_as_formulas(first, second) if verdict is None else verdict


def compare_as_text(first: str, second: str) -> bool | None:
    """The verdict on answers that are not algebra, or None."""
    if (verdict := _compare_as_lists(first, second)) is not None:
        return verdict
    if not re.search(r"[\w\\]", first) or not re.search(r"[\w\\]", second):
        return first.replace(" ", "") == second.replace(" ", "")
    bases = _IN_BASE.fullmatch(first), _IN_BASE.fullmatch(second)
    if bases[0] and bases[1]:
        return bases[0].groups() == bases[1].groups()
    if in_base := bases[0] or bases[1]:
        return in_base[1] in (first, second)  # The question names the base.
    clocks = [_CLOCK.fullmatch(re.sub(r"\\text|[{}]", "", text)) for text in (first, second)]
    if clocks[0] and clocks[1]:
        times = {(clock[1], clock[2] or "00") for clock in clocks if clock}
        halves = {clock[3].lower() for clock in clocks if clock and clock[3]}
        return len(times) == 1 and len(halves) <= 1
    are_words = _WORDS.fullmatch(first), _WORDS.fullmatch(second)
    if all(are_words):
        return _fold(first) == _fold(second)
    if any(are_words) and (read_plain_number(first) or read_plain_number(second)):
        return False
    if re.search(
        r"[a-zA-Z]{4}", re.sub(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+", "", first + " " + second)
    ):
        return _fold(first) == _fold(second)
    return None


def _compare_as_lists(first: str, second: str) -> bool | None:
    """Numbers in square brackets keep their order. To Math-Verify, [4, 2] is an empty interval."""
    lists = [found for text in (first, second) if (found := _LIST.fullmatch(text))]
    brackets = {found[1] + found[3] for found in lists}
    if len(lists) < 2 or "[]" not in brackets or brackets - {"[]", "()", ""}:
        return None
    items = [[plain_number(item.strip()) for item in found[2].split(",")] for found in lists]
    if None in items[0] + items[1]:
        return None
    if len(items[0]) != len(items[1]) or (len(items[0]) == 2 and "()" in brackets):
        return False  # An open interval is not a closed one.
    return all(map(are_same, *items))


def _fold(text: str) -> str:
    text = re.sub(r"\\text|[{}]", "", text.casefold())
    text = re.sub(r"^(?:an?|the) |\s|(?<=[a-z])(?:-|, ?)(?=[a-z])|!$", "", text)
    return _SYNONYMS.get(text, text)


def _compare_as_formulas(first: str, second: str) -> bool:
    if first.replace(" ", "") == second.replace(" ", "") and not re.search(
        r"\d,? \d", first + second
    ):
        return True
    values = [read_plain_number(text) or latex.evaluate(text) for text in (first, second)]
    if "unreadable" in values:
        return False
    if isinstance(values[0], Number) and isinstance(values[1], Number):
        return are_close(values[0], values[1])
    return values[0] == values[1] and latex.are_equivalent(first, second)
