"""Matching two tokenisations of one text."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from ppcv.core.engines.tokenizer import Tokenizer

# Start and end in characters, the token, and its rank among the bytes of a split character.
_Span = tuple[int, int, int, int]


def align(tokenizer: Tokenizer, meant: Sequence[int], found: Sequence[int]) -> list[int | None]:
    """For each token in `meant`, its index in `found`; None if the text was split otherwise."""
    meant_text, meant_spans = _spans(tokenizer, meant)
    found_text, found_spans = _spans(tokenizer, found)
    places = {span: index for index, span in enumerate(found_spans)}
    # A tokenizer may alter the text, as by a space after a control token. Offsets then hold
    # only from the start to the first change, and from the last change to the end.
    head = _common_prefix_length(meant_text, found_text)
    tail = len(meant_text) - _common_prefix_length(meant_text[::-1], found_text[::-1])
    shift = len(found_text) - len(meant_text)

    def place(start: int, end: int, token_id: int, rank: int) -> int | None:
        if end <= head:
            return places.get((start, end, token_id, rank))
        if start >= tail:
            return places.get((start + shift, end + shift, token_id, rank))
        return None

    return [place(*span) for span in meant_spans]


def _spans(tokenizer: Tokenizer, token_ids: Sequence[int]) -> tuple[str, list[_Span]]:
    """The tokens' text, and each token's start, end, id and rank among those of that start."""
    pieces = tokenizer.pieces(token_ids)
    spans: list[_Span] = []
    starts: Counter[int] = Counter()
    offset = 0
    for token_id, piece in zip(token_ids, pieces, strict=True):
        spans.append((offset, offset + len(piece), token_id, starts[offset]))
        starts[offset] += 1
        offset += len(piece)
    return "".join(pieces), spans


def _common_prefix_length(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))
