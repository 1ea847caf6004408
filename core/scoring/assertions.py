"""Which options a sentence gives as its answer.

Naming an option is not choosing it. One rule decides: an option's text counts only where a
clause says that something *is* that option, or has it alone. Any other place gives no answer,
so no list of the ways to deny a label has to be complete.
"""

import re

from ppcv.core.scoring.clauses import DOUBT, NEGATION, find_clauses, mask
from ppcv.core.scoring.options import Mention, Options

_MAX_MENTIONS = 100
_MARKUP = r"[\s*_`\"“”'(){}\[\]#>-]*"
_INTENSIFIER = (
    r"(?:an?|the|very|quite|rather|most|more|mostly|mainly|largely|overall|therefore|thus|indeed"
    r"|just|still|also|pure|clear|(?:clear|definite|certain|obvious|probab|like|high|strong|actual"
    r"|general|overwhelming|extreme|real|ultimate|undoubted|simp|sure|absolute|fair|slight"
    r"|mild)l?e?ly)"
)
# What may stand before an option: a verb that equates or assigns, or a field's name.
_LINK = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|(?:will|would|must|should) be|(?:seems?|appears?|likely|it) to be"
    r"|seems?|appears?|sounds?|remains?"
    r"|(?:looks?|seems?|sounds?) like|(?:call|consider|find|label|rate|mark) (?:it|this|that)"
    r"|called|considered|labell?ed|say|choose|pick|expresses|conveys|shows|indicates|has an?"
    r"|(?:classif|categori[sz]|label|mark|tag|rate|flag|count|treat|know|read|qualif)\w*"
    r"(?: \w+){0,3} as"
    r"|(?:go|goes|belongs?|sent?|send|route|forward|assign|direct|falls?|filed?)\w*(?: \w+){0,2}"
    r" (?:to|in|into|under|with)|is (?:about|for|an? \w+ for)|handled by)|['’]s|[:→]|->"
    r"|^\W*\w+ ?=|<\w+>)"
    rf"(?:{_MARKUP}\b{_INTENSIFIER}\b)*{_MARKUP}\Z"
)
# A question's own options may also be a verb's object, as in "A magnet attracts iron".
_VERB = re.compile(
    r"(?i)\b(?!(?:lack|avoid|miss|omit|resembl|mimic|mention|contradict|les|unles|minu|versu)\w* "
    r"|(?:this|his|its|as) )"
    r"(?:[a-z]{2,}s|[a-z]{2,}ed(?: by| in)?) \W*\Z"
)
_ALONE = re.compile(rf"(?i)(?:{_MARKUP}\b(?:so|thus|hence|{_INTENSIFIER})\b)*{_MARKUP}")
# What may follow an option that opens its clause.
_ENDORSEMENT = re.compile(
    r"(?i)\W*(?:(?:is|are) (?:the )?(?:correct|right|best|answer|label|most (?:likely|fitting))"
    r"|(?:sentiment|tone|review|message|class|label|issue|team)\W*$)"
)
_PREDICATE = re.compile(r"(?i)^-\w|\b(?:is|are|was|were|only|free|or|less|before|until)\b")
_FIELD = re.compile(r"[*_\"'`)\]]*\s*(?:[:=?]| [-–—] )[\s*_\"'`]*(?P<value>[^\n,;.}(]*)")
_YES, _NO = re.compile(r"(?i)(?:yes|true)\b"), re.compile(r"(?i)(?:no|false)\W*(?:$|it\b|this\b)")
_ALSO_OFFERED = re.compile(r"\0\W*(?:,|/|\b(?:or|and))\W*\0")


def find_asserted(text: str, start: int, end: int, options: Options) -> list[Mention]:
    """The options that the sentence in this span gives as its answer."""
    named = options.find_texts(text, start, end)
    marked = [] if options.are_fixed_labels and named else options.find_marked(text, start, end)
    if len(named) + len(marked) > _MAX_MENTIONS:
        return []
    sentence = mask(text[start:end], [(each.start - start, each.end - start) for each in named])
    by_mark: list[Mention] = []
    by_text: list[Mention] = []
    for clause in find_clauses(sentence):
        first, last = start + clause.start, start + clause.end
        words = sentence[clause.start : clause.end]
        for mention in (each for each in (*marked, *named) if first <= each.start < last):
            before, after = words[: mention.start - first], words[mention.end - first :]
            if lead := re.match(r"(\w+)n['’]t |(an?) ", text[mention.start : mention.end]):
                before += f"{lead[1] or lead[2]} "  # "isn't urgent" holds its own verb.
            is_alone = bool(_ALONE.fullmatch(before))
            if clause.is_aside or (clause.is_conceded and not is_alone):
                continue
            if is_alone and _FIELD.match(text, mention.end) and mention not in marked:
                by_text += filter(None, [read_field(text, mention, len(text), options)])
            elif NEGATION.search(words) or DOUBT.search(words):
                continue
            elif mention in marked:
                by_mark.append(mention)
            elif _is_given(before, after, is_alone, options):
                # "It is positive and negative" gives both, and so neither.
                by_text += (
                    named if _ALSO_OFFERED.match(sentence, mention.end - start - 1) else [mention]
                )
    return by_mark or by_text


def read_field(text: str, mention: Mention, end: int, options: Options) -> Mention | None:
    """What an option means if it names a field, as in "Spam: no"; else the mention itself.

    A short value other than yes or no gives no answer. A longer one is a reason.
    """
    field = _FIELD.match(text, mention.end, end)
    written = text[mention.start : mention.end]
    if not field or len(written) < 3 or _YES.match(written) or _NO.match(written):
        return mention
    if _NO.match(field["value"]):
        opposite = options.opposites.get(mention.label)
        return Mention(opposite, mention.start, mention.end) if opposite else None
    is_reason = len(field["value"].split()) > 2 and "?" not in field[0]
    is_denied = NEGATION.search(" ".join(field["value"].split()[:2]))
    return mention if _YES.match(field["value"]) or (is_reason and not is_denied) else None


def _is_given(before: str, after: str, is_alone: bool, options: Options) -> bool:
    """Whether the words of a clause around an option make it the clause's answer."""
    if is_alone:
        return not re.search(r"\w", after) or bool(_ENDORSEMENT.match(after))
    is_linked = _LINK.search(before[-120:]) or (
        not options.are_fixed_labels and not re.search(r"\w", after) and _VERB.search(before[-40:])
    )
    return bool(is_linked) and not _PREDICATE.search(after)
