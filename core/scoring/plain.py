"""The plain form of an answer: what is left without its markup, currency and unit."""

import re
from functools import lru_cache

from ppcv.core.scoring.numerals import (
    FRACTION_WORDS,
    NUMBER_WORDS,
    SCALE,
    Number,
    plain_number,
    read_plain_number,
)

MAX_ANSWER_LENGTH = 10_000
_MAX_WRAPPERS = 12

CURRENCY = (
    r"(?:(?:US|[ACR])?\\?\$|[€£¥₹₩₽]|\\(?:pounds|euro|textdollar)\b"
    r"|(?:USD|EUR|GBP|INR|Rs\.?)(?= ?\d))"
)
FUNCTION = "(?:sqrt|pi|arcsin|arccos|arctan|sin|cos|tan|cot|sec|csc|log|ln|exp)"
SHORT_UNIT = (
    "(?:[ckmn]m|[km]g|m[lLs]|ft|yd|mi|lbs?|oz|mph|kph|hrs?|mins?|secs?|st|nd|rd|th|[KMGT]B)"
)

_CHARACTERS = str.maketrans(
    {chr(ord(character) + 0xFEE0): character for character in "0123456789.,%$()+-=/:"}
    | dict.fromkeys("−–‐‑‒", "-")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", "")
    | {"×": r"\times ", "·": r"\cdot ", "⋅": r"\cdot ", "÷": "/", "⁄": "/", "π": r"\pi "}
    | {"∞": r"\infty ", "±": r"\pm ", "≤": r"\le ", "≥": r"\ge ", "∪": r"\cup ", "√": "sqrt"}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_UPRIGHT = r"\\(?:math(?:rm|it|sf)|text(?:rm|it)?|operatorname)"
_ROUND = r"\(((?:[^()]|\([^()]{1,80}\)){1,80})\)"
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<![\\a-z])\\\\(?=[dt]?frac|boxed|sqrt|text|pi\b)", r"\\"),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle|rm|bf)(?![a-zA-Z])", ""),
        (r",\\! ?", ","),
        (r"(?<!\\)\\!", ""),
        (r"(?<!\\)\\(?:[,;: ]|q?quad\b)|(?<=\S)~", " "),
        (r"\\(?:text)?color\{\w+\}", ""),
        (r"\$ ?[,;] ?\$", ", "),
        (rf"{_UPRIGHT} ?\{{ ?([ei]|\\pi) ?\}}", r" \1"),
        (rf"{_UPRIGHT} ?\{{ ?({FUNCTION})\}}(?= ?[({{\\\w])", r"\\\1 "),
        (r"\\up(?=pi\b)", r"\\"),
        (rf"(?<![a-zA-Z])\\?sqrt ?(\[\d+\])?{_ROUND}", r"\\sqrt\1{\2}"),
        (rf"\\frac ?{_ROUND} ?{_ROUND}", r"\\frac{\1}{\2}"),
        (rf"\^{_ROUND}", r"^{\1}"),
        (r"(?<![\\a-zA-Z])sqrt ?(\d+|[a-z]\b)", r"\\sqrt{\1}"),
        (rf"(?<![a-zA-Z])\\?exp ?{_ROUND}", r"e^{\1}"),
        (rf"(?<![\\a-zA-Z])(pi\b|(?!sqrt|sec ){FUNCTION}(?=[(_]| ?\d))", r"\\\1"),
        (r"\+/-|plus or minus", r"\\pm "),
        (r"(?<=\\log)(\d+)(?=\()", r"_{\1}"),
        (r"(?<=\d) \\Omega", r" \\text{Ω}"),
        (r"(?<=\d) ?\\mu ?\\(?:text|mathrm)\{", r" \\text{μ"),
        (r"(?<![\\a-zA-Z])[iI]nfinity\b", r"\\infty"),
        (r"(?<=[\w)])\*\*(?=[\w(])", "^"),
        (r"\s+", " "),
    ]
]
_STYLE = (
    r"\\(?:boxed|fbox|mbox|text(?:bf|it|rm|tt|sf|normal)?"
    r"|math(?:bf|rm|it|sf)|boldsymbol|bm|underline)"
)
_STYLED = re.compile(_STYLE + r" ?\{([^{}]*)\}")
_WRAPPED = re.compile(rf"(?:{_STYLE} ?)?\{{(.*)\}}")
_PAIRS = [("$", "$"), (r"\(", r"\)"), (r"\[", r"\]"), ('"', '"'), ("'", "'"), ("“", "”")]
_PAIRS += [("_", "_"), ("<", ">")]
_BRACKETED = re.compile(r"[(\[] ?([-\w.$/%]+|[-$]*\d{1,3}(?:,000)+) ?[)\]]")
_CURRENCY = re.compile(rf"^(-?) ?{CURRENCY} ?")
_PREAMBLE = re.compile(
    r"(?:\\approx|[≈~=]|(?i:about|approximately|roughly|exactly) "
    r"|\\text\w{0,2}\{(?:\([A-E]\)|(?i:(?:the )?(?:final )?answer(?: is|:)?)) ?\}(?= ?[-\d\\])) ?"
)
_POWER = r"(?:\^\{?-?[123]\}?)?"
_SYMBOL_UNIT = re.compile(
    r"(?:(?:\^ ?\{? ?\\circ ?\}?|[°º]|\\degree)(?: ?[CF]| ?\\\w+\{ ?[CF]\})?|\\?%|\\?\$|[€£¥¢]"
    rf"|\\(?:text\w{{0,6}}|mbox|mathrm) ?\{{(?! ?(?:[ie] ?\}}|{SCALE}))"
    rf"(?:\^\{{?-?\d\}}?|[^{{}}\d]){{1,40}}\}}{_POWER}|/"
    rf"|(?:(?<=\\pi)|(?<=\}}))(?: (?:{SHORT_UNIT}|(?!{FUNCTION}|{SCALE})[a-z]{{4,}}))+{_POWER})$"
)
_NOT_A_UNIT = (
    rf"(?!(?:{SCALE}|or|and|to|plus|minus|over|squared|cubed|factorial|root|mod|[apAP]\.?[mM]"
    rf"|(?!sec){FUNCTION}|{NUMBER_WORDS}|half|(?:third|quarter|fourth|fifth)s? of)\b)"
)
_WORD_UNIT = re.compile(
    rf"(?: ?{SHORT_UNIT}\b| {_NOT_A_UNIT}(?:[^\W\d_]{{2,}}|[mgshlLNJKWV]\b|a(?= \w\w))"
    rf"| ?/ ?(?:[^\W\d_]{{2,}}|[hs]\b)|(?<=[a-z])-[a-z]{{2,}})\.?{_POWER}"
)
_NUMBER_HEAD = re.compile(
    rf"(?:(?i:minus|negative) )?(?:{FRACTION_WORDS}|{NUMBER_WORDS}"
    rf"|(?:[^a-zA-Z]|\\[a-z]++|(?<=\d)[eE](?=[-+]?\d))*"
    rf"[\d}}¼-¾⅐-⅞](?: (?:{SCALE})\b)?)"
)
_UNIT_IN_BRACKETS = re.compile(
    rf"(.+) [(\[] ?(?!(?:{FUNCTION}|or|[apAP]\.?[mM])\b)"
    r"(?:[^\W\d_]{2}[^()\[\]=+\\]*|[mgshlLNJKWV](?:\^?\{?[23]\}?|/\w+)?|[a-z]-[a-z]{3,}|[$€£%°]\w?)[)\]]"
)
_EQUALS = re.compile(r"(?<![<>!])=|\\approx|≈")
_HAS_VARIABLE = re.compile(r"(?<![\\a-zA-Z])(?!x ?\$?\d)[a-zA-Z](?![a-zA-Z])|[,;] ")


