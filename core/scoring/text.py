"""The kind text: finding a name, a date, a phrase, or yes or no."""

import re
from dataclasses import replace

from ppcv.core.scoring.clauses import DOUBT, NEGATION, Span
from ppcv.core.scoring.statements import (
    CONCLUSION,
    Extraction,
    Statement,
    find_statements,
    joined_boxes,
    skip,
)

_LONGEST = 2000
_BRIEF_WORDS = 8
_ANSWERING_SENTENCES = 6
_LEAD = re.compile(
    r"(?:[\s:：*_`=]|- |(?:most likely|probably|clearly|definitely|therefore|indeed),? )*+"
)
YES_OR_NO = re.compile(
    r"[Yy]es(?= (?!and |or )[a-z])|(?i:yes|no|true|false)(?=[*_\"\]]*(?:[,.;:!\n]|\s*\Z| [-–—(]"
    r"| (?:it|s?he|they|there|we|you|I|because|since|as|the|this|that)\b))"
)
_CLOSING_VERDICT = re.compile(
    r"(?i)(?:[.\n]\s*|\b(?:so|hence|thus),? )[*\[]*(yes|no|true|false)[*\].!\s]*\Z"
)
_ABBREVIATIONS = "Mr Ms Dr St Mt Ft Jr Sr Lt Co vs No Mrs Inc Ltd Gen Col Rev Sgt Vol Prof Capt"
_ABBREVIATIONS += " Bros Jan Feb Aug Sep Sept Oct Nov Dec"
_NOT_ABBREVIATION = "".join(rf"(?<!\b{word})" for word in (*_ABBREVIATIONS.split(), r"[^\W\d]"))
_OPENER = r"(?:It|Its|He|She|They|This|That|The|There|These|His|Her|In|If|I|We|So|As)\b(?!\.)"
PHRASE_END = re.compile(
    rf"\n|。|(?:{_NOT_ABBREVIATION}\.|(?<!\\)[!?])(?=[*_\"”')]*(?:\s+[^\sa-z]|\s*\Z|\n))"
    rf"|\.(?= {_OPENER})"
)
# What follows explains the answer, and is no part of it.
_ASIDE = re.compile(
    r",? (?:because|since) |, (?:which|who|whose|where|as|an?|the|not|located|according|based) "
    r"|(?: [-–—] |; |—)(?!or\b|and\b)(?=[a-z])| \((?!or\b|maybe\b)(?=\w)"
    r"|(?<=\S)\*\*(?!,? (?:or|and) )|</|\",?\s*(?:\}|\"\w+\":)"
)
_COMMENT = re.compile(
    r"(?:correct|right|based on|consistent|supported|given|found|stated|as follows|clear)\b"
)
_NAME = r"[A-Z][\w.'’-]*(?: (?:of |the |de |van )*[A-Z\d][\w.'’-]*)*"
_SUBJECT = re.compile(rf"(?!{_OPENER})({_NAME}) (?:is|was|are|were) (?:an?|the) [a-z]")
_PREDICATE = re.compile(
    r".* (?:is|was|are|were|[a-z]{3,}ed)(?: [a-z]+){0,3}? ([A-Z\d\"“].*)"
    r"|.* (?:is|was|are|were) (.+)"
)
_NOT_EQUATED = re.compile(rf"{NEGATION.pattern}|{DOUBT.pattern}|\b(?:than|near)\b|\?$")
_PREAMBLE = re.compile(r"(?:I|Let|Sure|Okay|To|First|Well|Hmm|Step)\b|\d+\.?$|.*:$")
_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*•]|\d{1,2}[.)]) .*")
# A brief first sentence that does not yet give the answer.
_LEADS_ON = re.compile(r"(?:Let|Sure|Okay|Well|Hmm)\b|.*(?:[:!?]|\d\.)$|(?!I ).*(?: not|n['’]t) ")
_RETRACTION = re.compile(
    r"[.?!]\s+(?:(?:No,? w|W)ait(?:, no)?|Actually,? no|Correction)[,:.]|\? No,(?= [A-Z]\w)"
)


def extract_text(text: str, *, is_truncated: bool) -> Extraction | None:
    """The phrase in the last statement, or else in the concluding or first sentence."""
    statements = find_statements(text)
    found = (_read_statement(text, each, statements, is_truncated) for each in reversed(statements))
    stated = [each for each in found if each]
    if stated:
        best = min(stated, key=lambda each: bool(_COMMENT.match(each.answer)))
        return replace(best, claim=best.answer)
    if is_truncated:
        return None
    for retraction in [*_RETRACTION.finditer(text)][-1:]:
        text = " " * retraction.end() + text[retraction.end() :]
    unstated = find_in_words(text)
    if unstated and YES_OR_NO.fullmatch(unstated.answer):
        return unstated
    sentences = _answering_sentences(text)
    if not sentences:
        return unstated
    start = skip(_LEAD, text, *sentences[0])
    claim = text[start : min(sentences[-1][1], start + _LONGEST)].replace("**", "")
    if len(_LIST_ITEM.findall(text)) > 1:
        claim = _LIST_ITEM.sub(
            "", text[text.rfind("\n", 0, start) + 1 : start + len(claim)]
        ).strip()
    best = unstated or Extraction(_strip_markup(text[start : sentences[0][1]][:_LONGEST]), start)
    return replace(best, claim=claim) if best.answer else None


