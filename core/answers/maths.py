"""Extracting a number, a formula or a word from the response to an open question."""

import re

from ppcv.core.answers.expressions import is_delimited, match_expression, plain_value, value_start
from ppcv.core.answers.numerals import (
    FRACTION_WORDS,
    NUMBER_WORDS,
    SCALE_EXPONENTS,
    plain_number,
    read_plain_number,
)
from ppcv.core.answers.plain import plain_form
from ppcv.core.answers.prose import find_in_prose, find_in_sentence
from ppcv.core.answers.statements import (
    CONCLUSION,
    SENTENCE_END,
    Extraction,
    Statement,
    find_statements,
)

_LEAD = re.compile(
    r"(?i)(?:[\s:：*_`\"“'=≈~>]|- (?=[^\d\s])|\.\.\.|(?:about|approximately|approx\.|around|roughly"
    r"|exactly|simply|just|indeed|actually|therefore|thus|then|still|clearly|equal to),? )*+"
)
_PLACEHOLDER = re.compile(r"(?i)[\s.?_…]*|(?:your |final |the )*answer(?: here)?")
_BETWEEN_BOXES = re.compile(
    r"[\s$]*(?:\\[)\]])?\s*(?:,|,? ?(?:and|or)|\\text\{ ?(?:and|or) ?\})[\s$]*(?:\\quad|\\[(\[])?"
    r"\s*(?:[a-z] ?= ?)?\\boxed\{"
)
_NEXT_ITEM = re.compile(r"\**(?:,? (?P<word>and|or) |, |(?<=\$)[,;] ?(?=\$))\**")
_LIST_END = re.compile(r"[ *]*(?:[.\n](?!\d)|\Z)")
_HEADING = re.compile(r"\d+(?:[.):]|\.\d+) +\**[A-Z]")
_GOES_ON = re.compile(
    r"(?: [a-zA-Z]+){1,3} [-+*/x×÷] [^,;(=]{1,80}=| (?:more|less|fewer) than\b"
    r"| and an? (?:half|quarter)"
)
_CLAUSE_END = re.compile(
    r"(?<!\\)[,:](?![\d\\}])|[;(<\"”]|\*\*| (?:because|since|as|who|which|with|-) |\Z"
)
_NOT_AN_ANSWER = re.compile(
    r"(?i)(?:not|never|in|as|to|of|for|on|by|at|also|always|correct|incorrect|right|wrong|given|below"
    r"|above|shown|found|reasonable|consistent|valid|unknown|unclear|obtained|calculated|rounded"
    r"|expressed|written|between|less|greater|more|an? (?:integer|number|fraction|whole|multiple)"
    r"|the same|the following|i|we|let|first|step)\b"
)
_LEADING_NUMBER_WORDS = re.compile(
    rf"(?i:minus |negative )?(?:{FRACTION_WORDS}|{NUMBER_WORDS}(?! of\b))"
)
_SYMBOLS = re.compile(r"[\s:*`\"$]*((?:[(\[{<] ?)*[)\]}>][][(){}<> ]*+)[*`\"$.]*(?:\n|\Z)")
_WORD = r"[^\W\d]++(?:(?:[&'’-]|(?<=\b\w)\.)[^\W\d]++)*+"
_FEW_WORDS = re.compile(rf"(?:(?:Mrs?|Ms|Dr)\. )?(?:{_WORD}[' ]?){{1,4}}")
_WORD_LIST = re.compile(rf"(?:{_WORD} ){{4,}}{_WORD}|(?:{_WORD}, ){{2,}}{_WORD}")
_GRAMMAR = re.compile(
    r"(?i)(?<!\S)(?:that|is|are|was|were|be|has|have|had|the|an?|to|of|in|on|for|with|and|or|not"
    rf"|all|it|this|because|since|{NUMBER_WORDS})(?![^\s,])"
)
_DATE = re.compile(
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:r?uary|ch|il|e|y|ust|t?ember|ober)?"
    r" \d{1,2}(?:st|nd|rd|th)?(?:,? \d{4})?"
)
_SETTLED = re.compile(r" *\n|[.!;] |[.!;]\n|, [a-z]{4}|\*|[!;\"`<]| \(| ([a-zA-Z]{2,})")
_CONTINUATIONS = (*SCALE_EXPONENTS, "and", "or", "pi", "sqrt")


def extract_maths(text: str, *, is_truncated: bool) -> Extraction | None:
    """The last statement with a value wins; failing that, the last sentence with a number."""
    statements = find_statements(text)
    loose = None
    for index, statement in reversed(list(enumerate(statements))):
        if statement.kind == "box":
            found = _read_boxes(text, statements[: index + 1])
        else:
            start = _skip_lead(text, statement)
            found = _read_value(text, start, statement, is_truncated)
            loose = loose or _read_symbols(text, statement, is_truncated)
            loose = loose or _read_sentence(text, start, statement, is_truncated)
        if found:
            return found
    return loose or (None if is_truncated else find_in_prose(text))


def is_plain_phrase(text: str) -> bool:
    """Whether this is a few words that "the answer is" is sure to be read with."""
    return bool(_FEW_WORDS.fullmatch(text)) and not _NOT_AN_ANSWER.match(text)


def _skip_lead(text: str, statement: Statement) -> int:
    lead = _LEAD.match(text, statement.start, statement.end)
    assert lead is not None
    return lead.end()


