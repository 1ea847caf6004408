"""The kind choice: one option, several, or one of a set's fixed labels."""

import re

from ppcv.core.scoring.assertions import find_asserted, read_field
from ppcv.core.scoring.clauses import NEGATION
from ppcv.core.scoring.options import ALSO, DECORATION, Mention, Options
from ppcv.core.scoring.statements import (
    CONCLUSION,
    SENTENCE_END,
    Extraction,
    Statement,
    find_sentences,
    find_statements,
    is_counterfactual,
    joined_boxes,
    skip,
)
from ppcv.core.scoring.text import opening_verdict

_MAX_MARKS = 200
_HALF_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans(
    "【】「」。、", "[][].,"
)
_CHOOSING = re.compile(
    r"(?i)\b(?:I|we)(?: would| will|['’]d|['’]ll)? (?:choose|pick|select|go with)\b"
)
_ENDORSED = re.compile(
    r"(?i)(?<!\w)(\w{1,2})[)\]*]{0,3} is (?:the )?(?:correct|right|best|answer)\b(?! (?:in|only)\b)"
)
_ALTERNATIVE = re.compile(
    rf"(?i)[)\]*$}}]*(?:,? (?:or(?: maybe| perhaps)?|{ALSO}) |, ?| ?[/&] ?| (?=[A-Z]\b))"
)
_CLOSED = re.compile(r"[)\]*$}]*(?:[ \t]*(?:[.,\n]|\Z)| (?:or|and)\b)")
_HEDGE = re.compile(r"[)\]*$}]*,? or ")
_LISTED = re.compile(
    r"[)\]*.]*\s*\Z|[)\]*]* (?:is|are)(?: both| all)? (?:correct|right|true)\.?\s*\Z"
)
_CONCLUDING = re.compile(r"(?i)\b(?:conclusion|verdict|decision|(?:my|final) choice|chosen)\**:")
_REJECTED = re.compile(rf"(?i)[^,;]{{0,20}}(?:are|being) (?:\w+ )?(?:{NEGATION.pattern[4:]})")
_TURN = re.compile(r"[\s*]*(?:However|But|Yet|Actually|Wait)\b")
_RETRACTED = re.compile(
    r"(?i)\b(?:it|this|that)(?: is|['’]s)(?: not|n['’]t)(?:, though)?[.!]"
    r"|\b(?:actually|wait),? no\b"
)


def extract_choice(text: str, options: Options, *, is_truncated: bool) -> Extraction | None:
    """The option that the last statement names, or else the prose. A hedge gives None."""
    text = text.translate(_HALF_WIDTH)
    statements = _find_choice_statements(text, options)
    for statement in reversed(statements):
        parts = (
            joined_boxes(text, statement, statements) if statement.kind == "box" else [statement]
        )
        mentions = [mention for part in parts for mention in _read_statement(text, part, options)]
        if not mentions:
            continue
        if (
            is_truncated
            and statement.kind != "box"
            and options.may_be_cut_short(text, mentions[-1])
        ):
            continue
        if not options.is_multi_select:
            return _single_option(mentions)
        is_hedge = _HEDGE.match(text, mentions[-1].end)
        return None if is_hedge else Extraction(options.joined(mentions), mentions[0].start)
    if is_truncated:
        return None
    listed = _find_unstated_list(text, options) if options.is_multi_select else None
    return listed or _find_in_prose(text, options)


def _find_unstated_list(text: str, options: Options) -> Extraction | None:
    """The options listed at the start of the response, or in its last sentence."""
    for start, end in [(0, len(text)), *find_sentences(text)[-1:]]:
        mentions = options.match_all(text, start, end)
        if mentions and _LISTED.match(text, mentions[-1].end):
            return Extraction(options.joined(mentions), mentions[0].start)
    return None


def _find_choice_statements(text: str, options: Options) -> list[Statement]:
    """The statements that may name an option, the weakest first."""
    tail = max(0, len(text) - 20_000)
    starts = [phrase.end() for phrase in _CHOOSING.finditer(text, tail)]
    stated = find_statements(text) + [
        Statement("phrase", start, min(len(text), start + 400), is_counterfactual(text, start))
        for start in starts[-_MAX_MARKS:]
    ]
    # "B is correct" also occurs while the options are weighed, so it yields to other statements.
    endorsed = [
        Statement("phrase", *found.span(1))
        for found in _ENDORSED.finditer(text, tail)
        if found[1] in options.labels
        and not options.is_multi_select
        and not re.search(r"(?i)\b(?:if|whether|nor) (?:option )?\(?$", text[: found.start()][-20:])
    ]
    concluded = [
        Statement("phrase", found.end(), min(len(text), found.end() + 400))
        for found in _CONCLUDING.finditer(text, tail)
        if (named := options.match(text, found.end(), len(text))) and _CLOSED.match(text, named.end)
    ]
    stated.sort(key=lambda statement: (not statement.is_counterfactual, statement.start))
    return endorsed + concluded[-_MAX_MARKS:] + stated


