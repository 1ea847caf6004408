"""English cardinal numbers: "twelve", "two hundred and five", "a million"."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
SCALE_EXPONENTS = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
SCALE = "|".join(SCALE_EXPONENTS)

_DIGIT = "|".join(_SMALL.split()[1:10])
_BELOW_100 = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{_DIGIT})\b)?|{'|'.join(_VALUES)})\b"
NUMBER_WORDS = (
    rf"\b(?i:(?:{_BELOW_100}|a(?= (?:{SCALE})\b))"
    rf"(?:[ -](?:{SCALE})\b(?:(?: and)?[ -]{_BELOW_100})?){{0,8}})"
)


def read_number_words(text: str) -> int:
    """The value of text that matches NUMBER_WORDS."""
    total = group = 0
    for word in re.split("[ -]", text.casefold()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALE_EXPONENTS:
            total += (group or 1) * 10 ** SCALE_EXPONENTS[word]
            group = 0
        else:
            group += _VALUES.get(word, 0)
    return total + group
