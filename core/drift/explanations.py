"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.text import answer_text, one_line
from ppcv.core.store import Database
from ppcv.core.store.explanations import read_breaking_tokens

PLACES = ("early", "middle", "late")
# Of the text before a breaking token.
_CHARACTERS_SHOWN = 45
# Tokens that are hard to read between quotes.
_NAMES = {
    "": "end-of-text",
    ".": "a full stop",
    ",": "a comma",
    ":": "a colon",
    " ": "a space",
    "\n": "a line break",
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
        missed = f" It found a breaking token for {len(self.found)} of the {tried} answers tried."
        return (
            "To see where each answer goes wrong, ppcv prefilled the start of the baseline's "
            "correct response, and let the new model finish. Without a prefill, the model may "
            "give a different wrong answer."
        ) + missed * (len(self.found) < tried)

    @property
    def found(self) -> list[BreakingToken]:
        """The tokens that were not noise."""
        return [token for token in self.tokens if not token.is_noise]

    def counts(self) -> list[tuple[str | int, ...]]:
        """A row for each type of token, with its count at each of PLACES in the response."""
        cells = Counter((token.token_kind, token.place) for token in self.found)
        kinds = Counter(token.token_kind for token in self.found).most_common()
        return [
            (_NAMES[""] if kind == "end" else kind, *(cells[kind, place] for place in PLACES))
            for kind, _ in kinds
        ]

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
        for title, field in (("Type of token", "token_kind"), ("Place in the response", "place")):
            if counts := Counter(getattr(token, field) for token in self.found).most_common():
                summary += f" {title}: {', '.join(f'{name} ({n})' for name, n in counts)}."
        return {"summary": summary, "explained": explained, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    """The stored explanations of the answers that broke between two runs."""
    return Explanations(read_breaking_tokens(database, base_run_id, run_id), {})


def _findings(token: BreakingToken) -> list[str]:
    """What the new model answers with its own token, and then with the baseline's."""
    if token.is_noise:
        return ["No breaking token: ppcv repeated the test, and server noise changed the result."]
    before = token.text_before
    if len(before) > _CHARACTERS_SHOWN:
        # Begin at a word, so that no number loses its first digits.
        before = "..." + before[-_CHARACTERS_SHOWN:].split(" ", 1)[-1]
    own, base = (_NAMES.get(each, repr(each)) for each in (token.new_token, token.base_token))
    start = f"Prefill: {before!r}" if before else "No prefill: it goes wrong from the start."
    wrong, right = _ending(token.wrong_answer), _ending(token.right_answer)
    if not token.base_token:
        return [
            start,
            f"The baseline stops here, and {right} (right).",
            f"The new model keeps writing, and {wrong} (wrong).",
        ]
    if not before:
        own, base = _opening(token.wrong_response), _opening(token.right_response)
        return [
            start,
            f"Left alone, the new model writes {own}, and {wrong} (wrong).",
            f"Given the baseline's first token, it writes {base}, and {right} (right).",
        ]
    return [
        start,
        f"The new model writes {own} next, and {wrong} (wrong).",
        f"If it is made to write {base} there, as the baseline did, it {right} (right).",
    ]


def _opening(response: str) -> str:
    """The first words of a response, in quotes."""
    return repr(one_line(response, _CHARACTERS_SHOWN))


def _ending(answer: str | None) -> str:
    if answer is None:
        return "never reaches a final answer"
    return f"answers {answer_text(answer)}"
