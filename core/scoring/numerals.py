"""Numbers as people write them, their plain form, and when two are equal."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

RELATIVE_TOLERANCE = Fraction(1, 10**5)
_FLOAT_NOISE = Fraction(1, 10**12)
_LARGEST_NOISE = Fraction(1, 100)

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_OF = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
SCALE_EXPONENTS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
SCALE = "|".join(SCALE_EXPONENTS)

_DIGIT = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT})\b)?|{'|'.join(NUMBER_OF)})\b"
NUMBER_WORDS = (
    rf"\b(?i:(?:{_BELOW_100}|a(?= (?:{SCALE})\b))"
    rf"(?:[ -](?:{SCALE})\b(?:(?: and)?[ -]{_BELOW_100})?){{0,8}})"
)

VULGAR_FRACTIONS = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_SEPARATOR = r"(?:,\\! ?|\{,\}|\\[, ]|[,'’ \u00a0\u2009\u202f])"
_GROUPED = (
    rf"[1-9]\d{{0,2}}(?:{_SEPARATOR}\d{{3}}(?![\d/]))++"
    r"|[1-9]\d?(?:,\d\d){1,8},\d{3}(?!\d)"
)
DECIMAL = rf"(?:(?:{_GROUPED}|\d++)(?:\.\d++)?|\.\d++)"

_SCIENTIFIC = re.compile(
    rf"(?P<digits>{DECIMAL})(?:[eE](?P<e>[-+]?\d{{1,3}})"
    r"| ?(?:\\times|\\cdot|[x*]) ?10 ?\^ ?[{(]?(?P<power>[-+]?\d{1,3})[})]?"
    rf"| ?(?P<scale>(?ai:{SCALE})))?"
)
_DECIMAL_COMMA = re.compile(r"(\d{1,3}(?:\.\d{3})+(?=,)|\d+(?=\{))(?:,|\{,\})(\d+)")
_PART = r"-?\d{1,200}(?:\.\d{1,200})?"
_FRACTION = re.compile(
    r"(?:(?P<whole>\d{1,200})(?: and | |-(?=\d/\d{1,2}$)|(?=\\)))?"
    rf"(?:({_PART}) ?/ ?({_PART})"
    rf"|\\frac ?(?:\{{ ?({_PART}) ?\}}|(\d)) ?(?:\{{ ?({_PART}) ?\}}|(\d)))"
)
_REPEATING = re.compile(r"(\d{0,50})\.(\d{0,50})\\(?:overline|bar) ?\{?(\d{1,50})\}?")
_DENOMINATORS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5}
_DENOMINATORS |= {"sixth": 6, "seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10}
FRACTION_WORDS = (
    rf"(?:(?P<wholes>{NUMBER_WORDS}|\d{{1,9}}) and )?(?P<parts>{NUMBER_WORDS}|\ban?)[ -]"
    rf"(?P<part>{'|'.join(_DENOMINATORS)})s?\b"
)
_FRACTION_WORDS = re.compile(FRACTION_WORDS)
_NUMBER_WORDS = re.compile(NUMBER_WORDS)
_SIGN = re.compile(r"(?i)(?:(-|minus |negative )|\+)? ?")
_PLAIN = re.compile(r"-?[0-9]+(?:\.([0-9]+))?|(-?[0-9]{1,999})/([1-9][0-9]{0,999})")


@dataclass(frozen=True)
class Number:
    value: Fraction
    places: int = 0
    """How many decimal places were written. With none, the number is exact."""


def plain_number(text: str) -> str | None:
    """The plain form ("1340", "0.5", "13/4") of text that is one number and nothing else."""
    sign = _SIGN.match(text)
    assert sign is not None
    body = text[sign.end() :]
    is_negative = sign[1] is not None
    plain = _plain_decimal(body)
    if plain is None:
        value = _read_fraction(body)
        return None if value is None else str(-value if is_negative else value)
    return f"-{plain}" if is_negative and plain != "0" else plain


def read_plain_number(plain: str) -> Number | None:
    """The value of a plain form such as "0.5" or "13/4", or None for any other text."""
    match = _PLAIN.fullmatch(plain)
    if match is None:
        return None
    if match[2]:
        return Number(Fraction(int(match[2]), int(match[3])))
    # Decimal, unlike int, reads any number of digits.
    return Number(Fraction(Decimal(plain)), len(match[1] or ""))


def are_close(first: Number, second: Number) -> bool:
    """Whether two numbers are equal, allowing a decimal float noise or a close rounding.

    A relative tolerance alone would accept 3244047.9 for 3244047.1.
    """
    gap = abs(first.value - second.value)
    if gap == 0 or not (first.places or second.places):
        return gap == 0
    size = max(abs(first.value), abs(second.value))
    if gap <= min(size * _FLOAT_NOISE, _LARGEST_NOISE):
        return True
    return gap <= size * RELATIVE_TOLERANCE and (
        _is_rounding(first, second.value) or _is_rounding(second, first.value)
    )


def _is_rounding(number: Number, exact: Fraction) -> bool:
    """Whether a decimal is `exact`, rounded or cut off at its last place."""
    if not number.places:
        return False
    last_places: Fraction = (abs(exact) - abs(number.value)) * 10**number.places
    return -Fraction(1, 2) <= last_places < 1  # rounded, or cut short


def _plain_decimal(text: str) -> str | None:
    """The plain digits of a decimal with any separators, exponent or scale word, or None."""
    if match := _SCIENTIFIC.fullmatch(text):
        digits = re.sub(r"[^\d.]", "", match["digits"])
        scale = SCALE_EXPONENTS.get((match["scale"] or "").lower(), 0)
        exponent = int(match["e"] or match["power"] or scale)
    elif match := _DECIMAL_COMMA.fullmatch(text):
        digits, exponent = f"{match[1].replace('.', '')}.{match[2]}", 0
    else:
        return None
    plain = format(Decimal(f"{digits}e{exponent}"), "f")
    return plain.rstrip("0").rstrip(".") if "." in plain else plain


def _read_fraction(text: str) -> Fraction | None:
    """The value of a fraction, a mixed number, a repeating decimal or number words, or None."""
    if text and text[-1] in VULGAR_FRACTIONS:
        spelled = unicodedata.normalize("NFKC", text[-1]).replace("⁄", "/")
        text = f"{text[:-1].strip()} {spelled}".strip()
    if match := _FRACTION.fullmatch(re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text)):
        top, bottom = (Fraction(part) for part in match.groups()[1:] if part)
        is_product = match["whole"] and not 0 < top < bottom
        return None if is_product or not bottom else int(match["whole"] or 0) + top / bottom
    if match := _REPEATING.fullmatch(text):
        whole, fixed, cycle = match.groups()
        repeated = Fraction(int(cycle), 10 ** len(cycle) - 1)
        return (int(whole + fixed or 0) + repeated) / int(10 ** len(fixed))
    if match := _FRACTION_WORDS.fullmatch(text.lower()):
        wholes = match["wholes"] or "0"
        parts = Fraction(_value_of_words(match["parts"]) or 1, _DENOMINATORS[match["part"]])
        return parts + (int(wholes) if wholes.isdigit() else _value_of_words(wholes))
    return Fraction(_value_of_words(text)) if _NUMBER_WORDS.fullmatch(text) else None


def _value_of_words(text: str) -> int:
    """The value of text that matches NUMBER_WORDS."""
    total = group = 0
    for word in re.split("[ -]", text.casefold()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALE_EXPONENTS:
            total += (group or 1) * 10 ** SCALE_EXPONENTS[word]
            group = 0
        else:
            group += NUMBER_OF.get(word, 0)
    return total + group
