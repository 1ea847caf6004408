"""Guessing a row's next tokens from what followed the same words earlier in its question.

A question's rollouts repeat one another, and a few more tokens in a step cost a CPU little. The
model checks each guess, so a guess changes only how many tokens a step yields.
"""

from collections.abc import Sequence

# How often a guess was right after a match of so many tokens, in SmolLM2-360M's rollouts.
_CHANCES = {16: 0.93, 8: 0.83, 4: 0.67, 2: 0.55, 1: 0.4}
_LONGEST_MATCH = max(_CHANCES)


class Phrases:
    """The token that last followed each run of tokens."""

    def __init__(self) -> None:
        # By hash, to save memory: a collision costs one wrong guess.
        self._followers: dict[int, int] = {}

    def learn(self, token_ids: Sequence[int], start: int) -> None:
        for end in range(start, len(token_ids)):
            for length in _CHANCES:
                if length <= end:
                    self._followers[hash(tuple(token_ids[end - length : end]))] = token_ids[end]

    def guess(self, token_ids: Sequence[int], *, most: int, least_chance: float) -> list[int]:
        """Tokens that follow, for as long as all are right with at least this chance."""
        recent, draft, chance = tuple(token_ids[-_LONGEST_MATCH:]), list[int](), 1.0
        while len(draft) < most and (found := self._follower(recent)):
            chance *= found[1]
            if chance < least_chance:
                break
            draft.append(found[0])
            recent = (*recent, found[0])
        return draft

    def _follower(self, recent: tuple[int, ...]) -> tuple[int, float] | None:
        for length, chance in _CHANCES.items():
            if (token_id := self._followers.get(hash(recent[-length:]))) is not None:
                return token_id, chance
        return None
