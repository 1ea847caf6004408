"""The options of a multiple-choice question, and the ways of naming one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_uppercase

from ppcv.core.model.errors import InputError
from ppcv.core.scoring.comparison import is_words
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.spelling import fold
from ppcv.core.scoring.statements import skip

DECORATION = re.compile(
    r"(?i)(?:[\s:：*_`\"“'$(\[{}=>]|\\[(\[]|\\(?:boxed|text\w*|math\w+)\b|- "
    r"|(?:option|choice|letter|most likely|probably|clearly|therefore|definitely|indeed)\b)*+"
)
_ARTICLE = r"(?:(?:an?|the) )?"
# After these, "A" and "I" are labels rather than an article or a pronoun.
_AFTER_LABEL = re.compile(
    r"(?i) (?:because|since|as|and|or|is|which|for|due|based|given|but|plus|along)\b"
)
_SEVERAL = re.compile(r"(?i),? ?(?:(?:so|thus|both|only|options|choices),? )*")
ALSO = r"(?:and also|and|&|as well as|along with|together with|plus)"
_JOINT = re.compile(rf"[)\]*$}}\"']*(?:[.:](?= \w))?(?:,? {ALSO} |[,;/+] ?| |\n(?!\n))?")
_BEFORE_OWN_TEXT = re.compile(r"[)\]*.:]*(?: -)? [(*]*")
_NEGATED = re.compile(r"(?i)(?:not|non)[\s_-](.+)")


@dataclass(frozen=True)
class Mention:
    label: str
    start: int
    end: int


class Options:
    """Finds a question's options in text, by label or by wording."""

    def __init__(
        self, choices: tuple[str, ...], labels: tuple[str, ...], is_multi_select: bool
    ) -> None:
        self.labels, self.is_multi_select = labels, is_multi_select
        self.are_fixed_labels = not choices
        # A set's fixed labels are their own texts, unless they could be any letter or digit.
        choices = choices or tuple(label if len(label) > 1 else "" for label in labels)
        self._label_of = {label.casefold(): label for label in labels}
        self.label_pattern = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        self._label = re.compile(rf"(?i)(?:{self.label_pattern})(?![^\W_]|['’-]\w|[.,/]\d)")
        self._choices = list(zip(labels, choices, strict=True))
        # Genotypes, for one, differ only by case.
        keeps_case = len({choice.casefold() for choice in choices}) < len(set(choices))
        # "urgent" and "not urgent" are each other's opposites.
        by_words = {choice.casefold(): label for label, choice in self._choices}
        self.opposites = {
            by_words[negated[1].casefold()]: label
            for label, choice in self._choices
            if (negated := _NEGATED.match(choice)) and negated[1].casefold() in by_words
        }
        self._texts = [
            (label, _text_pattern(choice, keeps_case))
            for label, choice in self._choices
            if choice.strip().strip(".")
        ]

    def match(self, text: str, start: int, end: int) -> Mention | None:
        """The option named, by label or by text, right at `start`."""
        start = skip(DECORATION, text, start, end)
        by_label = self.match_label(text, start, end)
        by_text = [
            Mention(label, *found.span())
            for label, pattern in self._texts
            if (found := pattern.match(text, start, end))
        ]
        # The longer reading wins: "E. coli" and "2 metres" are texts. A tie goes to the label.
        mentions = [by_label, *by_text] if by_label else by_text
        return max(mentions, key=lambda mention: mention.end, default=None)

    def match_all(self, text: str, start: int, end: int) -> list[Mention]:
        """The options listed from `start` on, as in "A, C and D", "ACD" or a line for each."""
        start = skip(_SEVERAL, text, skip(DECORATION, text, start, end), end)
        run = re.compile(r"[A-Z]{2,}\b").match(text, start, end)
        if run and list(run[0]) == [label for label in self.labels if label in run[0]]:
            return [Mention(label, at, at + 1) for at, label in enumerate(run[0], start)]
        mentions: list[Mention] = []
        while found := self.match(text, start, end):
            # After a full stop comes the option's own text, or another sentence.
            if mentions and text[start - 2 : start] == ". " and found.label != mentions[-1].label:
                break
            mentions.append(found)
            joint = _JOINT.match(text, found.end, end)
            if joint is None or joint.end() == found.end:
                break
            start = joint.end()
        return mentions

    def end_with_text(self, text: str, mention: Mention, end: int) -> int:
        """Where a mention ends once the option's own text after it is taken in: "A (oak)"."""
        gap = _BEFORE_OWN_TEXT.match(text, mention.end, end)
        own = gap and self.match(text, gap.end(), end)
        return own.end if own and own.label == mention.label else mention.end

    def joined(self, mentions: Sequence[Mention]) -> str:
        """The mentioned labels in the options' order, as in "A, C"."""
        return ", ".join(label for label in self.labels if any(m.label == label for m in mentions))

    def match_label(self, text: str, start: int, end: int) -> Mention | None:
        """The option whose label is at `start`, unless that is a word or a count, as in "a dog"."""
        found = self._label.match(text, start, end)
        if found is None or found[0].casefold() not in self._label_of:
            return None
        mention = Mention(self._label_of[found[0].casefold()], *found.span())
        may_be_word = found[0] in ("a", "A", "i", "I") or found[0].isdigit()
        is_before_word = re.match(r" [a-zA-Z]", text[found.end() : found.end() + 2])
        is_before_label = self._label.match(text, found.end() + 1, end) and found[0].isupper()
        is_label = is_before_label or _AFTER_LABEL.match(text, found.end())
        if may_be_word and is_before_word and not is_label:
            after = found.end() + 1
            named = self.find_texts(text, after, min(end, found.end() + 400))
            is_own_text = named and (named[0].label, named[0].start) == (mention.label, after)
            return mention if is_own_text else None
        return mention

    def find_texts(self, text: str, start: int, end: int) -> list[Mention]:
        """Options named by their text, leaving out "iron" where it is part of "iron oxide"."""
        mentions = [
            Mention(label, *found.span())
            for label, pattern in self._texts
            for found in pattern.finditer(text, start, end)
        ]
        kept: list[Mention] = []
        for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
            if not kept or mention.end > kept[-1].end:
                kept.append(mention)
        return kept

    def find_marked(self, text: str, start: int, end: int) -> list[Mention]:
        """Labels that cannot be words or quantities: "(B)", "B)", "option B", "**B**", "is B."."""
        label = self.label_pattern
        pattern = rf"(?i:option|choice) \(?({label})(?!\w)|\(({label})\)|\*\*({label})(?=[*.):])"
        if not self.labels[0].isdigit():  # Digits also number the steps of the working.
            pattern += rf"|(?<![^\s*])({label})\)|(?m:^)[ *-]{{0,4}}({label})[.:]"
            pattern += rf"|\b(?:is|be|it['’]s) ({label})(?=[.,:]|\s*$)"
        return [
            Mention(found[found.lastindex], *found.span(found.lastindex))
            for found in re.compile(pattern).finditer(text, start, end)
            if found.lastindex
        ]

    def may_be_cut_short(self, text: str, mention: Mention) -> bool:
        """Whether a cut at the end of the text may have split "Because", "2.5" or "iron oxide"."""
        after = text[mention.end :]
        written = text[mention.start :].casefold()
        return (
            after in ("", " ", " o", " or", " or ")
            or (after in (".", ",") and text[-2].isdigit())
            or any(
                choice.casefold().startswith(written)
                for label, choice in self._choices
                if label != mention.label
            )
        )

    def resolve(self, answer: str) -> str | None:
        """The label meant by a whole answer or gold: "b", "(B)", "glass" or "B) glass"."""
        answer = answer.strip()
        if not answer or answer in self.labels:
            return answer or None
        if self.is_multi_select and (named := self.match_all(answer, 0, len(answer))):
            return self.joined(named)
        for label, choice in self._choices:
            if choice.strip() == answer:
                return label
        if mention := self.match(answer, 0, len(answer)):
            is_label = answer[mention.start : mention.end].casefold() in self._label_of
            if is_label or not re.search(r"\w", answer[mention.end :]):
                return mention.label
        plain = _comparable(answer)
        same = [label for label, text in self._choices if _comparable(text) == plain]
        return same[0] if len(same) == 1 else None


