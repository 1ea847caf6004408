"""Every number that a question mentions, however it is written."""

import re
from fractions import Fraction

from ppcv.core.scoring import numerals
from ppcv.core.scoring.numerals import (
    DECIMAL,
    FRACTION_WORDS,
    NUMBER_WORDS,
    SCALE,
    VULGAR_FRACTIONS,
)

_MULTIPLES = {
    Fraction(1, 2): "half|halves|halved?",
    Fraction(2): "twice|doubl(?:e|es|ed|ing)",
    Fraction(3): "thrice|tripl(?:e|es|ed|ing)",
    Fraction(4): "quadrupl(?:e|es|ed|ing)",
    Fraction(12): "dozens?",
}
# Words that can stand for a number but are mostly not meant as one.
_HINTS = {
    Fraction(1, 4): "quarters?",
    Fraction(2): "both|pairs?|couple|second|twins?",
    Fraction(3): "third|trio",
    Fraction(4): "fourth",
    Fraction(5): "fifth",
    Fraction(6): "sixth|half a dozen",
    Fraction(7): "seventh|week",
    Fraction(8): "eighth",
    Fraction(9): "ninth",
    Fraction(10): "tenth|decade",
    Fraction(30): "half an hour|half-hour",
}
_ONE = re.compile(r"\b(?:an?|one|once|single|each|every|per|first|daily|another)\b")
_QUANTITY = re.compile(
    rf"(?P<sign>(?<![\w)}}%-])-(?=\$?\d)\$?|\bnegative )?(?P<number>{FRACTION_WORDS}"
    r"|(?:\d{1,9} ?)?\\frac ?(?:\{\d{1,9}\}|\d) ?(?:\{\d{1,9}\}|\d)|(?:\d{1,9} )?\d{1,9}/\d{1,9}"
    rf"|(?:\d{{1,9}} ?)?[{VULGAR_FRACTIONS}]"
    rf"|(?<![a-z]\b){DECIMAL}(?: (?:{SCALE})\b)?|{NUMBER_WORDS})"
    r"(?P<percent> ?\\?%| per ?cent\b)?"
)


def find_quantities(text: str) -> tuple[set[Fraction], set[Fraction]]:
    """The numbers that a text states, and those it may only imply ("both", "a", "the one")."""
    text = re.sub(r"\\[dt]frac", r"\\frac", text.lower().replace("−", "-"))
    stated: set[Fraction] = set()
    implied = {Fraction(1)} if _ONE.search(text) else set()
    for found in _QUANTITY.finditer(text):
        written = found["number"]
        if written == "one":
            continue
        if re.match(r"an? (?!half|quarter)", written) and found["part"]:
            is_ordinal = not text.startswith((" of", " as", " the", " more"), found.end())
            if is_ordinal:  # "a third friend"
                continue
        plain = numerals.plain_number(written[:1000])
        for part in [plain] if plain else re.findall(r"\d+", written):
            if number := numerals.read_plain_number(part):
                value = -number.value if found["sign"] else number.value
                stated.add(value / 100 if found["percent"] else value)
    rest = _QUANTITY.sub(" ", text)
    for words, source, values in ((_MULTIPLES, rest, stated), (_HINTS, text, implied)):
        values.update(
            value for value, word in words.items() if re.search(rf"\b(?:{word})\b", source)
        )
    return stated, implied