def _read_statement(text: str, statement: Statement, options: Options) -> list[Mention]:
    """The options that an answer statement names: none, one, or several for a list or a hedge."""
    start, end = statement.start, statement.end
    if options.is_multi_select and (listed := options.match_all(text, start, end)):
        return [read for each in listed if (read := read_field(text, each, end, options))]
    if first := options.match(text, start, end):
        if _opens_a_list(text, statement, first, options):
            return []
        if not (first := read_field(text, first, end, options)):
            return []
        joint = _ALTERNATIVE.match(text, options.end_with_text(text, first, end), end)
        second = joint and options.match(text, joint.end(), end)
        is_closed = second and _CLOSED.match(text, options.end_with_text(text, second, end), end)
        if joint and second and ("or" in joint[0] or is_closed):
            stop = SENTENCE_END.search(text, second.end, end)
            rest = text[second.end : stop.start() if stop else end]
            # "C, A and B are wrong" goes on to the options that it rejects.
            if "or" in joint[0] or not (joint[0].endswith(", ") and _REJECTED.match(rest)):
                return [first, second]
        return [first]
    if statement.kind == "box":
        label = options.resolve(text[start:end])
        return [Mention(label, start, end)] if label else []
    if statement.kind == "hashes":
        return []
    start = skip(DECORATION, text, start, end)
    stop = SENTENCE_END.search(text, start, end)
    end = stop.start() if stop else end
    if label := options.resolve(text[start:end]):
        return [Mention(label, start, end)]
    mentions = find_asserted(text, start, end, options)
    return mentions if _single_option(mentions) else []


def _opens_a_list(text: str, statement: Statement, first: Mention, options: Options) -> bool:
    """Whether "Answer:" or "####" only heads a walk through the options."""
    if statement.kind != "hashes" and "\n" not in text[statement.start : first.start]:
        return False
    marks = options.find_marked(text, first.start, statement.end)
    return first.label == options.labels[0] and any(
        mark.label == options.labels[1] and "\n" in text[mark.start - 14 : mark.start]
        for mark in marks
    )


def _find_in_prose(text: str, options: Options) -> Extraction | None:
    """The option given by a conclusion, an opening yes or no, its own line, or any sentence."""
    sentences = find_sentences(text)
    if not sentences or _RETRACTED.search(text, *sentences[-1]):
        return None
    start, end = sentences[0][0], sentences[-1][1]
    for first, last in reversed(sentences[-3:]):
        concludes = CONCLUSION.match(text[first:last].lstrip(" *\n"))
        if concludes and (found := _single_option(find_asserted(text, first, last, options))):
            return found
    if (verdict := opening_verdict(text)) and (label := options.resolve(verdict.answer)):
        return Extraction(label, verdict.start)
    line_start = max(start, text.rfind("\n", start, end) + 1)
    marked = options.find_marked(text, start, end)
    is_listing = len({mark.label for mark in marked}) > 1
    for first, last in ((line_start, end), sentences[-1], sentences[0]):
        alone = options.match(text, first, last)
        if alone and not re.search(r"[\w?]", text[alone.end : last]):
            is_label = text[alone.start : alone.end].upper() == alone.label.upper()
            if not is_listing or (is_label and last == end):
                return Extraction(alone.label, alone.start)
    # "However, ..." sets aside what came before it.
    turns = [at for at, span in enumerate(sentences) if _TURN.match(text, *span)]
    sentences = sentences[max(turns, default=0) :]
    everywhere = [
        mention
        for first, last in sentences
        for mention in find_asserted(text, first, last, options)
    ]
    if is_listing:
        return _single_option(everywhere)
    return _single_option(everywhere) or _single_option(find_asserted(text, *sentences[0], options))


def _single_option(mentions: list[Mention]) -> Extraction | None:
    """The option that all these mentions name, or None if they name none or several."""
    if len({mention.label for mention in mentions}) != 1:
        return None
    return Extraction(mentions[0].label, mentions[0].start)
