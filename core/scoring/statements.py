"""Where a response states its answer: boxes and phrases such as "the answer is"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from ppcv.core.scoring.plain import MAX_ANSWER_LENGTH

# A looping model can repeat a phrase thousands of times; only the first and last can matter.
_MAX_STATEMENTS = 32
_T = TypeVar("_T")

_THINK = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_THINK_TAG = re.compile(
    rf"[<\[◁](?P<closes>/)?{_THINK}[>\]▷]|<\|(?:begin|(?P<ends>end))_of_thought\|>"
    r"|<\|channel\|>(?:analysis|(?P<final>final))|<\|channel>thought|(?P<left><channel\|>)",
    re.IGNORECASE,
)
# Control tokens, GSM8K's calculator notes, and tags that only style the text.
_NOISE = re.compile(r"<\|\w{1,30}\|>|<(?:/s|eos|end_of_turn|/?b|/?strong)>|<<[^<>\n]{1,80}>>")
_BOX_OR_BRACE = re.compile(
    r"(?P<box>(?:\\|(?<![a-zA-Z]))(?:boxed|fbox|framebox) {0,3}\{)"
    r"|\\boxed {1,3}(?P<bare>[^\s${][^\s$]{0,80})(?=[\s$]|\Z)|\\[{}]|[{}]"
)
_MARKUP = r"[*_\"'}]{0,3}"
_PHRASE = re.compile(
    r"(?P<hashes>(?<!#)####(?!#))|<answer>"
    r"|\b(?:answers?|ans|final (?:result|value)|(?:correct|best|right) (?:option|choice|letter)s?)"
    r"(?: (?:to|for) (?:the|this|your|our) (?:\w{1,12} )?(?:question|problem))?"
    rf"{_MARKUP}(?:,? (?:here|then|therefore|thus),?)?"
    # A closing quote marks an echo of the prompt: End with "The answer is" and a short answer.
    r"(?: (?:is|are|was|(?:would|should|must|will|has to) be)\b(?![\"”] [a-z])"
    r"| ?[:：=]| ?(?=\n)| -(?= ))"
    r"|答案[是为：:]",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(
    r"(?i)\b(?:(?:if|whether|suppose|assume|assuming|unless|check|checking|verify|verifying)"
    r"(?: that)?(?: the| our| my| your| this)?(?: final| correct)?|wrong|incorrect|rejected) $"
)
_COUNTERFACTUAL = re.compile(
    r"(?i)^[\s(*]*(?:if|had|otherwise|unless|some|one might|you might)\b"
    r"|^[\s(*]*(?:with|without|were|instead|in that case)\b.*\bwould\b"
    r"|\bwould\b.* (?:if|had|without) "
)
_CORRECTION = re.compile(r"(?i)\b(?:wait|actually|correction|final answer)\b")
_DENIED_BOX = re.compile(r"(?:\bnot|n['’]t)(?: be)? \$?\\boxed\{$")
_BETWEEN_BOXES = re.compile(
    r"[\s$]*(?:\\[)\]])?\s*(?:,|,? ?(?:and|or)|\\text\{ ?(?:and|or) ?\})[\s$]*(?:\\quad|\\[(\[])?"
    r"\s*(?:[a-z] ?= ?)?\\boxed\{"
)
SENTENCE_END = re.compile(
    r"\n|(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bRs)(?<!\bMrs)(?<![\\.])[.!?。](?=[*_\"')]{0,3}(?:\s|\Z))"
)
CONCLUSION = re.compile(r"(?i)\b(?:so|therefore|thus|hence|in conclusion|(?:this|which) means)\b")


@dataclass(frozen=True)
class Extraction:
    """An answer in plain form, and the offset in the response at which its value begins."""

    answer: str
    start: int
    # What a number counts or measures, if the response says.
    unit: str = ""
    # Where a phrase may not end at its first stop or comma. Only a gold can tell.
    fuller: tuple[str, ...] = field(default=(), compare=False)
    # The sentences that give the answer, in which a short gold is looked for.
    claim: str = field(default="", compare=False)

    @property
    def readings(self) -> tuple[str, ...]:
        """The answer, followed by its fuller forms."""
        return (self.answer, *self.fuller)

    @property
    def with_unit(self) -> str:
        return f"{self.answer} {self.unit}".rstrip()


@dataclass(frozen=True)
class Statement:
    """A box's content, or the text after a phrase, of which the value is the first part."""

    kind: Literal["box", "phrase", "hashes"]
    start: int
    end: int
    is_counterfactual: bool = False