def sentence_spans(text: str, start: int, end: int) -> list[Span]:
    """The spans of the sentences between `start` and `end`."""
    stops = [stop.end() for stop in PHRASE_END.finditer(text, start, end)]
    return list(zip([start, *stops], [*stops, end], strict=True))


def _answering_sentences(text: str) -> list[tuple[int, int]]:
    """The spans of a concluding sentence, a brief first one, or else the first few."""
    first, end = skip(_LEAD, text, 0, len(text)), len(text.rstrip())
    spans = sentence_spans(text, first, end)
    sentences = [span for span in spans if re.search(r"[^\W\d]|\d{3}", text[slice(*span)])]
    if len(sentences) < 2 or CONCLUSION.match(text, skip(_LEAD, text, *sentences[-1])):
        return sentences[-1:]
    opening = text[slice(*sentences[0])].strip()
    is_brief = len(opening.split()) <= _BRIEF_WORDS and not _LEADS_ON.match(opening)
    return sentences[: 1 if is_brief else _ANSWERING_SENTENCES]


def read_phrase(text: str, start: int, end: int, *, is_truncated: bool) -> Extraction | None:
    """The phrase from `start` to the end of its sentence, or to an explanation."""
    start = skip(_LEAD, text, start, end)
    end = min(end, start + _LONGEST)
    cuts = [
        cut.start() for each in (PHRASE_END, _ASIDE) for cut in each.finditer(text, start + 1, end)
    ]
    if verdict := YES_OR_NO.match(text, start, end):
        cuts.append(verdict.end())
    cut = min(cuts, default=end)
    if is_truncated and (cut == end or re.fullmatch(r"\d\.", text[cut - 1 :])):
        return None
    fuller = tuple(_strip_markup(text[start:later]) for later in (*cuts[:40], end))
    answer = _strip_markup(text[start:cut])
    return Extraction(answer, start, fuller=fuller) if answer else None


def opening_verdict(text: str) -> Extraction | None:
    """The yes, no, true or false that the text opens with."""
    found = YES_OR_NO.match(text, skip(_LEAD, text, 0, len(text)))
    return found and Extraction(found[0], found.start())


def find_in_words(text: str) -> Extraction | None:
    """The answer of a response that does not say which part of it is the answer."""
    first, end = skip(_LEAD, text, 0, len(text)), len(text.rstrip())
    if closing := _CLOSING_VERDICT.search(text, max(0, end - 40), end):
        return Extraction(closing[1], closing.start(1))
    stops = [
        stop.end()
        for stop in PHRASE_END.finditer(text, first, end)
        if text[stop.end() : end].strip("*_\"”')")
    ]
    concluding = stops and CONCLUSION.match(text, skip(_LEAD, text, stops[-1], end))
    start = concluding.end() + 1 if concluding else first
    if (found := read_phrase(text, start, end, is_truncated=False)) is None:
        return None
    sentence = found.answer
    if not YES_OR_NO.fullmatch(sentence) and (verdict := opening_verdict(text)):
        return verdict
    about = (
        None
        if _NOT_EQUATED.search(sentence)
        else _SUBJECT.match(sentence) or _PREDICATE.match(sentence)
    )
    if about and about.lastindex:
        answer = _strip_markup(about[about.lastindex])
        return Extraction(answer, max(0, text.find(answer, found.start)), fuller=found.fuller)
    is_answer = not stops or (len(sentence.split()) <= 8 and not _PREAMBLE.match(sentence))
    return found if is_answer else None


def _read_statement(
    text: str, statement: Statement, statements: list[Statement], is_truncated: bool
) -> Extraction | None:
    """The text of a box or after an answer phrase. None for a heading, or if a box follows."""
    if statement.kind == "box":
        boxes = joined_boxes(text, statement, statements)
        answer = ", ".join(dict.fromkeys(_strip_markup(text[box.start : box.end]) for box in boxes))
        return Extraction(answer, boxes[0].start) if answer else None
    is_heading = statement.kind == "hashes" and "\n" in text[statement.start :].strip()
    if is_heading or re.match(r"[\s:$\\(\[]*boxed", text[statement.start : statement.start + 20]):
        return None
    return read_phrase(text, statement.start, statement.end, is_truncated=is_truncated)


def _strip_markup(written: str) -> str:
    written = re.sub(r"\\(?:text|math)[a-z]{0,6}\{([^{}]*)\}|\*\*|`", r"\1", written)
    written = " ".join(written.replace("\\ ", " ").split()).removesuffix(".").strip('*_"“” ,')
    return written.removesuffix(".")
