"""Finding numbers and formulas among words, with or without LaTeX delimiters."""

import re
from collections.abc import Iterator

from ppcv.core.scoring.numerals import DECIMAL, SCALE, VULGAR_FRACTIONS
from ppcv.core.scoring.plain import CURRENCY, FUNCTION, last_side, plain_form

_LETTER = r"(?<![a-zA-Z'’])(?![aAI] [a-z]{2})[a-zA-Z](?![a-zA-Z'’])"
_BRACES = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]{0,99}+\}){0,99}+\}){0,199}+\}"
_NO_WORD = rf"(?:\\[a-zA-Z]++|{FUNCTION}|{_LETTER}|[^a-zA-Z()\[\]\n])"
_BRACKETS = rf"[(\[](?:{_NO_WORD}|[(\[]{_NO_WORD}{{1,99}}+[)\]]){{1,199}}+[)\]]"
_NUMBER = (
    rf"(?:{CURRENCY} {{0,80}}+[-−]?)?{DECIMAL}(?:[eE][-+]?\d++| (?i:{SCALE})\b"
    rf"|(?: and)? \d++/\d++| ?[{VULGAR_FRACTIONS}])?"
)
_COMMAND = r"\\(?!text|mbox|q?quad|begin|end|boxed)[a-zA-Z]++(?: (?=[\d{(\[\\]|[b-z]\b))?"
_ATOM = (
    rf"(?:{_NUMBER}|{_COMMAND}|{_BRACES}|{_BRACKETS}|(?<![a-zA-Z]){FUNCTION}(?![a-zA-Z])"
    rf"|{_LETTER}|\\[{{}}%]|[π√∞°%⁰¹²³⁴-⁹⁻{VULGAR_FRACTIONS}])"
)
# In "It is 6!" the mark ends the sentence. In "It is 6!." it cannot.
_FACTORIAL = r"(?<=\d)!(?=\.(?!\.)|[,/]| ?[-+*=×] ?\d)"
_TERM = (
    rf"(?:[-−–+]|± ?|\+/- ?)?{_ATOM}"
    rf"(?:(?: (?=\\|π|√|pi\b|sqrt)|(?:(?<=ln)|(?<=log)) )?{_ATOM}|{_FACTORIAL})*+"
)
_OPERATOR = r"(?: {0,40}[-−–+*/×·÷=≈^±<>≤≥∪] {0,40}| x (?=[\d$])|\*\*(?=\d)|[_:,]|\\!)"
_FORMULA = re.compile(rf"(?<![a-zA-Z0-9.])(?<![a-zA-Z0-9]_){_TERM}(?:{_OPERATOR}{_TERM})*+")
# A dollar sign that closes maths is not followed by a digit, as the next price would be.
_DELIMITED = re.compile(
    r"\$\$[^$]{1,2000}+\$\$|\\\[(?s:.){1,2000}?\\\]|\\\(.{1,500}?\\\)"
    r"|\\begin\{(?s:.){1,2000}?\\end\{\w+\*?\}|\\text\w{0,2}\{[^{}]{1,99}\}"
    r"|(?<![\\\d])\$(?:\\\$|[^$\n]){1,500}+\$(?!\d)"
)
_OPENING = re.compile(r"(?:\$\$|\\[(\[]|\$)\s*")
_LATEX_WORDS = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end) ?\{[^{}]*\}|\\[a-zA-Z]+")
_IS_VALUE = re.compile(rf"[\dπ∞{VULGAR_FRACTIONS}]|\\(?:pi|infty|frac|sqrt)|\bpi\b")
_START = re.compile(r"\\[(\[]|\\begin|\$|" + _FORMULA.pattern)
_LETTER_UNIT = re.compile(r"(?<=\d)(?!(?<=^\d{3}0)s)[mgLhs](?:[²³]|\^[23]|/[sh])?$|(?<=°)[CF]$")


def match_expression(text: str, start: int, end: int) -> re.Match[str] | None:
    """The number or formula that begins exactly at `start`."""
    delimited = _DELIMITED.match(text, start, end)
    if delimited and not _is_prose_between_prices(delimited[0]):
        return delimited
    return _FORMULA.match(text, start, end)


def find_values(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The expressions in a stretch of text that could be an answer: not a lone variable."""
    while candidate := _START.search(text, start, end):
        expression = match_expression(text, candidate.start(), end)
        if expression and _IS_VALUE.search(expression[0]):
            yield expression
        start = (expression or candidate).end()


def is_delimited(expression: re.Match[str]) -> bool:
    """Whether the expression was found between LaTeX delimiters, such as $...$."""
    return expression.re is _DELIMITED


def value_start(expression: re.Match[str]) -> int:
    """Where the value begins: past the delimiter, and past the working in "76 - 25 = 51"."""
    result = last_side(expression[0]).lstrip()
    if result != expression[0] and "=" not in plain_value(expression):
        return expression.end() - len(result)
    opening = _OPENING.match(expression[0]) if is_delimited(expression) else None
    return expression.start() + (opening.end() if opening else 0)


def plain_value(expression: re.Match[str]) -> str:
    """An expression's plain form. Outside LaTeX, "5m" is five metres; "x = 5" is 5."""
    text = expression[0]
    if not is_delimited(expression) and not re.search(r"[a-zA-Z+]", _LETTER_UNIT.sub("", text)):
        text = _LETTER_UNIT.sub("", text)
    plain = plain_form(text)
    result = plain_form(last_side(plain))
    is_assignment = re.match(r"[a-zA-Z](?:_\w)? ?=[^,]*$", plain) and not re.search(
        r"[a-zA-Z]", _LATEX_WORDS.sub("", result)
    )
    return result if is_assignment else plain


def _is_prose_between_prices(text: str) -> bool:
    """Whether what looks like $...$ is the text between two prices, as in "$5 or $6"."""
    is_price = re.match(r"\$ *[\d.]", text)
    sign_of_prose = r"[a-zA-Z]{3}|\b(?:or|to|is) |[-+*/=x] \$$|[-+*/=]\$$"
    return bool(is_price and re.search(sign_of_prose, _LATEX_WORDS.sub("#", text)))