def visible_text(response: str) -> str:
    """The response with its think blocks blanked out, so that offsets still hold."""
    pieces: list[str] = []
    position, is_thinking = 0, False
    for tag in _THINK_TAG.finditer(response):
        if tag["closes"] or tag["ends"] or tag["final"] or tag["left"]:
            if not is_thinking:  # The chat template opened the block.
                pieces, position = [], 0
            pieces.append("\n" * (tag.end() - position))
            position, is_thinking = tag.end(), False
        elif not is_thinking:
            pieces.append(response[position : tag.start()])
            position, is_thinking = tag.start(), True
    pieces.append("\n" if is_thinking else response[position:])
    return _NOISE.sub(lambda noise: " " * len(noise[0]), "".join(pieces))


def find_statements(text: str) -> list[Statement]:
    """Every box and answer phrase, in order, but with counterfactuals before all others."""
    found = _first_and_last(list(find_boxes(text)))
    boxes = [
        box for box in found if not _DENIED_BOX.search(text[max(0, box.start - 20) : box.start])
    ]
    phrases = [
        Statement(
            "hashes" if phrase["hashes"] else "phrase",
            phrase.end(),
            min(len(text), phrase.end() + MAX_ANSWER_LENGTH),
        )
        for phrase in _first_and_last(list(_PHRASE.finditer(text)))
        if _is_asserted(text, phrase)
    ]
    statements = [
        replace(each, is_counterfactual=is_counterfactual(text, each.start))
        for each in (*phrases, *boxes)
    ]
    return sorted(statements, key=lambda each: (not each.is_counterfactual, each.start))


def joined_boxes(text: str, last: Statement, statements: list[Statement]) -> list[Statement]:
    """`last`, preceded by the boxes joined to it by "and", "or" or a comma."""
    boxes = [last]
    for box in reversed(statements[: statements.index(last)]):
        if box.kind != "box" or not _BETWEEN_BOXES.fullmatch(text, box.end + 1, boxes[0].start):
            break
        boxes.insert(0, box)
    return boxes


def find_sentences(text: str) -> list[tuple[int, int]]:
    """The spans of the sentences in the last stretch of the text."""
    end = len(text.rstrip())
    start = max(0, end - 2 * MAX_ANSWER_LENGTH)
    starts = [start, *(stop.end() for stop in SENTENCE_END.finditer(text, start, end))]
    spans = zip(starts, [*starts[1:], end], strict=True)
    return [(first, last) for first, last in spans if text[first:last].strip("\n *_.")]


def skip(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    """The offset after what the pattern matches at `start`, or `start`."""
    found = pattern.match(text, start, end)
    return found.end() if found else start


def _first_and_last(items: list[_T]) -> list[_T]:
    """The items, without the middle ones if there are very many."""
    return items[:_MAX_STATEMENTS] + items[_MAX_STATEMENTS:][-_MAX_STATEMENTS:]


def is_counterfactual(text: str, at: int) -> bool:
    """Whether the sentence at this offset supposes: "If it had cooled, the answer would be C"."""
    before = SENTENCE_END.split(text[max(0, at - 300) : at])[-1]
    if _CORRECTION.search(before) or CONCLUSION.search(before):
        return False
    return bool(_COUNTERFACTUAL.search(before + SENTENCE_END.split(text[at : at + 200])[0]))


def _is_asserted(text: str, phrase: re.Match[str]) -> bool:
    """Whether an answer phrase is meant: a bare "Answer" opens its line, and none is supposed."""
    before = text[max(0, phrase.start() - 40) : phrase.start()]
    if phrase[0].rstrip("*_ ").lower().endswith("answer"):  # a heading, with the value below it
        return bool(re.search(r"(?i)(?:^|\n)[#*_ ]*(?:final )?$", before))
    return not _SUPPOSED.search(before)


def find_boxes(text: str) -> Iterator[Statement]:
    """The content of each LaTeX box, in the order in which they close."""
    if "box" not in text:
        return
    opened: list[int | None] = []
    for token in _BOX_OR_BRACE.finditer(text):
        if token["bare"]:
            if token.end() < len(text):
                yield Statement("box", *token.span("bare"))
        elif token["box"] or token[0] == "{":
            opened.append(token.end() if token["box"] else None)
        elif token[0] == "}" and opened:
            start = opened.pop()
            if start is not None and token.start() - start <= MAX_ANSWER_LENGTH:
                yield Statement("box", start, token.start())
