"""The answer of a response that never says "this is my answer"."""

import re

from ppcv.core.scoring.expressions import find_values, plain_value, value_start
from ppcv.core.scoring.numerals import NUMBER_WORDS
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.statements import CONCLUSION, Extraction, find_sentences

_CONTEXT = 60
_MAX_VALUES = 40
_ROUGHLY = r"(?: (?:about|approximately|around|roughly|exactly|only|just|now|still))?"
_PREDICATE = re.compile(
    rf"(?i)(?:[=≈:]|\b(?:is|are|was|were|be|equals|equal to|total of)){_ROUGHLY}[\s*_]*$"
)
_CIRCUMSTANCE = re.compile(
    r"(?i)\b(?:after|before|in|within|for|per|over|among|between|from|at|on|during|across|into"
    r"|each|every|than|the|those|these|all|his|her|their|its|first|last|next|with|not"
    r"|(?<!total )(?<!profit )(?<!average )of|(?:to|after|by) [a-z]+|day|week|year"
    r"|\w+['’]s(?<!it['’]s)(?<!that['’]s)(?<!there['’]s)) [*_]*$"
)
_ASIDE = re.compile(
    r"(?i)(?:\b(?:if|when|because|since|after|assuming|given|although|while)\b(?:[^,;]|,\d)*"
    r"|\([^()]*)$"
)
_BRACKETED = re.compile(r"\([^()]*$")
_NUMBERING = re.compile(r"(?i)\b(?:step|part|case|question|problem|example|method) ?#?$")
_LIST_MARK = re.compile(r"[\s#*]*\d{1,2}[.)]")
_CHECK = re.compile(
    r"(?i)[\s*_(]*(?:(?:we (?:may|can) )?check|note|to (?:check|verify)|verif\w+|let me know)\b"
)
_SUBJUNCTIVE = re.compile(r"\s*(?:If [^,]{1,99}\b(?:were|had)|Had)\b.*\bwould\b")
_RESULT = re.compile(r"=[\s$*\\]{0,40}(-?\d[\d,]{0,40}(?:\.\d{1,40})?)")
_SPELLED = re.compile(rf"(?<!no )(?!one (?:of|another)\b){NUMBER_WORDS}(?![-\w])")
_DENIED = re.compile(
    r"(?i)(?:(?:\bnot|n['’]t|\bnever|cannot|neither|\bnor|no longer)(?: be| have| equal(?: to)?)?|≠"
    r"|(?:anything|everything) but|(?:other|rather|(?:is|be) (?:greater|more|less|fewer)) than"
    r"|instead of|(?:is|be) between(?: \S+ and)?) (?:[*_${]|\\boxed)*$"
)
_REFUTED = re.compile(r"\** is (?:not (?:the answer|correct|right)|wrong|incorrect)")
_WITHHELD = re.compile(
    r"(?i)(?:(?:not|n['’]t)(?: \w+)? (?:enough|sufficient)|insufficient|need more) (?:info|data)"
    r"|(?:can ?not|can['’]t|impossible to|unable to|not possible to|no way to)(?: be)?"
    r" (?:determin|tell|know|say|answer|calculat|solv)|\bI (?:do not|don['’]t) know|unanswerable"
    r"|\banswer is (?:unknown|unclear|undefined)|\bnot sure\b"
)


def find_in_prose(text: str) -> Extraction | None:
    """The value that the last sentence with a number in it is about."""
    sentences = find_sentences(text)
    if not sentences or _declines_to_answer(text):
        return None
    if spelled := _find_number_in_words(text, *sentences[-1], needs_conclusion=True):
        return spelled
    remarks_last = sorted(sentences, key=lambda span: not _is_check_or_aside(text, *span))
    for start, end in reversed(remarks_last):
        if _LIST_MARK.fullmatch(text, start, end) and text[end:].strip():
            continue
        if found := find_in_sentence(text, start, end):
            return found
    return _find_number_in_words(text, *sentences[-1], needs_conclusion=False)


def find_in_sentence(text: str, start: int, end: int) -> Extraction | None:
    """The number that a sentence asserts, preferred to its circumstances ("after 3 days")."""
    values = [
        value
        for value in list(find_values(text, start, end))[-_MAX_VALUES:]
        if not _NUMBERING.search(text, max(start, value.start() - _CONTEXT), value.start())
        and not _DENIED.search(text, max(start, value.start() - _CONTEXT), value.start())
        and not _REFUTED.match(text, value.end())
    ]
    if not values:
        return None
    results = [plain_form(result) for result in _RESULT.findall(text, max(0, start - 400), start)]
    clause = max((word.end() for word in CONCLUSION.finditer(text, start, end)), default=start)

    def rank(value: re.Match[str]) -> tuple[int, ...]:
        before = text[max(start, value.start() - _CONTEXT) : value.start()]
        is_result = "=" in value[0] or before.rstrip().endswith("=")
        is_computed = (
            is_result and not _BRACKETED.search(before) and value[0][0] + value[0][-1] != "()"
        )
        is_circumstance = not is_computed and _CIRCUMSTANCE.search(before)
        is_aside = _ASIDE.search(before) or (value[0].startswith("(") and "," not in value[0])
        return (
            before.endswith("**") and before.count("**") % 2 == 1,
            value.start() >= clause and (is_computed or not (is_circumstance or is_aside)),
            is_computed,
            not is_computed and plain_value(value) in results[-1:],
            is_computed or bool(_PREDICATE.search(before)),
            not is_circumstance,
            value.start(),
        )

    best = max(values, key=rank)
    answer = plain_value(best)
    return Extraction(answer, value_start(best)) if answer else None


def _declines_to_answer(text: str) -> bool:
    """Whether it says that it cannot answer, and does not then work an answer out."""
    ends = [found.end() for found in _WITHHELD.finditer(text)]
    return bool(ends) and not ("=" in text[ends[-1] :] or CONCLUSION.search(text, ends[-1]))


def _is_check_or_aside(text: str, start: int, end: int) -> bool:
    """Whether this sentence checks the result, supposes another case after it, or is a question."""
    is_afterthought = _SUBJUNCTIVE.match(text, start, end) and CONCLUSION.search(text, 0, start)
    return bool(is_afterthought or _CHECK.match(text, start, end)) or text[start:end].endswith("?")


def _find_number_in_words(
    text: str, start: int, end: int, *, needs_conclusion: bool
) -> Extraction | None:
    """The last spelled-out number that a sentence without digits asserts, or None."""
    sentence = text[start:end]
    if re.search(r"\d", sentence) or (needs_conclusion and not CONCLUSION.match(sentence.lstrip())):
        return None
    for words in reversed(list(_SPELLED.finditer(text, start, end))):
        if not _CIRCUMSTANCE.search(text, max(start, words.start() - _CONTEXT), words.start()):
            return Extraction(plain_form(words[0]), words.start())
    return None
