"""The words of a sentence that answer the question, without those that only repeat it.

Votes compare these words. "Mars is the largest" must agree with "The largest is Mars", and must
not agree with "Venus is the largest".
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ppcv.core.scoring.clauses import Span
from ppcv.core.scoring.numerals import NUMBER_WORDS
from ppcv.core.scoring.short_answers import is_asserted, last_sentence
from ppcv.core.scoring.spelling import find_dates
from ppcv.core.scoring.statements import Extraction
from ppcv.core.scoring.text import YES_OR_NO, read_phrase, sentence_spans

_WORD = re.compile(r"\d+(?:[.,:]\d+)*%?|[^\W\d_]+(?:['’-][^\W\d_]+)*[+#]*")
_SMALL = (
    "a an the this that these those it its he she they you we his her their there is are was were "
    "be been has have had do does did will would can of in on at to by for from with as and or "
    "what which who whom whose when where how so therefore thus hence however "
    "called named known located situated found according if but although while i my our your"
)
_SMALL_WORDS = frozenset(_SMALL.split())
_ASKS_FOR_DATE = re.compile(r"(?i)^\W*when\b|\b(?:what|which) (?:year|date)\b")
_ASKS_FOR_NUMBER = re.compile(r"(?i)\bhow many (\w+)")
_ASKS_FOR_NAME = re.compile(r"(?i)^\W*(?:\w+ )?(?:whom?|where)\b")
_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b(?![-–]\d| ?B\.?C)")
_NUMBER = re.compile(rf"(?i)(?:\b\d+(?:[.,]\d+)*\b|\b{NUMBER_WORDS})(?: [mb]illion)?")
_CAPITALISED = r"(?:[A-Z]\.|(?:St|Dr|Mr|Mrs|Mt)\.|[A-ZÀ-ÖØ-Þ][^\W\d_]*(?:['’-][^\W\d_]+)*[+#]*)"
_JOINT = r" ?(?<=\.)| (?:(?:of|the|de|del|da|van|von|and|&) ){0,2}|, (?:and )?"
_NOT_SMALL = rf"(?!(?i:{_SMALL.replace(' ', '|')}) )"
_NAME = re.compile(
    rf"\b{_NOT_SMALL}{_CAPITALISED}(?:(?:{_JOINT}){_CAPITALISED})*(?: \d+\b(?![.,]\d))?"
)
_NEXT_WORD = re.compile(r" ([a-z]+)")
_BRIEF_WORDS = 4


def narrow_to_answer(found: Extraction, text: str, question: str) -> Extraction:
    """`found`, with the words that answer the question in place of a sentence that restates it."""
    is_whole_claim = found.claim == found.answer  # As after "The answer is".
    if is_whole_claim or YES_OR_NO.fullmatch(found.answer):
        return found
    asked = _Question(last_sentence(question))
    claim = found.claim
    sentences = (claim[start:end].strip() for start, end in sentence_spans(claim, 0, len(claim)))
    sentence = next(filter(asked.is_repeated_in, sentences), None)
    if sentence is None:
        return found
    spans = (
        span for span in asked.candidates(sentence, found.answer) if is_asserted(sentence, span)
    )
    # A denied or hedged answer stays in its sentence, so that it agrees with no plain one.
    answer = sentence[slice(*next(spans, (0, len(sentence))))].removesuffix(".")
    start = text.find(answer, max(0, text.find(sentence)))
    start = start if start >= 0 else found.start
    return replace(found, answer=answer, start=start, fuller=found.readings)


class _Question:
    """Tells a question's own words from new ones."""

    def __init__(self, text: str) -> None:
        self._text, self._stems = text, set(_stems(text))

    def is_repeated_in(self, sentence: str) -> bool:
        return not self._stems.isdisjoint(_stems(sentence))

    def candidates(self, sentence: str, predicate: str) -> Iterator[Span]:
        """The spans that may be the answer, the likeliest first.

        `predicate` is the answer that the sentence's grammar alone suggests.
        """
        names = list(_NAME.finditer(sentence))
        if " or " in self._text:  # The answer is one of the question's own words.
            yield from (name.span() for name in names if self._offers(name[0]))
            return
        yield from (value.span() for value in self._values(sentence))
        new = [word for word in _WORD.finditer(sentence) if self._is_new(word[0])]
        names.sort(key=lambda name: not predicate.startswith(name[0]))
        wants_name = _ASKS_FOR_NAME.match(self._text)
        for name in (name for name in names if self._is_new(name[0])):
            following = _NEXT_WORD.match(sentence, name.end())
            # As in "the Polish chemist Marie Curie".
            is_adjective = following and self._is_new(following[1]) and following[1][-2:] != "ed"
            if not is_adjective and (wants_name or name.start() <= new[0].start()):
                yield name.span()
        is_brief = len(predicate.split()) <= _BRIEF_WORDS and predicate in sentence
        if is_brief and self._is_new(predicate) and not self.is_repeated_in(predicate):
            yield (start := sentence.rindex(predicate)), start + len(predicate)
        if new:
            start = new[0].start()
            phrase = read_phrase(sentence, start, len(sentence), is_truncated=False)
            end = start + len(phrase.answer if phrase else sentence)
            yield start, max(word.end() for word in new if word.start() < end)

    def _values(self, sentence: str) -> Iterator[re.Match[str]]:
        """The sentence's dates or counts, if that is what the question asks for."""
        if _ASKS_FOR_DATE.search(self._text):
            dates = [*find_dates(sentence), *_YEAR.finditer(sentence)]
            dates.sort(key=lambda date: (date.start(), -date.end()))
            yield from (date for date in dates if date[0] not in self._text)
        if asks := _ASKS_FOR_NUMBER.search(self._text):
            counted = _stems(asks[1])  # As "legs" is in "8 legs".
            numbers = _NUMBER.finditer(sentence)
            yield from (each for each in numbers if _stems(sentence[each.end() :])[:1] == counted)

    def _offers(self, name: str) -> bool:
        """Whether the name is one of the question's options, as in "Oslo or Bergen?"."""
        name = re.escape(name)
        return bool(re.search(rf"\b{name}(?:,.*)? or | or (?:the )?{name}\b", self._text))

    def _is_new(self, phrase: str) -> bool:
        """Whether at least half of the phrase's words are not the question's."""
        are_new = [stem not in self._stems for stem in _stems(phrase)]
        return 2 * sum(are_new) >= len(are_new) > 0


def _stems(text: str) -> list[str]:
    """The text's words without small words and endings, so that "mixed" matches "mixing"."""
    words = (word for word in _WORD.findall(text.lower()) if word not in _SMALL_WORDS)
    return [re.sub(r"(?<=[a-z]{3})(?:['’]s|ing|e?[ds]|e)$", "", word) for word in words]