def options_of(choices: Sequence[str], labels: Sequence[str], is_multi_select: bool) -> Options:
    labels = labels or ascii_uppercase[: len(choices)]
    if choices and len(labels) != len(choices):
        raise InputError(
            f"A question has {len(choices)} options but {len(labels)} labels. "
            "Give one label for each option."
        )
    return _cached_options(tuple(choices), tuple(labels), is_multi_select)


_cached_options = lru_cache(maxsize=4096)(Options)


def _comparable(text: str) -> str:
    """The form in which an answer and an option's text are compared."""
    return fold(text) if is_words(text) else plain_form(text).casefold()


def _text_pattern(choice: str, keeps_case: bool) -> re.Pattern[str]:
    """A pattern for an option's text as whole words, whatever its article and hyphens."""
    words = re.split(r"\s+|(?<=[a-zA-Z]{2})[_-](?=[a-zA-Z]{2})", choice.strip().rstrip(".").strip())
    if len(words) > 1 and words[0].lower() in ("a", "an", "the"):
        words = words[1:]
    body = r"[\s_-]{1,3}".join(map(re.escape, words))
    if words[0].lower() in ("not", "non") and len(words) > 1:
        negation = rf"(?:not|non|[a-z]+n['’]t)[\s_-]{{1,3}}{_ARTICLE}"
        body = negation + r"[\s_-]{1,3}".join(map(re.escape, words[1:]))
    is_symbol = len(body) <= 2 and body.lower() != "no"  # "He" is helium, "he" is not
    body = body if keeps_case or is_symbol else f"(?i:{body})"
    if choice.lower() == "no":
        body += r"(?! (?!it\b|because|since|as\b)[a-z])"  # "no doubt"
    return re.compile(rf"(?<![\w-])(?<!\d[.,/])(?i:{_ARTICLE}){body}(?![^\W_]|[.,/]\d)")