def plain_form(text: str) -> str:
    """Canonical display text of an answer or gold: "$1,340.00" gives "1340"."""
    return text.strip() if len(text) > MAX_ANSWER_LENGTH else _cached_plain_form(text)


def last_side(text: str) -> str:
    """What follows an equation's last equals sign."""
    return _EQUALS.split(text)[-1]


def number_in(text: str) -> Number | None:
    """The value of text that is one number, with or without markup and a unit."""
    return read_plain_number(plain_form(text))


def respell(text: str) -> str:
    """Rewrite signs and LaTeX commands so that each has one spelling."""
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", lambda power: f"^{{{power[0].translate(_SUPERSCRIPTS)}}}", text)
    text = text.translate(_CHARACTERS)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text


@lru_cache(maxsize=1 << 16)
def _cached_plain_form(text: str) -> str:
    text = respell(text)
    for _ in range(_MAX_WRAPPERS):
        text = text.strip()
        if (number := _plain_quantity(text)) is not None:
            return number
        inner = _unwrap(text)
        if inner == text:
            break
        text = inner
    return " ".join(_STYLED.sub(_comma_for_conjunction, text).split()).replace(" ,", ",")


def _comma_for_conjunction(styled: re.Match[str]) -> str:
    """A comma in place of a styled "and" or "or" in LaTeX. Other matches stay as they are."""
    return ", " if styled[1].strip() in ("and", "or") else styled[0]


