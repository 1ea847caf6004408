"""Whether a response gives a short gold: alone, in a sentence, or with a title or a tail."""

import re
import unicodedata
from functools import lru_cache

from ppcv.core.scoring.clauses import DOUBT, NEGATION, Span, find_clauses, mask
from ppcv.core.scoring.comparison import are_same_words, is_words
from ppcv.core.scoring.numerals import NUMBER_OF
from ppcv.core.scoring.spelling import date_at, find_dates, fold
from ppcv.core.scoring.statements import Extraction
from ppcv.core.scoring.text import PHRASE_END

_YEAR = re.compile(r"1\d{3}|20\d\d")
# Around a gold's core: "in 1912", "the Swedish botanist Carl Linnaeus", "Mercury (planet)".
_AROUND_GOLD = re.compile(
    r"^(?:\S+ )+(?!with|from|into|over|upon|under|about|near|than)[a-z]{4,},? "
    r"(?=(?:[A-Z]\S+ )+[A-Z]\S+$)"
    r"|^\W*(?:(?:in|on|at|as|by|from|to|around|about) )?(?:(?i:an?|the) )?| \([^()]*\)$"
)
_SMALL_WORDS = ("a", "an", "the", "and", "of", "in", "by", "to", "until")
# A link or a footnote that has lost its markup: "sung byLuke Bryan", "on May 3, 19112."
_LOST_SPACE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=, (?:1\d|20)\d\d)(?:\d{1,2}\b|(?=[a-z]))")
_NUMBER_NAMES = {
    spelling: f"(?:{value}|{word})"
    for word, value in NUMBER_OF.items()
    for spelling in (word, str(value))
}
# Beside a name, these make it another name: New York, North Korea, Henry VIII, Apollo 13.
_OTHER_NAME_BEFORE = re.compile(
    r"(?:\b(?:New|Old|Great(?:er)?|Little|Upper|Lower|Central|Latin|San|Saint|St\.?|Fort|Port"
    r"|(?:North|South|East|West)(?:ern)?)[ -]|(?i:\b(?:anti|non|ex|vice)[ -]|\b(?:than|near) "
    r"(?:the )?)|\d[-–])$"
)
_OTHER_NAME_AFTER = re.compile(
    r"[+#]|[-–]\d|,? (?:[IVX]{2,}\b|Jr\b|City\b)| \d{1,2}\b(?![.,]\d| [A-Za-z])"
)
_NEXT_NAME = re.compile(
    r" (?!(?:River|Ocean|Sea|Lake|Mountains?|Islands?|Desert|Empire|Dynasty|Inc|Ltd|AD|CE)\b)[A-Z]"
)
# "Death in Venice" and "Lena Sato of Canada" name something else, to which the gold is a tail.
_NAME_WITH_TAIL = re.compile(
    r"(?:[Tt]he )?(?:(?!Born|\w+ed )[A-Z]\S* )+(?:in|of|from|with) (?:the )?"
)
_ITEM = r"(?!wh|with |an? |in |as )(?:[^\s,;]+ ){0,3}[^\s,;]+"
_SUBJECT_LEAD = re.compile(r"(?:(?:The|An?|It is|It was)(?: [A-Z]\w+)* )?")
_SYNONYMS_FOLLOW = re.compile(r"\b(?:called|known as|referred to as|termed) ")
_OFFERS_OTHER = re.compile(r"\bor (?:(?:an?|the|in) )?\W*\0|\0\W* \(?or\b")
_IN_LIST = re.compile(
    rf"\0\W*?, {_ITEM},? (?:and|or) |, (?:the )?\0+,? (?:and|or) \S+(?: \S+){{0,2}}$"
    rf"|, {_ITEM},? and (?:the )?\0"
    r"|\b(?:include|including|such as|among them)\b.*(?:\0\W*?, |, \W*\0)"
)
_BARE_LIST = re.compile(r"[^,\s]+(?: [^,\s]+)?(?:(?:, | and |, and )[^,\s]+(?: [^,\s]+)?)+")
_BELIEF = re.compile(r"(?i)\b(?:think|thought|believed?|assumed?|guess|expect|say|seems?|first)\b")
_DISOWNED = re.compile(
    r"(?i)\W*(?:is|was|are|were|does|did|has|had|would be|can)(?:n['’]t|not| not| never| no longer"
    r"| (?:the )?(?:wrong|incorrect)| a (?:common )?(?:mistake|misconception))\b"
)


