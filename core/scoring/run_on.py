"""Ignoring run-on text: a model may answer the question, then invent another and answer that."""

import re
from collections.abc import Callable
from functools import partial

from ppcv.core.scoring.statements import (
    CONCLUSION,
    Extraction,
    find_sentences,
    find_statements,
    visible_text,
)

_MAX_TRIES = 8
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|endoftext|end_of_text|eot_id|user)\|>|<(?:/s|eos|end_of_turn)>"
)
_NOUN = r"(?:(?:new|next|another|practice|follow-up) )?(?:question|problem|exercise|example)"
_HEADING = re.compile(
    rf"(?im)^[ #*>\[]{{0,8}}(?:{_NOUN}|q|human|user|instruction|问题|题目)(?: ?#?\d{{1,3}}[*]*[.)]"
    r"|(?: ?#?\d{1,3})?\**(?: ?[:：\]]|[ ]*$))|(?<=[.$}] )(?-i:Q|Question): "
)
# With no heading, a new problem is a paragraph that asks, and brings numbers or options.
_PARAGRAPH = re.compile(
    r"(?m)(?<=\n\n)(?:(?=[^\n]{0,600}\d)[^\n]{20,600}\?[ ]*$|[^\n]{10,600}\n\(?A[.)] .*\n\(?B[.)] )"
)
_SECOND_THOUGHT = re.compile(
    r"(?i)\b(?:wait|hmm+|actually|mistakes?|forgot|overlooked|misread|re-?check|double-check"
    r"|(?:did|have|am|was) (?:I|we)|is (?:that|this|it) (?:really |the )?(?:right|correct)"
    r"|(?:my|our|this|that) (?:answer|result|solution))\b"
)
_MUSING = re.compile(
    r"(?i)\b(?:I|we|us|you|but|however|check|verify|really|right|sure|why|what (?:about|if))\b"
    r"|^(?:is|does|do|did|can|could|should|so|now|then|next|step)\b"
)
_RETURN = re.compile(r"(?i)\b(?:original|your|first) (?:question|problem)\b")
_SIGNED_OFF = re.compile(r"(?i)\banswer is \(?[A-Z]\)?\.?$")
_FINAL = re.compile(r"(?i)\bfinal answer\b")


def extract_before_run_on(
    response: str, extract: Callable[..., Extraction | None], is_truncated: bool
) -> Extraction | None:
    """Apply `extract(text, is_truncated=...)` to the response without its thinking and run-on."""
    text = visible_text(response)
    end = _find_run_on(response, text, partial(extract, is_truncated=False))
    return extract(text[:end], is_truncated=is_truncated and end is None)


def _find_run_on(
    response: str, text: str, extract: Callable[[str], Extraction | None]
) -> int | None:
    """The offset at which run-on text starts, or None. `text` is the response without thinking."""
    turns = {end.start() for end in _END_OF_TURN.finditer(response)}
    headings = [heading.start() for heading in _HEADING.finditer(text)]
    paragraphs = {
        paragraph.start()
        for paragraph in _PARAGRAPH.finditer(text)
        if not _MUSING.search(paragraph[0].partition("\n")[0])
    }
    for start in sorted({*turns, *headings, *paragraphs})[:_MAX_TRIES]:
        ours, rest = text[:start], text[start:]
        opening = " ".join(rest[:600].strip().split("\n")[:2]).partition("?")[0]
        if start in turns:
            has_ended = True
        elif _SECOND_THOUGHT.search(opening) or _RETURN.search(rest):
            has_ended = False
        elif headings and headings[0] < start and _FINAL.search(rest) and not _FINAL.search(ours):
            has_ended = False  # It works through sub-questions towards a final answer.
        elif _SIGNED_OFF.search(ours.rstrip()[-40:]):
            return start  # Even if what it gave is no option.
        else:
            has_ended = _has_stated(ours, extract) or (
                headings[:1] == [start] and _has_concluded(ours, opening)
            )
        if has_ended and extract(ours):
            return start
    return None


def _has_stated(text: str, extract: Callable[[str], Extraction | None]) -> bool:
    """Whether the answer comes from a statement, as it does not from "Answer:" and some working."""
    statements = find_statements(text)
    found = extract(text) if statements else None
    return found is not None and any(0 <= found.start - s.start < 40 for s in statements)


def _has_concluded(text: str, question: str) -> bool:
    """Whether working has come to a result, and the next question brings numbers of its own."""
    last = "".join(text[start:end] for start, end in find_sentences(text)[-2:])
    return bool((CONCLUSION.search(last) or "=" in last) and re.search(r"\s\$?\d", question))
