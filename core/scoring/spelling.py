"""The form in which two spellings of a name, a phrase or a date are the same."""

import datetime
import re
import unicodedata
from collections.abc import Iterable

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
_MONTH += r"|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?)\b\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b", r"(?P<year>\d{3,4})\b"
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_DATES = [
    re.compile(rf"(?i)\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?{pattern}")
    for pattern in (
        rf"{_YEAR},? {_MONTH} {_DAY}",
        rf"{_DAY}(?:,? | of |-){_MONTH}(?:(?:,? |-){_YEAR})?",
        rf"{_MONTH} (?:the )?{_DAY}(?:(?: ?,)? {_YEAR})?",
        rf"{_MONTH}(?:,| of)? {_YEAR}",
    )
]
_IN_DIGITS = re.compile(r"(\d{4}|\d\d?)([/.])(\d\d?)\2(\d{4}|\d\d?)")
# Numbers that are joined without being a sum: a date, range, score, version or decade.
CODE = re.compile(r"\d+(?:(?:[-–]| to )\d+)+(?![./]?\d)|\d+([./])\d+(?:\1\d+)+|\d{3}0['’]?s\b")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "&": " and "})
_SYNONYMS = {"true": "yes", "false": "no"}
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\u0300-\u036f]|\\(?:text|math)\w*|(?<=\d)(?:st|nd|rd|th)\b|(?<=\d),(?=\d{3}\b)", ""),
        (r"(?<=\d)(?: ?[-‐-―−] ?| to )(?=\d)", "-"),
        (r"(?<=\d[-/])0(?=\d\b)|\b0(?=\d[-/]\d)|^\W*(?:an?|the) (?=\W*\w)|(?<=,) and\b", ""),
        (r" the(?= \w)", ""),
        (r"(?<=[^\W\d]) and (?=[^\W\d])", " "),
        (r"^(a\.?d\.?) (\d+)$", r"\2 \1"),
    ]
]
# What stays beside letters: the signs in "-4", "1.5", "2-0", "C++" and "AB-".
_KEPT = re.compile(
    r"(?<!\w)-(?=\d)|\d+(?:[-./:]\d+)*|(?<=[^\W\d])(?:[+#]+|-$)|[^\W\d_]|[^\x00-\xff]"
)


def date_at(text: str, start: int) -> re.Match[str] | None:
    return next((found for date in _DATES if (found := date.match(text, start))), None)


def find_dates(text: str) -> list[re.Match[str]]:
    """Every date that names its month. One date may be found in several overlapping forms."""
    return [found for date in _DATES for found in date.finditer(text)]


def as_spreadsheet_date(number: str) -> str | None:
    """The date for which a spreadsheet writes this number of days, from 1927 on."""
    is_serial = re.fullmatch(r"[1-9][0-9]{4}", number)
    return str(_SPREADSHEET_EPOCH + datetime.timedelta(int(number))) if is_serial else None


def doubt_about_dates(golds: Iterable[str | None]) -> str | None:
    """A warning, if a gold is a date whose day and month could be swapped."""
    for gold in golds:
        date = re.fullmatch(r"(\d\d?)/(\d\d?)/\d{4}", gold or "")
        if date and int(date[1]) != int(date[2]) and max(int(date[1]), int(date[2])) <= 12:
            return (
                f"{gold} does not say which is the day, so golds like it match only the same "
                "digits. Write dates as 1954-03-09, or name the month."
            )
    return None


def fold(text: str) -> str:
    """Normalise text for comparison: no case, accents, punctuation or articles; ISO dates."""
    text = " ".join(unicodedata.normalize("NFKD", text).casefold().translate(_LETTERS).split())
    if not re.search(r"\w", text):
        return re.sub(r"[\s\\]", "", text)
    if (digits := _IN_DIGITS.fullmatch(text)) and len(digits[1]) + len(digits[4]) > 4:
        first, second, last = map(int, digits.group(1, 3, 4))
        if first > 31 or second > 12:
            text = f"{first}-{second}-{last}" if first > 31 else f"{last}-{first}-{second}"
        elif first > 12 or first == second or digits[2] == ".":
            text = f"{last}-{second}-{first}"
    for date in _DATES:
        text = date.sub(_date_as_numbers, text)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    kept = (part for part in _KEPT.findall(text) if part.isascii() or not _is_punctuation(part))
    folded = "".join(f"{part} " if part[0].isdigit() else part for part in kept)
    return _SYNONYMS.get(folded, folded)


def _is_punctuation(part: str) -> bool:
    return unicodedata.category(part[0])[0] in "PC"


def _date_as_numbers(date: re.Match[str]) -> str:
    month = _MONTHS.split().index(date["month"][:3]) + 1
    return f"{date['year'] or 'month '}-{month}-{int(date.groupdict().get('day') or 0)}"
