"""The kind math: a number with its unit, or a formula."""

import re
from dataclasses import replace

from ppcv.core.scoring.comparison import are_same, is_words
from ppcv.core.scoring.expressions import is_delimited, match_expression, plain_value, value_start
from ppcv.core.scoring.numerals import (
    FRACTION_WORDS,
    NUMBER_WORDS,
    SCALE_EXPONENTS,
    read_plain_number,
)
from ppcv.core.scoring.plain import last_side, number_in, plain_form
from ppcv.core.scoring.prose import find_in_prose, find_in_sentence
from ppcv.core.scoring.spelling import CODE, date_at
from ppcv.core.scoring.statements import (
    SENTENCE_END,
    Extraction,
    Statement,
    find_statements,
    joined_boxes,
    skip,
)
from ppcv.core.scoring.text import find_in_words, opening_verdict, read_phrase
from ppcv.core.scoring.units import (
    Quantity,
    are_same_amount,
    compound_at,
    count_other_things,
    in_unit,
    read_quantity,
    unit_after,
)

_LEAD = re.compile(
    r"(?i)(?:[\s:：*_`\"“'=≈~]|(?<=[-=\n])>|- (?=[^\d\s])|\.\.\."
    r"|(?:about|approximately|approx\.|around|roughly|exactly|simply|just|indeed|actually"
    r"|therefore|thus|then|still|clearly|equal to),? )*+"
)
_PLACEHOLDER = re.compile(r"(?i)[\s.?_…]*|(?:your |final |the )*answer(?: here)?")
_NEXT_ITEM = re.compile(r"\**(?:,? (?P<word>and|or) |, |(?<=\$)[,;] ?(?=\$))\**")
_LIST_END = re.compile(r"[ *]*(?:[.\n](?!\d)|\Z)")
_HEADING = re.compile(r"\d+(?:[.):]|\.\d+) +\**[A-Z]")
_WORKING_CONTINUES = re.compile(
    r"(?: [a-zA-Z]+){1,3} [-+*/x×÷] [^,;(=]{1,80}=| (?:more|less|fewer) than\b"
    r"| and an? (?:half|quarter)"
)
_NOT_AN_ANSWER = re.compile(
    r"(?i)(?:not|never|in|as|to|of|for|on|by|at|also|always|correct|incorrect|right|wrong|given|below"
    r"|above|shown|found|reasonable|consistent|valid|unknown|unclear|obtained|calculated|rounded"
    r"|expressed|written|between|less|greater|more|an? (?:integer|number|fraction|whole|multiple)"
    r"|the same|the following|i|we|let|first|step)\b"
)
_LEADING_NUMBER_WORDS = re.compile(
    rf"(?i:minus |negative )?(?:{FRACTION_WORDS}|{NUMBER_WORDS}(?! of\b))"
)
_NAME = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]|[A-Z]+\d")
_QUALIFIED = re.compile(r"(?:[<>≤≥∓]=?|plus or minus) ?-?\d|\d+ (?:factorial|squared|cubed)\b")
_AFTER_COMPLETE = re.compile(r" *\n|[.!;] |[.!;]\n|, [a-z]{4}|\*|[!;\"`<]| \(| ([a-zA-Z]{2,})")
_CONTINUATIONS = (*SCALE_EXPONENTS, "and", "or", "pi", "sqrt")


def extract_maths(text: str, *, is_truncated: bool) -> Extraction | None:
    """The value in the last statement that has one, or else in the last sentence with a number."""
    found = _find_stated(text, is_truncated) or (None if is_truncated else _find_unstated(text))
    if found is None:
        return None
    if total := compound_at(text, found.start):
        value = total.number.value
        answer = str(value) if 1000 % value.denominator else plain_form(str(float(value)))
        return Extraction(answer, found.start, total.unit)
    if not re.fullmatch(r"[-\d./:]+", found.answer):
        return found
    # An answer with its unit must read back as that number.
    unit = unit_after(text[found.start : found.start + len(found.answer) + 80])
    unit = "AD" if text.endswith(("AD ", "A.D. "), 0, found.start) else unit
    if not unit or ":" in found.answer:
        return replace(found, unit=unit[:2] if re.match(r"(?i)[ap]m\b", unit) else "")
    spellings = (replace(found, unit=each) for each in (unit, unit.lower(), *unit.split()[:1]))
    return next(
        (e for e in spellings if read_quantity(e.with_unit) and not is_words(e.with_unit)), found
    )


def is_right_value(found: Extraction, gold: str, unit: str | None) -> bool:
    """Whether the answer equals a numeric or formula gold. `unit` is the gold's, from a column."""
    given, wanted = read_quantity(found.with_unit), read_quantity(gold)
    if given and wanted and unit:
        is_bare = not given.measures and are_same_amount(given, Quantity(wanted.number, ""))
        return is_bare or are_same_amount(given, in_unit(wanted.number, unit))
    if given and wanted and count_other_things(given, wanted):
        return False
    # "a + b = 5" answers a question whose gold is 5, though 5 is not that equation.
    answer = found.with_unit
    is_worked = "=" in answer and "=" not in gold and "," not in answer.rpartition("=")[0]
    return are_same(answer, gold) or (is_worked and are_same(last_side(answer), gold))


