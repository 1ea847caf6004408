"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from operator import attrgetter
from textwrap import shorten
from typing import Any

from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.text import answer_text, one_line
from ppcv.core.store import Database
from ppcv.core.store.explanations import read_breaking_tokens

PLACES = ("early", "middle", "late")
# Of the text before a breaking token, or of a response that starts with one.
_CHARACTERS_SHOWN = 45
# What each `token_kind` says of the mistake.
_MISTAKES = {
    "digit": "a wrong or missing digit",
    "operator": "a wrong or missing operator",
    "word": "a wrong word",
    "end": "stopping too soon or too late",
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
            "To find where the new model goes wrong, ppcv prefills the start of the baseline's "
            "correct response, and lets the new model finish. The answers below come from this "
            "experiment, so they may differ from the scored answers."
        ) + missed * (len(self.found) < tried)

    @property
    def found(self) -> list[BreakingToken]:
        """The tokens that were not noise."""
        return [token for token in self.tokens if not token.is_noise]

    def counts(self) -> list[tuple[str | int, ...]]:
        """A row for each kind of mistake, with its count at each of PLACES in the response."""
        cells = Counter((_mistake(token), token.place) for token in self.found)
        mistakes = Counter(map(_mistake, self.found)).most_common()
        return [(name, *(cells[name, place] for place in PLACES)) for name, _ in mistakes]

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
        explained = [asdict(each) | {"sentence": " ".join(_findings(each))} for each in self.tokens]
        summary = self.summary
        for title, kind_of in (
            ("Mistake", _mistake),
            ("Place in the response", attrgetter("place")),
        ):
            if counts := Counter(map(kind_of, self.found)).most_common():
                summary += f" {title}: {', '.join(f'{name} ({n})' for name, n in counts)}."
        return {"summary": summary, "explained": explained, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    """The stored explanations of the answers that broke between two runs."""
    return Explanations(read_breaking_tokens(database, base_run_id, run_id), {})


def _mistake(token: BreakingToken) -> str:
    if token.wrong_answer is None:
        # A response that runs out of tokens may hold no wrong token at all.
        return "no final answer"
    is_inside_number = token.text_before[-1:].isdigit() and token.base_token.isdigit()
    return _MISTAKES["digit" if is_inside_number else token.token_kind]


def _findings(token: BreakingToken) -> list[str]:
    """What the new model answers with its own token, and then with the baseline's."""
    if token.is_noise:
        return [
            "No breaking token: the server gave another result when ppcv repeated the experiment."
        ]
    own, forced = _token_text(token.new_token), _token_text(token.base_token)
    wrong, right = _ending(token.wrong_answer), _ending(token.right_answer)
    if token.text_before:
        return [
            _prefill_sentence(token.text_before),
            f"The new model continues with {own}, and {wrong} (wrong).",
            f"Forced to continue with the baseline's {forced}, it {right} (right).",
        ]
    # A first token means little without the words that follow it.
    own_start, forced_start = _opening(token.wrong_response), _opening(token.right_response)
    return [
        f"The new model starts with {own}, as in {own_start}, and {wrong} (wrong).",
        f"Forced to start with the baseline's {forced}, as in {forced_start}, it {right} (right).",
    ]


def _opening(response: str) -> str:
    """A response's first words, in quotes."""
    return repr(shorten(response, _CHARACTERS_SHOWN, placeholder=" ..."))


def _prefill_sentence(before: str) -> str:
    # Cut at words, so that no number loses digits.
    if len(before) > _CHARACTERS_SHOWN:
        before = "..." + before[-_CHARACTERS_SHOWN:].split(" ", 1)[-1]
    return f"The prefill is {before!r}."


def _token_text(token: str) -> str:
    return repr(token) if token else "<end of response>"


def _ending(answer: str | None) -> str:
    if answer is None:
        return "gives no final answer"
    return f"answers {answer_text(answer)}"
