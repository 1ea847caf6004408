"""A question as a list of words, and the edits that turn it into its paraphrase."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from fractions import Fraction
from functools import cached_property, lru_cache

from ppcv.core.paraphrases.lexicon import FUNCTION_WORDS, UNITS
from ppcv.core.scoring import find_quantities

_TOKEN = re.compile(r"\d+(?:[,./]\d+)*|[^\W\d_]+|[$€£%°]|[.?!;,](?=\s|$)")
_SUFFIX = re.compile(r"(?<=\w{3})(?:(?<!s)e?s|ed|ing|e)$")
_ABBREVIATION = re.compile(r"\b(Rs|Mrs?|Ms|Dr|sq)\.")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!])(?<!\b(?:Rs|Mr|Ms|Dr|sq)\.)(?<!\bMrs\.)\s+")


@dataclass(frozen=True)
class Word:
    """A word. It equals one that differs only in its ending, or names the same number or unit."""

    key: str
    text: str = field(compare=False)
    number: Fraction | None = field(compare=False)
    clause: int = field(compare=False)
    sentence: int = field(compare=False)

    @property
    def lower(self) -> str:
        return self.text.casefold()

    @property
    def unit(self) -> str | None:
        return UNITS.get(self.lower)

    @property
    def is_content(self) -> bool:
        """False for a word such as "the" or "of", which carries no meaning of its own."""
        return self.lower not in FUNCTION_WORDS


Words = tuple[Word, ...]


@dataclass(frozen=True)
class Edit:
    """Words taken out and put in, and how many unchanged words lie on the shorter side of them."""

    removed: Words
    added: Words
    margin: int


class Rewording:
    """A question and its paraphrase as words, `old` and `new`, with the edits between them."""

    def __init__(self, original: str, text: str) -> None:
        self.original, self.text = original, text
        self.old, self.new = read_words(original), read_words(text)
        self._steps = SequenceMatcher(None, self.old, self.new, autojunk=False).get_opcodes()

    @cached_property
    def edits(self) -> list[Edit]:
        sizes = [end - start for _, start, end, _, _ in self._steps]
        return [
            Edit(
                self.old[start:end],
                self.new[new_start:new_end],
                min(sizes[max(at - 1, 0) : at] + sizes[at + 1 : at + 2], default=0),
            )
            for at, (kind, start, end, new_start, new_end) in enumerate(self._steps)
            if kind != "equal"
        ]

    @cached_property
    def lost(self) -> set[Word]:
        """The question's content words that the paraphrase lacks."""
        return {word for word in self.old if word.is_content} - set(self.new)

    @cached_property
    def gained(self) -> set[Word]:
        """The paraphrase's content words that the question lacks."""
        return {word for word in self.new if word.is_content} - set(self.old)

    def differing_sentences(self) -> tuple[str, str]:
        """Each text without the sentences that the other repeats, unless that would leave none."""
        old, new = (
            {sentence: read_words(sentence) for sentence in _SENTENCE_BREAK.split(text.strip())}
            for text in (self.original, self.text)
        )
        before, after = (
            " ".join(sentence for sentence, words in own.items() if words not in other.values())
            for own, other in ((old, new), (new, old))
        )
        return (before, after) if before and after else (self.original, self.text)

    @property
    def copied_share(self) -> float:
        """Of the shorter text, how much stands in the other in the same order."""
        copied = sum(end - start for kind, start, end, _, _ in self._steps if kind == "equal")
        return copied / max(1, min(len(self.old), len(self.new)))


@lru_cache(64)  # The original is read again for each of its paraphrases.
def read_words(text: str) -> Words:
    """Split a text into words, each with its clause's and sentence's number."""
    text = re.sub(r"n['’]t\b|(?<=\bcan)not\b", " not", _ABBREVIATION.sub(r"\1 ", text))
    words: list[Word] = []
    clause = sentence = 0
    for token in _TOKEN.findall(text):
        lower = token.casefold()
        if token in ".?!;," or lower in ("and", "but", "while", "if"):
            # "On Monday," belongs to what follows it.
            own = [word for word in words if word.clause == clause]
            is_lead = token == "," and len(own) <= 4 and all(w.number is None for w in own)
            clause += not is_lead
            sentence += token in ".?!"
        if token not in ".?!;,":
            number = _number(lower)
            key = UNITS.get(lower) or _SUFFIX.sub("", re.sub(r"ie[sd]?$", "y", lower))
            words.append(
                Word(key if number is None else str(number), token, number, clause, sentence)
            )
    return tuple(words)


@lru_cache(4096)
def _number(token: str) -> Fraction | None:
    stated, _ = find_quantities(token)
    return min(stated, default=None)