def _find_stated(text: str, is_truncated: bool) -> Extraction | None:
    """The value of the last box or answer phrase that has one; failing that, one in a sentence."""
    statements = find_statements(text)
    loose = None
    for statement in reversed(statements):
        if statement.is_counterfactual and loose:
            break
        start = skip(_LEAD, text, statement.start, statement.end)
        if statement.kind == "box":
            found = _read_boxes(text, joined_boxes(text, statement, statements))
        elif date_at(text, start) or _QUALIFIED.match(text, start):
            found = read_phrase(text, start, statement.end, is_truncated=is_truncated)
        else:
            found = _read_value(text, start, statement, is_truncated)
            loose = found or loose or _read_sentence(text, start, statement, is_truncated)
        if found:
            return found
    return loose


def _find_unstated(text: str) -> Extraction | None:
    """The answer of a response that states none: a yes or no, a number in prose, or a few words."""
    if not SENTENCE_END.search(text.strip()[:-1]) and (verdict := opening_verdict(text)):
        return verdict
    if (found := find_in_prose(text)) or re.search(r"[\d\\]", text):
        return found
    words = find_in_words(text)
    return words if words and len(words.answer.split()) <= 3 and words.answer[:2] != "I " else None


def _read_boxes(text: str, boxes: list[Statement]) -> Extraction | None:
    """The joined contents of these boxes, or None if the last is only a placeholder."""
    contents = [plain_form(text[box.start : box.end]) for box in boxes]
    if _PLACEHOLDER.fullmatch(contents[-1]):
        return None
    first = text[boxes[0].start : boxes[0].end]
    return Extraction(_join_distinct(contents), boxes[0].end - len(first.lstrip()))


def _join_distinct(items: list[str]) -> str:
    """Join the items with commas, dropping equal values: "1/2 or 0.5" is one."""
    distinct = {value.value if (value := read_plain_number(item)) else item: item for item in items}
    return ", ".join(distinct.values())


def _read_value(
    text: str, start: int, statement: Statement, is_truncated: bool
) -> Extraction | None:
    """The number, formula or list that directly follows a phrase."""
    first = match_expression(text, start, statement.end)
    if first is None or "boxed" in first[0] or _WORKING_CONTINUES.match(text, first.end()):
        return None
    if _is_heading(text, start, statement) or re.fullmatch(r"[a-zA-Z]", first[0]):
        return None
    if (code := CODE.match(text, start)) and code.end() >= first.end():
        return None if is_truncated and len(text) - code.end() < 2 else Extraction(code[0], start)
    items, is_hedge = [first], False
    while (joint := _NEXT_ITEM.match(text, items[-1].end())) and (
        item := match_expression(text, joint.end(), statement.end)
    ):
        items.append(item)
        is_hedge = joint["word"] == "or"
    if is_truncated and not _is_complete(text, items[-1]):
        return None
    if not (is_hedge or _LIST_END.match(text, items[-1].end())):
        items = [first]
    answer = _join_distinct([plain_value(item) for item in items])
    return None if _PLACEHOLDER.fullmatch(answer) else Extraction(answer, value_start(first))


def _is_heading(text: str, start: int, statement: Statement) -> bool:
    """Whether the number here is a heading's ("#### 2. Add them") or a list item's."""
    is_below = "\n" in text[statement.start : start]
    is_markdown = statement.kind == "hashes" and text[: statement.start - 4][-1:] in ("", "\n")
    return (is_below or is_markdown) and bool(_HEADING.match(text, start))


def _is_complete(text: str, value: re.Match[str]) -> bool:
    """Whether more text could not have changed the value, as it would for "12." or "3 mill"."""
    if is_delimited(value):
        return True
    after = _AFTER_COMPLETE.match(text, value.end())
    if after is None:
        return False
    word = after[1]
    return not (word and any(longer.startswith(word) for longer in _CONTINUATIONS))


def _read_sentence(
    text: str, start: int, statement: Statement, is_truncated: bool
) -> Extraction | None:
    """The value in "the answer is Evelyn" or "the answer is that Dan has 4 left"."""
    phrase = read_phrase(text, start, statement.end, is_truncated=is_truncated)
    if phrase is None or _NOT_AN_ANSWER.match(text, start) or _is_heading(text, start, statement):
        return None
    stop = SENTENCE_END.search(text, start, statement.end)
    end = stop.start() if stop else statement.end
    is_last = not text[end : statement.end].strip("\n .*")
    is_label = not re.search(r"(?:is|was|be|>)$", text[: statement.start][-3:])
    if (statement.kind == "hashes" and not is_last) or _PLACEHOLDER.fullmatch(phrase.answer):
        return None
    is_name = _NAME.match(phrase.answer) and is_words(phrase.answer)
    if number_in(phrase.answer) and not is_name:
        return Extraction(plain_form(phrase.answer), start)
    is_short = len(phrase.answer.split()) <= 4 and not re.search(r"\d", phrase.answer)
    if is_short or (is_name and not is_label):
        return phrase
    if is_label and not is_last and "final" not in text[: statement.start][-20:].lower():
        return None  # "Answer:" opens the working as often as it closes it.
    if words := _LEADING_NUMBER_WORDS.match(text, start, end):
        return phrase if is_name else Extraction(plain_form(words[0]), start)
    has_number = re.search(rf"\d|{NUMBER_WORDS}", text)
    return find_in_sentence(text, start, end) if has_number else phrase
