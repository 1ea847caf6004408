"""Which parts of a sentence the writer stands behind, and which are denied, doubted or asides."""

import re
from collections.abc import Sequence
from typing import NamedTuple

Span = tuple[int, int]

NEGATION = re.compile(
    r"(?i)\b(?:not|no(?![.,] ?\d)|never|neither|nor|none|nothing|cannot|without|unlike|hardly"
    r"|scarcely|incorrect(?:ly)?|wrong(?:ly)?|false(?:ly)?|mistaken(?:ly)?|unlikely|distractors?"
    r"|confused"
    r"|(?:reject|eliminat|exclud|discard|dismiss)(?:s|es|e|ed|ing)?|rul(?:e|es|ed|ing) out"
    r"|den(?:y|ies|ied)|(?:anything|everything|all) but|except|far from|other than)\b|n['’]t\b"
)
DOUBT = re.compile(
    r"(?i:\b(?:maybe|perhaps|possibl[ey]|whether|either|unsure|uncertain|unclear|doubt(?:ful)?)\b"
    r"|\b(?:some (?:\w+ )?|(?:you|one) would )(?:say|think|believe)\b"
    r"|\b(?:claim|pretend)s? (?:that|to|it)\b)|\b(?:might|may|could)\b"
)
# A clause that opens with one of these is background to another.
_SUBORDINATE = (
    r"(?:even )?(?:al)?though|while|whereas|despite|because|since(?! \d)|as(?= (?:it|s?he|they) )"
    r"|(?<=, )as(?= the )|rather than|instead of|as opposed to"
)
_BREAK = re.compile(
    rf"(?i)\b(?=(?P<subordinate>{_SUBORDINATE})\b)|\b(?=(?P<condition>if|unless)\b)"
    r"|\b(?<!thing )(?<!all )(?P<contrast>but|however|yet(?= \w+ is))\b|(?P<comma>(?<![\0)]),(?!\d)"
    r"|,(?! ?[\0(\d]))"
    r"|;|—| [-–] |(?<=, )(?:so|thus|hence)\b"
    r"| and (?=not |(?:I|it|s?he|they|the \w+) (?:is|was|will|do|does|did)\b)| so (?=I |it |the )"
)
_RESTATES = re.compile(r" (?:it|s?he|they)(?: is| was| are|['’]s|['’]re) ")


class Clause(NamedTuple):
    start: int
    end: int
    # An aside, a condition or what depends on one, or a clause under an earlier negation or doubt.
    is_aside: bool
    # It is followed by "but", as in "It looks like spam, but ...".
    is_conceded: bool


def mask(text: str, spans: Sequence[Span]) -> str:
    """The text with these spans' characters replaced, so that a name's own words are not read."""
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], "\0" * (end - start)]
        position = end
    return "".join([*pieces, text[position:]])


def find_clauses(sentence: str) -> list[Clause]:
    """The clauses of one sentence, in which the candidate answers are masked."""
    clauses: list[Clause] = []
    breaks = [*_BREAK.finditer(sentence)]
    is_unasserted = sentence.rstrip('*_" ').endswith("?")
    starts = [(0, None), *((each.end(), each.lastgroup) for each in breaks)]
    ends = [*(each.start() for each in breaks), len(sentence)]
    is_negated = False
    for (start, opener), end in zip(starts, ends, strict=True):
        if opener == "contrast":
            clauses = [clause._replace(is_conceded=True) for clause in clauses]
        is_negated = is_negated and opener == "comma" and not _RESTATES.match(sentence, start)
        is_unasserted = is_unasserted or opener == "condition"
        clauses.append(
            Clause(start, end, is_unasserted or is_negated or opener == "subordinate", False)
        )
        # "I do not think, given this, that ..." runs on. "It is not X, it is Y" does not.
        words = sentence[start:end]
        if opener != "subordinate" and "\0" not in words and len(words.split()) > 1:
            is_negated = is_negated or bool(NEGATION.search(words) or DOUBT.search(words))
    return clauses
