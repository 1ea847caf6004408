"""Whether a response gives a short gold: alone, in a sentence, or with a title or a tail."""

import re

from ppcv.core.scoring.clauses import DOUBT, NEGATION, Span, find_clauses, mask
from ppcv.core.scoring.comparison import are_same_words, is_words
from ppcv.core.scoring.gold_search import find_gold, searchable_part
from ppcv.core.scoring.maths import extract_maths, is_right_value
from ppcv.core.scoring.statements import Extraction
from ppcv.core.scoring.text import PHRASE_END
from ppcv.core.scoring.units import read_quantity

_MAX_MENTIONS = 10
_SENTENCE_BREAK = re.compile(r"\n|(?<=[a-z]{2}\.) (?=[A-Z])")
# A link or a footnote that has lost its markup: "sung byLuke Bryan", "on May 3, 19112."
_LOST_SPACE = re.compile(
    r"(?<=[a-z])(?=[A-Z]|\d{4})|(?<=(?:, |n )(?:1\d|20)\d\d)(?:\d{1,2}\b(?![.,]\d| \w)|(?=[a-z]))"
)
# Beside a name, these make it another name: New York, North Korea, Henry VIII, Apollo 13.
_OTHER_NAME_BEFORE = re.compile(
    r"(?:\b(?:New|Old|Great(?:er)?|Little|Upper|Lower|Central|Latin|San|Saint|St\.?|Fort|Port"
    r"|(?:North|South|East|West)(?:ern)?)[ -]|(?i:\b(?:anti|non|ex|vice)[ -]|\b(?:than|near) "
    r"(?:the )?)|\d[-–]|[A-Z][a-z]+-)$"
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
# In these patterns, \0 stands for the gold.
_ITEM = r"(?!wh|with |an? |in |as )(?:[^\s,;]+ ){0,3}[^\s,;]+"
_SUBJECT_LEAD = re.compile(r"(?:(?:The|An?|It is|It was)(?: [A-Z]\w+)* )?")
_SYNONYMS_FOLLOW = re.compile(r"\b(?:called|known as|referred to as|termed) ")
# In a brief answer: "sea lion", "carbon monoxide", "Newton's wife", "the son of Zeus".
_COMPOUND = re.compile(
    r"(?i)(?:(?:an?|the) )?(?:(?!(?:an?|the|in|on|by|it's) )\w+ \0+|\0+ [a-z]{4,})"
)
_RELATIVE = re.compile(
    r"\0['’]s [a-z]|\b(?:son|daughter|wife|husband|father|mother|brother|sister) of \0"
)
_OFFERS_OTHER = re.compile(r"\bor (?:(?:an?|the|in) )?\W*\0|\0\W* \(?or\b|\0 / | / \0")
_IN_LIST = re.compile(
    rf"\0\W*?, {_ITEM},? (?:and|or) |, (?:the )?\0+,? (?:and|or) \S+(?: \S+){{0,2}}$"
    rf"|, {_ITEM},? and (?:the )?\0"
    r"|\b(?:include|including|such as|among them)\b.*(?:\0\W*?, |, \W*\0)"
    r"|\b(?i:options|candidates|possibilities) (?:are|include)\b.*\0"
)
_BARE_LIST = re.compile(r"[^,\s]+(?: [^,\s]+)?(?:(?:[,;] |,? and )[^,\s]+(?: [^,\s]+)?)+")
_BELIEF = re.compile(r"(?i)\b(?:think|thought|believed?|assumed?|guess|expect|say|seems?|first)\b")
_OUTDATED = re.compile(r"\bbut (?:now|today|actually|in fact)\b")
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
    question = last_sentence(question)
    if not (core := searchable_part(gold)):
        return gold not in question and _opens_with_amount(found.claim, gold)
    asked = find_gold(core, question)
    if asked and re.search(r"\bor\b", question):
        # Any response may weigh the question's options, so the gold must be its subject.
        spans = find_gold(core, found.claim)[:1]
        is_subject = spans and _SUBJECT_LEAD.fullmatch(found.claim, 0, spans[0][0])
        return bool(is_subject) and is_asserted(*_sentence_around(found.claim, spans[0]))
    echoes = {_word_before(question, start) for start, _ in asked}
    return any(
        is_asserted(*_sentence_around(claim, span))
        for claim in dict.fromkeys((found.claim, _LOST_SPACE.sub(" ", found.claim)))
        for span in find_gold(core, claim)[:_MAX_MENTIONS]
        if _word_before(claim, span[0]) not in echoes
    )


def last_sentence(question: str) -> str:
    """The question itself, without a passage before it from which the answer may be quoted."""
    return _SENTENCE_BREAK.split(question.strip())[-1]


def _opens_with_amount(claim: str, gold: str) -> bool:
    """Whether the first sentence gives this number. The kind math reads the last."""
    stop = PHRASE_END.search(claim)
    if not (stop and stop[0] == "." and read_quantity(gold)):
        return False
    found = extract_maths(claim[: stop.end()], is_truncated=False)
    return bool(found and read_quantity(found.with_unit) and is_right_value(found, gold, None))


def _word_before(text: str, at: int) -> str:
    return "".join(text[:at].lower().split()[-1:])


def _sentence_around(text: str, span: Span) -> tuple[str, Span]:
    """The sentence that holds a span, and the span's place in it."""
    stops = [stop.end() for stop in PHRASE_END.finditer(text)]
    start = max((stop for stop in stops if stop <= span[0]), default=0)
    end = min((stop for stop in stops if stop >= span[1]), default=len(text))
    start = span[0] - len(text[start : span[0]].lstrip())
    return text[start:end].rstrip(), (span[0] - start, span[1] - start)


def is_asserted(sentence: str, span: Span) -> bool:
    """Whether the sentence gives what is at `span`, and does not deny, doubt or merely list it."""
    start, end = span
    masked = mask(sentence, [span]).rstrip(". ")
    clause = next(each for each in reversed(find_clauses(masked)) if each.start <= start)
    before, after = masked[clause.start : start].lstrip(), masked[end : clause.end]
    # A capital inside a sentence marks a title, as in "Dr. No".
    is_negated = any(not no[0].istitle() or not no.start() for no in NEGATION.finditer(before))
    is_dropped = clause.is_conceded and (_BELIEF.search(before) or _OUTDATED.search(masked))
    is_denied = is_negated or is_dropped or _DISOWNED.match(after)
    offers_other = _OFFERS_OTHER.search(masked) and not _SYNONYMS_FOLLOW.search(before)
    is_hedged = offers_other or DOUBT.search(f"{before} {after}")
    is_other = _is_part_of_other_name(sentence, masked, start, end)
    return not (clause.is_aside or is_denied or is_hedged or is_other or _is_listed(masked))


def _is_listed(masked: str) -> bool:
    """Whether the masked gold is one item of several. "Paris, France" is no list."""
    is_bare_list = _BARE_LIST.fullmatch(masked) and re.search(" and |;|,.*,|, [a-z]", masked)
    return bool(is_bare_list or _IN_LIST.search(masked))


def _is_part_of_other_name(sentence: str, masked: str, start: int, end: int) -> bool:
    """Whether the gold at this span is only part of a longer name or compound."""
    written = sentence[start:end]
    is_one_name = written.istitle() and " " not in written
    is_brief = len(sentence.split()) < 10
    return bool(
        _OTHER_NAME_BEFORE.search(sentence, max(0, start - 12), start)
        or _OTHER_NAME_AFTER.match(sentence, end)
        or (is_brief and is_one_name and _NEXT_NAME.match(sentence, end))
        or (written.islower() and " " not in written and _COMPOUND.fullmatch(masked))
        or (is_brief and _RELATIVE.search(masked))
        or (is_brief and _NAME_WITH_TAIL.fullmatch(sentence, 0, start))
    )
