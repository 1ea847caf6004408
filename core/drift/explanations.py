"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from operator import attrgetter
from typing import Any

from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.text import answer_text, one_line
from ppcv.core.store import Database
from ppcv.core.store.explanations import read_breaking_tokens

PLACES = ("early", "middle", "late")
EXPERIMENT = (
    "ppcv asked the new model each broken question again, this time prefilling the start of the "
    "baseline's correct response."
)
_CHARACTERS_SHOWN = 40
# What the two responses differ in, by `token_kind`.
_TYPES = {
    "digit": "a digit",
    "operator": "an operator",
    "word": "a word",
    "end": "where the response ends",
    "other": "punctuation or spacing",
}


@dataclass(frozen=True)
class Explanations:
    """Why a run's answers broke. Those tokens that were only the server's noise come last."""

    tokens: list[BreakingToken]
    # Why a question that was just tried has no token, by its id.
    unexplained: dict[str, str]

    def __bool__(self) -> bool:
        return bool(self.tokens or self.unexplained)

    @property
    def summary(self) -> str:
        """How the tokens were found, and how often that failed."""
        tried = len(self.tokens) + len(self.unexplained)
        missed = f" ppcv found a breaking token for {len(self.found)} of {tried} questions."
        return EXPERIMENT + missed * (len(self.found) < tried)

    @property
    def found(self) -> list[BreakingToken]:
        """The tokens that were not noise."""
        return [token for token in self.tokens if not token.is_noise]

    def counts(self) -> list[tuple[str | int, ...]]:
        """A row for each type of token, with its count at each of PLACES in the response."""
        cells = Counter((_type(token), token.place) for token in self.found)
        types = Counter(map(_type, self.found)).most_common()
        return [(name, *(cells[name, place] for place in PLACES)) for name, _ in types]

    def lines(self, *, with_answers: bool = False) -> list[str]:
        """The summary, then each question with its findings indented below it."""
        lines = [self.summary] * bool(self)
        for token in self.tokens:
            answer = None if token.is_noise else token.right_answer
            right = "" if answer is None else f" (right answer: {answer_text(answer)})"
            lines.append(f"{one_line(token.question_id)}: {one_line(token.question, 90)}{right}")
            lines += (f"  {finding}" for finding in _findings(token, with_answers=with_answers))
        return lines + [
            f"{one_line(n)}: No breaking token. {why}" for n, why in self.unexplained.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `ppcv explain --json` prints."""
        explained = [
            asdict(token) | {"sentence": " ".join(_findings(token, with_answers=True))}
            for token in self.tokens
        ]
        summary = self.summary
        for title, kind_of in (
            ("Type", _type),
            ("Place in the response", attrgetter("place")),
        ):
            if counts := Counter(map(kind_of, self.found)).most_common():
                summary += f" {title}: {', '.join(f'{name} ({n})' for name, n in counts)}."
        return {"summary": summary, "explained": explained, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    """The stored explanations of the answers that broke between two runs."""
    return Explanations(read_breaking_tokens(database, base_run_id, run_id), {})


def _type(token: BreakingToken) -> str:
    """What the two responses differ in. A number that ends too soon differs in a digit."""
    return _TYPES["digit" if _is_inside_number(token) else token.token_kind]


def _is_inside_number(token: BreakingToken) -> bool:
    return token.text_before[-1:].isdigit() and token.base_token.isdigit()


def _findings(token: BreakingToken, *, with_answers: bool) -> list[str]:
    """Where the new model goes wrong. `with_answers` adds its answer after each of the tokens."""
    if token.is_noise:
        return ["No breaking token. The server's responses vary from one try to the next."]
    new, base = _name(token.new_token), _name(token.base_token)
    if not token.text_before:
        opening = _first_words(token.wrong_response)
        where = f"It goes wrong from the first token, by starting with {opening}."
    else:
        due = f"the next digit, {base}" if _is_inside_number(token) else base
        before = _last_words(token.text_before)
        where = f"Prefilled with {before}, it writes {new} instead of {due}."
    if not with_answers:
        return [where]
    wrong = "no answer" if token.wrong_answer is None else answer_text(token.wrong_answer)
    results = f"{wrong} with its own token; the right answer with the baseline's token, {base}"
    return [where, f"Result: {results}."]


def _name(token: str) -> str:
    """A token in quotes, or in words if it would be hard to see."""
    return {"": "the stop token", " ": "a space", "\n": "a line break"}.get(token, repr(token))


def _first_words(text: str) -> str:
    """The start of a text, in quotes."""
    if len(text) > _CHARACTERS_SHOWN // 2:
        text = text[: _CHARACTERS_SHOWN // 2].rsplit(" ", 1)[0] + "..."
    return repr(text)


def _last_words(text: str) -> str:
    """The end of a text, in quotes. It is cut between words, so that no number loses digits."""
    if len(text) > _CHARACTERS_SHOWN:
        text = "..." + text[-_CHARACTERS_SHOWN:].split(" ", 1)[-1]
    return repr(text)
