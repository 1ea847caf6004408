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
# How much of a response is shown around its breaking token.
_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 32, 22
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
        return (
            "For each broken question, ppcv prefilled the start of the baseline's correct "
            "response, and let the new model write the rest. The model goes wrong at the token in "
            "[[ ]]. Without the prefill, it may make a different mistake."
        ) + missed * (len(self.found) < tried)

    @property
    def found(self) -> list[BreakingToken]:
        """The tokens that were not noise."""
        return [token for token in self.tokens if not token.is_noise]

    def counts(self) -> list[tuple[str | int, ...]]:
        """A row for each type of token, with its count at each of PLACES in the response."""
        cells = Counter((_type(token), token.place) for token in self.found)
        types = Counter(map(_type, self.found)).most_common()
        return [(name, *(cells[name, place] for place in PLACES)) for name, _ in types]

    def lines(self) -> list[str]:
        """The summary, then each question with its findings indented below it."""
        lines = [self.summary] * bool(self)
        for token in self.tokens:
            lines.append(f"{one_line(token.question_id)}: {one_line(token.question, 90)}")
            lines += (f"  {finding}" for finding in _findings(token))
        return lines + [
            f"{one_line(n)}: Not explained. {why}" for n, why in self.unexplained.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `ppcv explain --json` prints."""
        explained = [asdict(t) | {"sentence": "; ".join(_findings(t))} for t in self.tokens]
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
    is_inside_number = token.text_before[-1:].isdigit() and token.base_token.isdigit()
    return _TYPES["digit" if is_inside_number else token.token_kind]


def _findings(token: BreakingToken) -> list[str]:
    """What the new model answers with its own token, and then with the baseline's."""
    if token.is_noise:
        return [
            "No breaking token: the server gave another result when ppcv repeated the experiment."
        ]
    wrong = _excerpt(token.text_before, token.new_token, token.wrong_response)
    right = _excerpt(token.text_before, token.base_token, token.right_response)
    return [
        f"its own token: {wrong} -> {_ending(token.wrong_answer, 'wrong')}",
        f"forced token:  {right} -> {_ending(token.right_answer, 'right')}",
    ]


def _excerpt(before: str, token: str, response: str) -> str:
    """The token, marked, between a few words of the response, in quotes."""
    after = response[len(before + token) :] if response.startswith(before + token) else ""
    # Cut at words, so that no number loses digits.
    if len(before) > _CHARACTERS_BEFORE:
        before = "..." + before[-_CHARACTERS_BEFORE:].split(" ", 1)[-1]
    if len(after) > 2 * _CHARACTERS_AFTER:  # The ending is kept, since it holds the answer.
        opening = after[:_CHARACTERS_AFTER].rsplit(" ", 1)[0]
        after = f"{opening} ... {after[-_CHARACTERS_AFTER:].split(' ', 1)[-1]}"
    shown = token if token.strip(" ") else token.replace(" ", "␣") or "end of response"
    return repr(f"{before}[[{shown}]]{after}")


def _ending(answer: str | None, result: str) -> str:
    return "no final answer" if answer is None else f"{answer_text(answer)} ({result})"
