"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.text import one_line
from ppcv.core.store import Database
from ppcv.core.store.explanations import read_breaking_tokens

PLACES = ("early", "middle", "late")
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
        """How the tokens were found, and how often that failed."""
        tried = len(self.tokens) + len(self.unexplained)
        missed = f" A breaking token was found for {len(self.found)} of the {tried} answers tried."
        return (
            "These come from a separate experiment, in which the new model had to finish the "
            "baseline's correct response."
        ) + missed * (len(self.found) < tried)

    @property
    def found(self) -> list[BreakingToken]:
        """The tokens that were not noise."""
        return [token for token in self.tokens if not token.is_noise]

    def counts(self) -> list[tuple[str | int, ...]]:
        """A row for each type of token, with its count at each of PLACES in the response."""
        cells = Counter((token.token_kind, token.place) for token in self.found)
        kinds = Counter(token.token_kind for token in self.found).most_common()
        return [(kind, *(cells[kind, place] for place in PLACES)) for kind, _ in kinds]

    def lines(self) -> list[str]:
        """The summary, then a line for each question."""
        said = [(token.question_id, describe(token)) for token in self.tokens]
        said += [(name, f"Not explained. {why}") for name, why in self.unexplained.items()]
        return [self.summary, *(f"{one_line(name)}: {text}" for name, text in said)] if self else []

    def to_dict(self) -> dict[str, Any]:
        """What `ppcv explain --json` prints."""
        explained = [asdict(token) | {"sentence": describe(token)} for token in self.tokens]
        summary = self.summary
        for title, field in (("Type of token", "token_kind"), ("Place in the response", "place")):
            if counts := Counter(getattr(token, field) for token in self.found).most_common():
                summary += f" {title}: {', '.join(f'{name} ({n})' for name, n in counts)}."
        return {"summary": summary, "explained": explained, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    """The stored explanations of the answers that broke between two runs."""
    return Explanations(read_breaking_tokens(database, base_run_id, run_id), {})


def describe(token: BreakingToken) -> str:
    """What the new model writes at this token, and what would have saved its answer."""
    if token.is_noise:
        return "Noise: the answer varies from one try to the next."
    before = token.text_before
    shown = before if len(before) <= _CHARACTERS_BEFORE else "..." + before[-_CHARACTERS_BEFORE:]
    place = f"After {shown!r}" if before else "As its first token"
    new = f"writes {token.new_token!r}" if token.new_token else "stops"
    base = f"write {token.base_token!r}" if token.base_token else "stop"
    return f"{place}, the new model {new} and fails. Forced to {base} instead, it succeeds."