def _read_boxes(text: str, statements: list[Statement]) -> Extraction | None:
    """The last box, with those joined to it by "and", "or" or a comma: roots, or a hedge."""
    boxes = [statements[-1]]
    for box in reversed(statements[:-1]):
        if box.kind != "box" or not _BETWEEN_BOXES.fullmatch(text, box.end + 1, boxes[0].start):
            break
        boxes.insert(0, box)
    contents = [plain_form(text[box.start : box.end]) for box in boxes]
    if _PLACEHOLDER.fullmatch(contents[-1]):
        return None
    first = text[boxes[0].start : boxes[0].end]
    return Extraction(_join(contents), boxes[0].end - len(first.lstrip()))


def _join(items: list[str]) -> str:
    """List the distinct items; "1/2 or 0.5" is one value."""
    distinct = {value.value if (value := read_plain_number(item)) else item: item for item in items}
    return ", ".join(distinct.values())


def _read_value(
    text: str, start: int, statement: Statement, is_truncated: bool
) -> Extraction | None:
    """The number, formula or list that directly follows a phrase."""
    first = match_expression(text, start, statement.end)
    if first is None or "boxed" in first[0] or _GOES_ON.match(text, first.end()):
        return None
    if _is_heading(text, start, statement) or re.fullmatch(r"[a-zA-Z]", first[0]):
        return None
    items, is_hedge = [first], False
    while (joint := _NEXT_ITEM.match(text, items[-1].end())) and (
        item := match_expression(text, joint.end(), statement.end)
    ):
        items.append(item)
        is_hedge = joint["word"] == "or"
    if is_truncated and not _is_settled(text, items[-1]):
        return None
    if not (is_hedge or _LIST_END.match(text, items[-1].end())):
        items = [first]
    answer = _join([plain_value(item) for item in items])
    return None if _PLACEHOLDER.fullmatch(answer) else Extraction(answer, value_start(first))


def _read_symbols(text: str, statement: Statement, is_truncated: bool) -> Extraction | None:
    """An answer of brackets alone, such as those that close a sequence."""
    symbols = _SYMBOLS.match(text, statement.start, statement.end)
    if symbols is None or (is_truncated and not symbols[0].endswith(("\n", "."))):
        return None
    answer = plain_form(symbols[1])
    return Extraction(answer, symbols.start(1)) if answer else None


def _is_heading(text: str, start: int, statement: Statement) -> bool:
    """Markdown's "#### 2. Add them", or the numbered list under "Answer:"."""
    is_below = "\n" in text[statement.start : start]
    is_markdown = statement.kind == "hashes" and text[: statement.start - 4][-1:] in ("", "\n")
    return (is_below or is_markdown) and bool(_HEADING.match(text, start))


def _is_settled(text: str, value: re.Match[str]) -> bool:
    """Whether more text could not have changed the value, as it would for "12." or "3 mill"."""
    if is_delimited(value):
        return True
    after = _SETTLED.match(text, value.end())
    if after is None:
        return False
    word = after[1]
    return not (word and any(longer.startswith(word) for longer in _CONTINUATIONS))


def _read_sentence(
    text: str, start: int, statement: Statement, is_truncated: bool
) -> Extraction | None:
    """The value in "the answer is Evelyn" or "the answer is that Dan has 4 left"."""
    stop = SENTENCE_END.search(text, start, statement.end)
    end = stop.start() if stop else statement.end
    if is_truncated and (stop is None or re.fullmatch(r"\d\.", text[end - 1 :])):
        return None
    is_last = not text[end : statement.end].strip("\n .*")
    is_label = not re.search(r"(?:is|was|be|>)$", text[: statement.start][-3:])
    sentence = text[start:end].strip(' *"`')
    if is_last and _is_whole_answer(sentence, text[: statement.start]):
        return Extraction(plain_form(sentence), start)
    if _NOT_AN_ANSWER.match(text, start) or _is_heading(text, start, statement):
        return None
    if statement.kind == "hashes" and not is_last:
        return None
    clause_end = _CLAUSE_END.search(text, start, end)
    clause = text[start : clause_end.start() if clause_end else end].strip()
    if plain_number(plain_form(clause)) or _FEW_WORDS.fullmatch(clause):
        answer = plain_form(clause)
        return None if _PLACEHOLDER.fullmatch(answer) else Extraction(answer, start)
    if is_label and not is_last and "final" not in text[: statement.start][-20:].lower():
        return None  # "Answer:" opens the working as often as it closes it.
    if words := _LEADING_NUMBER_WORDS.match(text, start, end):
        return Extraction(plain_form(words[0]), start)
    return find_in_sentence(text, start, end)


def _is_whole_answer(sentence: str, before: str) -> bool:
    """Whether these words are a date, a list or a verdict, not a sentence about the answer."""
    if sentence in ("valid", "unknown"):
        # After working, a bare "the answer is valid" only comments on it.
        opening = before.rpartition(". ")[2][-40:]
        is_announced = CONCLUSION.search(opening) or re.search(r"(?i)final|:$", opening)
        return bool(is_announced) or not re.search(r"\d", before)
    if _WORD_LIST.fullmatch(sentence):
        return len(_GRAMMAR.findall(sentence)) < len(sentence.split()) / 8
    return bool(_DATE.fullmatch(sentence))
