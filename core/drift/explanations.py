"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.text import answer_text, one_line
from ppcv.core.store import Database
from ppcv.core.store.explanations import read_breaking_tokens

_CHARACTERS_BEFORE = 40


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
        """How many answers were explained, and what their tokens have in common."""
        found = [token for token in self.tokens if not token.is_noise]
        tried = len(self.tokens) + len(self.unexplained)
        parts = [
            "To find where each answer broke, ppcv asked the new model again, with part of the "
            "baseline's response prefilled. The breaking token is the baseline's token that the "
            "new model fails to write.",
            f"{len(found)} of {tried} broken answers examined have such a token.",
        ]
        if found:
            kinds = Counter(token.token_kind for token in found).most_common()
            places = Counter(token.place for token in found).most_common()
            parts += [
                f"Type of token: {', '.join(f'{kind} ({n})' for kind, n in kinds)}.",
                f"Place in the response: {', '.join(f'{place} ({n})' for place, n in places)}.",
                "An answer may have other breaking tokens too.",
            ]
        if noisy := len(self.tokens) - len(found):
            parts.insert(2, f"For {noisy} more, the result did not repeat on a second try.")
        return " ".join(parts)

    def lines(self, limit: int | None = None) -> list[str]:
        """The summary, then a line for each of the first `limit` questions."""
        said = [(token.question_id, describe(token)) for token in self.tokens]
        said += [(name, f"Not explained. {why}") for name, why in self.unexplained.items()]
        lines = [f"{one_line(name)}: {text}" for name, text in said[:limit]]
        return [self.summary, *lines] if self else []

    def to_dict(self) -> dict[str, Any]:
        """What `ppcv explain --json` prints."""
        explained = [asdict(token) | {"sentence": describe(token)} for token in self.tokens]
        return {"summary": self.summary, "explained": explained, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    """The stored explanations of the answers that broke between two runs."""
    return Explanations(read_breaking_tokens(database, base_run_id, run_id), {})


def describe(token: BreakingToken) -> str:
    """The experiment that found this token, in two sentences."""
    if token.is_noise:
        return "Noise: the answer varies from one try to the next."
    before = token.text_before
    shown = before if len(before) <= _CHARACTERS_BEFORE else "..." + before[-_CHARACTERS_BEFORE:]
    start = f"Prefilled with {shown!r}" if before else "With no prefill"
    helped = f"Prefilled with {shown + token.base_token!r}" if token.base_token else "Ending there"
    return (
        f"{start}, the new model {_ending(token.wrong_answer)}. "
        f"{helped}, it {_ending(token.right_answer)}, which is right."
    )


def _ending(answer: str | None) -> str:
    """What a rollout answers, as the verb and object of a sentence."""
    return "gives no final answer" if answer is None else f"answers {answer_text(answer)}"
