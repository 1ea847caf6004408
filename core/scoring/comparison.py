"""Whether two open answers are the same. Only formulas reach Math-Verify, which is slow."""

import re
from functools import lru_cache

from ppcv.core.scoring import latex
from ppcv.core.scoring.numerals import Number, are_close, plain_number, read_plain_number
from ppcv.core.scoring.plain import FUNCTION, MAX_ANSWER_LENGTH, plain_form
from ppcv.core.scoring.spelling import CODE, date_at, fold
from ppcv.core.scoring.units import are_same_amount, read_quantity

_ASSIGNMENT = re.compile(r"(?:[a-zA-Z]|\\[a-z]+)(?:_\{?\w+\}?)? ?(?:=|\\in\b) ?([^=]+)")
_IN_BASE = re.compile(r"\(?([0-9A-F]+)\)?_\{?(\d+)\}?")
_CLOCK = re.compile(r"(?i)0?(\d{1,2})(?::(\d\d(?::\d\d)?))? ?(?:([ap])\.?m\.?)?")
_LIST = re.compile(r"([(\[]?) ?([^][(){}]+,[^][(){}]+?) ?([)\]]?)")
_NOT_WORDS = re.compile(rf"\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|\b(?:{FUNCTION}|and|or)\b")
# Math-Verify reads a word as a product of letters, so that "east" would equal "seat".
_WORDS = re.compile(
    r"(?<![\d\\])[^\W\d_]{3}|^[Nn]o$|^[A-Z][^\W_]+$|^[^\W\d_]+ [^\W\d_]+$|[^\0-\u2e7f]"
)
_TITLE = re.compile(r"[\w,-]+ (?:[A-Z][a-z]|(?:[a-z]+ )+[A-Z][a-z])")


@lru_cache(maxsize=1 << 16)
def is_words(written: str) -> bool:
    """Whether this is a name, a phrase, a date or a code, and no number or formula."""
    written = written.strip().removesuffix(".")
    if written.isascii() and written.isdigit():
        return False
    plain = plain_form(written)
    if date_at(written, 0) or CODE.fullmatch(written):
        return True
    if quantity := read_quantity(written):
        # "50 Cent" and "Three Sisters" are names.
        is_measure = (
            len(quantity.measures) == len(quantity.unit.split()) and quantity.unit != "Cent"
        )
        return bool(_TITLE.match(written)) and not is_measure
    if _CLOCK.fullmatch(plain) or not re.search(r"\w", plain):
        return not _CLOCK.fullmatch(plain)
    words = _NOT_WORDS.sub("#", plain)
    is_formula = "\\" in plain or (
        re.search("[=^+*/<>]", plain) and not re.search("[a-zA-Z]{4}", words)
    )
    return not is_formula and bool(_WORDS.search(words))


@lru_cache(maxsize=1 << 18)
def are_same(first: str, second: str) -> bool:
    """Whether two answers are equal as words, times, amounts, lists or formulas."""
    if max(len(first), len(second)) > MAX_ANSWER_LENGTH:
        return first == second
    if is_words(first) or is_words(second):
        return are_same_words(first, second)
    amounts = read_quantity(first), read_quantity(second)
    first, second = sorted((plain_form(first), plain_form(second)))
    clocks = [_CLOCK.fullmatch(re.sub(r"\\text|[{}]", "", text)) for text in (first, second)]
    if clocks[0] and clocks[1] and re.search("[:mM]", first + second):
        return _are_same_time(clocks[0], clocks[1])
    if amounts[0] and amounts[1]:
        return are_same_amount(amounts[0], amounts[1])
    if not first or first == second or len(first + second) == 2:
        return bool(first) and first.casefold() == second.casefold()
    for one, other in ((first, second), (second, first)):
        assignment = _ASSIGNMENT.fullmatch(one)
        if assignment and not _ASSIGNMENT.fullmatch(other) and "=" not in other:
            return are_same(assignment[1], other)
    if ("=" in first) != ("=" in second) and not re.search("[,<>]", first + second):
        return False  # Math-Verify would take "x + y = 0" for 0.
    if re.fullmatch(r"\d+ \d+:\d+|\d+:\d+ \d+", f"{first} {second}"):
        return False  # The score 4:2 is no division.
    bases = _IN_BASE.fullmatch(first), _IN_BASE.fullmatch(second)
    if bases[0] and bases[1]:
        return bases[0].groups() == bases[1].groups()
    if in_base := bases[0] or bases[1]:
        return in_base[1] in (first, second)  # The question names the base.
    verdict = _compare_as_lists(first, second)
    return _compare_as_formulas(first, second) if verdict is None else verdict


def are_same_words(first: str, second: str) -> bool:
    """Whether two phrases differ only in case, accents or punctuation, which a sign is not."""
    if is_words(first) and is_words(second):
        return fold(first) == fold(second) != ""
    return first.casefold().split() == second.casefold().split() or (
        fold(first) == fold(second) and bool(re.search(r"[^\W\d]{2}", fold(first)))
    )


def _are_same_time(*clocks: re.Match[str]) -> bool:
    hours = [int(clock[1]) for clock in clocks]
    halves = {clock[3].lower() for clock in clocks if clock[3]}
    if halves:  # 15:00 is 3 pm.
        halves |= {"p" for hour in hours if hour > 12}
        hours = [hour % 12 for hour in hours]
    return len(halves) <= 1 and hours[0] == hours[1] and len({c[2] or "00" for c in clocks}) == 1


def _compare_as_lists(first: str, second: str) -> bool | None:
    """Compare two lists of numbers in order, or None if they are not lists.

    Math-Verify would take [4, 2] for an empty interval.
    """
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


def _compare_as_formulas(first: str, second: str) -> bool:
    """Whether two formulas are equal: as text, else by value, else by Math-Verify."""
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
