"""The places at which a stored response can be cut and given to a model, whatever its tokenizer."""

from bisect import bisect_left
from itertools import accumulate

from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.trace import Attempt


class Cuts:
    """The places at which both tokenizers split the base's response, numbered from 0.

    Cut 0 gives none of the response, and cut `whole` all of it, with its end.
    """

    def __init__(self, base: Attempt, tokenizer: Tokenizer, *, takes_text: bool = False) -> None:
        self._text, self._ids = base.text, tuple(base.token_ids)
        if tokenizer.pieces(base.token_ids) != base.tokens:
            self._ids = tokenizer.encode_after(base.text)
        ours = _starts(base.tokens)
        theirs = _starts([*tokenizer.pieces(self._ids), ""])
        if takes_text:
            theirs = {at: end for at, end in theirs.items() if tokenizer.can_cut(self._ids, end)}
        self._offsets = sorted(ours.keys() & theirs.keys())
        self.whole = len(self._offsets)
        # At each cut, how many of the base's tokens are given, and how many of the model's.
        self.positions = [*map(ours.__getitem__, self._offsets), len(base.tokens)]
        self._lengths = [*map(theirs.__getitem__, self._offsets), len(self._ids)]

    def prefix(self, cut: int) -> tuple[int, ...]:
        """The response up to this cut, in the new model's tokens."""
        return self._ids[: self._lengths[cut]]

    def last_shared(self, text: str) -> int:
        """The last cut up to which `text` equals the base's response."""
        return bisect_left(self._offsets, True, key=lambda end: text[:end] != self._text[:end]) - 1


def pieces_of(attempt: Attempt) -> list[str]:
    """Each token's text, with the end-of-sequence token as blank."""
    return [*attempt.tokens[:-1], ""] if attempt.finish_reason == "eos" else attempt.tokens


def _starts(pieces: list[str]) -> dict[int, int]:
    """For each offset in the text at which tokens start, the index of the first of them."""
    offsets = accumulate(map(len, pieces[:-1]), initial=0)
    return {offset: index for index, offset in reversed([*enumerate(offsets)])}
