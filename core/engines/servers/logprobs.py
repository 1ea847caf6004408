"""From the logprobs that servers give to probabilities. An unknown one stays unknown."""

import math
from collections.abc import Iterable

from ppcv.core.engines.protocol import Reply

Scored = tuple[int, float | None]


def probability(logprob: float | None) -> float | None:
    return None if logprob is None or math.isnan(logprob) else math.exp(min(logprob, 0.0))


def ids_and_probabilities(tokens: list[Scored]) -> tuple[list[int], list[float | None]]:
    """Ids and probabilities, from ids and logprobs."""
    return [int(token[0]) for token in tokens], [probability(token[1]) for token in tokens]


def likeliest(tokens: Iterable[Scored], count: int, *, chosen: int) -> list[Scored]:
    """The `count` likeliest tokens. A tie goes to `chosen`, the one that the server decoded."""

    def rank(token: Scored) -> tuple[float, bool, int]:
        known = probability(token[1])
        unknown = 1.0 if token[0] == chosen else 0.0
        return -(unknown if known is None else known), token[0] != chosen, token[0]

    ranked = sorted(tokens, key=rank)
    if not ranked:
        raise ValueError("no top tokens")
    return ranked[:count]


def score_reply(continuation: tuple[int, ...], positions: list[dict[int, float | None]]) -> Reply:
    """The reply to `score`, from each position's logprobs of the given and the top-1 token."""
    pairs = list(zip(continuation, positions, strict=True))
    top_ids, tops = ids_and_probabilities(
        [likeliest(seen.items(), 1, chosen=own)[0] for own, seen in pairs]
    )
    return Reply(
        *ids_and_probabilities([(own, seen[own]) for own, seen in pairs]),
        top_token_ids=top_ids,
        top_probabilities=tops,
    )
