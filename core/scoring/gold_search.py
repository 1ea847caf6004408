"""Finding a short gold in a text, however it is spelled there."""

import re
import unicodedata
from functools import lru_cache

from ppcv.core.scoring.clauses import Span
from ppcv.core.scoring.comparison import is_words
from ppcv.core.scoring.numerals import NUMBER_OF
from ppcv.core.scoring.spelling import date_at, find_dates, fold

_YEAR = re.compile(r"1\d{3}|20\d\d")
# Around a gold's core: "in 1912", "the Swedish botanist Carl Linnaeus", "Mercury (planet)".
_AROUND_GOLD = re.compile(
    r"^(?:\S+ )+(?!with|from|into|over|upon|under|about|near|than)[a-z]{4,},? "
    r"(?=(?:[A-Z]\S+ )+[A-Z]\S+$)"
    r"|^\W*(?:(?:in|on|at|as|by|from|to|around|about) )?(?:(?i:an?|the) )?| \([^()]*\)$"
)
_SMALL_WORDS = ("a", "an", "the", "and", "of", "in", "by", "to", "until")
_NUMBER_NAMES = {
    spelling: f"(?:{value}|{word})"
    for word, value in NUMBER_OF.items()
    for spelling in (word, str(value))
}


def searchable_part(gold: str) -> str | None:
    """The part of a gold to look for, or None if it could turn up in a text by chance.

    Numbers other than years could, as could formulas, yes and no, and symbols such as "A+".
    A bare list of words, such as a sorting task's, is right only whole.
    """
    gold = _AROUND_GOLD.sub("", gold).strip('"“” ,.')
    is_short = (len(gold) < 3 and gold.isascii()) or not re.search(r"[^\W_]", gold)
    is_symbol = is_short or fold(gold) in ("yes", "no") or re.search(r"[][+#\\]|-$", gold)
    words = gold.split()
    is_word_list = gold.islower() and len(words) > 3 and not set(words) & {*_SMALL_WORDS}
    is_phrase = is_words(gold) and not (is_symbol or is_word_list)
    return gold if is_phrase or _YEAR.fullmatch(gold) else None


def find_gold(gold: str, text: str) -> list[Span]:
    """Where the text has the gold's words, or a date that falls within the gold's."""
    if (date := date_at(gold, 0)) and date.end() == len(gold):
        wanted = fold(gold).strip().split("-")
        return [
            each.span()
            for each in find_dates(text)
            if all(
                ours == theirs or ours.strip() in ("0", "month")
                for ours, theirs in zip(wanted, fold(each[0]).strip().split("-"), strict=False)
            )
        ]
    return [each.span() for each in _gold_pattern(gold).finditer(_without_accents(text))]


@lru_cache(maxsize=1 << 12)
def _gold_pattern(gold: str) -> re.Pattern[str]:
    """The gold's words in order, whatever the case, small words, plural or spelling of numbers."""
    words = re.findall(r"\d+(?:[.,]\d+)*|[^\W\d_]+", _without_accents(gold))
    words = [word for word in words if word not in _SMALL_WORDS] or words
    is_name = all(word[0].isupper() for word in words)
    parts = [_NUMBER_NAMES.get(word.lower()) or re.escape(word) for word in words]
    if len(words[-1]) > 3 and words[-1].isalpha():
        # A digit after a whole word is a footnote's mark.
        parts[-1] = re.sub("(?<!s)s$", "", parts[-1]) + r"(?:e?s)?\d{0,3}"
    gap = rf"\W{{0,3}}(?:\b(?:{'|'.join(_SMALL_WORDS)}) ){{0,2}}"
    if is_name:
        gap += r"(?:\b\w\. )?"
    elif not gold.islower() or len(words) < len(gold.split()):
        # A phrase may be reworded, as a bare list of words may not.
        gap = r"\W{0,3}(?:\b(?!not? |or )[^\W\d]+ ){0,2}"
    body = gap.join(parts)
    if is_name and len(words) == len(gold.split()) > 2:
        body = f"(?:{body}|{parts[0]} {parts[-1]})"  # without the middle names
    # Chinese and Japanese put no spaces between words.
    letter = r"[^\W_\u3000-\u9fff]"
    return re.compile(rf"(?i)(?<!{letter})(?<!\d[.,]){body}(?!{letter}|(?<=\d)[.,]\d)")


def _without_accents(text: str) -> str:
    """Character for character, so that offsets still hold."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFD", c)[0] if c < "\u2000" else c for c in text)