def _plain_quantity(text: str) -> str | None:
    """The plain number if the whole text is one quantity, as in "12 apples", or else None."""
    text = " ".join(_STYLED.sub(_without_style, text).split())
    text = _CURRENCY.sub(r"\1", text)
    if with_unit := _UNIT_IN_BRACKETS.fullmatch(text):
        text = with_unit[1]
    if (number := plain_number(text)) is not None:
        return number
    head = _NUMBER_HEAD.match(text)
    if head is None:
        return None
    position = head.end()
    while unit := _WORD_UNIT.match(text, position):
        position = unit.end()
    return plain_number(head[0]) if position == len(text) else None


def _without_style(styled: re.Match[str]) -> str:
    """The content of a LaTeX style command, after a space if it starts with a letter."""
    return f" {styled[1]}" if styled[1].strip()[:1].isalpha() else styled[1]


def _unwrap(text: str) -> str:
    """Strip one layer: markup, brackets, a lead-in, an equation's left side or a unit."""
    if (bare := text.strip("*`").removesuffix(".").rstrip(",;:")) != text:
        return text if text.endswith(("^*", "...")) else bare
    for opening, closing in _PAIRS:
        if len(text) > len(opening) and text.startswith(opening) and text.endswith(closing):
            inner = text[len(opening) : -len(closing)]
            return re.sub(r"(?<!\\)\$", "", inner) if opening == "$" else inner
    if (match := _WRAPPED.fullmatch(text)) and _is_balanced(match[1]):
        is_set = text.startswith("{") and ", " in match[1]
        return rf"\{{{match[1]}\}}" if is_set else match[1]
    if match := _BRACKETED.fullmatch(text):
        return match[1]
    if match := _PREAMBLE.match(text):
        return text[match.end() :]
    *left, right = _EQUALS.split(text)
    if left and right and not _HAS_VARIABLE.search(text):
        return right  # "76 - 25 = 51"
    unit = _SYMBOL_UNIT.search(text, max(1, len(text) - 80))
    if unit and not re.search(r"(?:[-+=,}] |[-+=,_^])$", text[: unit.start()].replace("} ", "}")):
        return text[: unit.start()]
    return text


def _is_balanced(text: str) -> bool:
    """Whether the curly braces pair up. Other brackets are ignored."""
    depth = 0
    for brace in re.findall("[{}]", text):
        depth += 1 if brace == "{" else -1
        if depth < 0:
            return False
    return depth == 0