def is_right_text(found: Extraction, gold: str, question: str = "") -> bool:
    """Whether the answer is the gold, or a sentence that gives the answer asserts the gold.

    Where the response only repeats the question's words, the gold does not count.
    """
    gold = gold.strip()
    if gold.strip(" .") in found.readings:
        return True
    if is_words(gold) and any(are_same_words(reading, gold) for reading in found.readings):
        return True
    core = _AROUND_GOLD.sub("", gold).strip('"“” ,.')
    if not _is_searchable(core):
        return False
    asked = _find_gold(core, question)
    if asked and re.search(r"\bor\b", question):
        # Any response may weigh the question's options, so the gold must be its subject.
        spans = _find_gold(core, found.claim)[:1]
        is_subject = spans and _SUBJECT_LEAD.fullmatch(found.claim, 0, spans[0][0])
        return bool(is_subject) and _asserts(*_sentence_around(found.claim, spans[0]))
    echoes = {_word_before(question, start) for start, _ in asked}
    return any(
        _asserts(*_sentence_around(claim, span))
        for claim in dict.fromkeys((found.claim, _LOST_SPACE.sub(" ", found.claim)))
        for span in _find_gold(core, claim)
        if _word_before(claim, span[0]) not in echoes
    )


def _word_before(text: str, at: int) -> str:
    return "".join(text[:at].lower().split()[-1:])


def _sentence_around(text: str, span: Span) -> tuple[str, Span]:
    """The sentence that holds a span, and the span's place in it."""
    stops = [stop.end() for stop in PHRASE_END.finditer(text)]
    start = max((stop for stop in stops if stop <= span[0]), default=0)
    end = min((stop for stop in stops if stop >= span[1]), default=len(text))
    start = span[0] - len(text[start : span[0]].lstrip())
    return text[start:end].rstrip(), (span[0] - start, span[1] - start)


def _is_searchable(gold: str) -> bool:
    """Numbers, formulas, yes and no, and symbols such as "A+" turn up in text by chance."""
    is_short = len(gold) < 3 and gold.isascii()
    is_symbol = is_short or fold(gold) in ("yes", "no", "") or re.search(r"[][+#\\]|-$", gold)
    return bool(_YEAR.fullmatch(gold)) or (not is_symbol and is_words(gold))


def _find_gold(gold: str, text: str) -> list[Span]:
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
    words = [word for word in words if word.lower() not in _SMALL_WORDS] or words
    is_name = all(word[0].isupper() for word in words)
    parts = [_NUMBER_NAMES.get(word.lower()) or re.escape(word) for word in words]
    if len(words[-1]) > 3 and words[-1].isalpha():
        # A digit after a whole word is a footnote's mark.
        parts[-1] = re.sub("(?<!s)s$", "", parts[-1]) + r"(?:e?s)?\d{0,3}"
    filler = "|".join((*_SMALL_WORDS, r"\w\.")) if is_name else r"(?!not? |or )[^\W\d]+"
    body = rf"\W{{0,3}}(?:\b(?:{filler}) ){{0,2}}".join(parts)
    # Chinese and Japanese put no spaces between words.
    letter = r"[^\W_\u3000-\u9fff]"
    return re.compile(rf"(?i)(?<!{letter})(?<!\d[.,]){body}(?!{letter}|(?<=\d)[.,]\d)")


def _without_accents(text: str) -> str:
    """Character for character, so that offsets still hold."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFD", c)[0] if c < "\u2000" else c for c in text)


def _asserts(sentence: str, span: Span) -> bool:
    """Whether the sentence gives what is at `span`, and does not deny, doubt or merely list it."""
    start, end = span
    if _is_part_of_other_name(sentence, start, end):
        return False
    masked = mask(sentence, [span]).rstrip(". ")
    clause = next(each for each in reversed(find_clauses(masked)) if each.start <= start)
    before, after = masked[clause.start : start], masked[end : clause.end]
    is_list = _BARE_LIST.fullmatch(masked) and (
        " and " in masked or masked.count(",") > 1 or re.search(", [a-z]", masked)
    )
    return not (
        clause.is_aside
        or (clause.is_conceded and _BELIEF.search(masked, 0, start))
        or any(
            not word[0].istitle() or not word.start() for word in NEGATION.finditer(before.strip())
        )
        or DOUBT.search(before + " " + after)
        or _DISOWNED.match(after)
        or (_OFFERS_OTHER.search(masked) and not _SYNONYMS_FOLLOW.search(before))
        or is_list
        or _IN_LIST.search(masked)
    )


def _is_part_of_other_name(sentence: str, start: int, end: int) -> bool:
    written = sentence[start:end]
    is_one_name = written.istitle() and " " not in written
    is_brief = len(sentence.split()) < 10
    return bool(
        _OTHER_NAME_BEFORE.search(sentence, max(0, start - 12), start)
        or _OTHER_NAME_AFTER.match(sentence, end)
        or (is_brief and is_one_name and _NEXT_NAME.match(sentence, end))
        or (is_brief and _NAME_WITH_TAIL.fullmatch(sentence, 0, start))
    )
