"""Reading a step's logits on the device, so that only a few numbers a token reach the host."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Wish:
    """What a row wants to know at one position: so many top tokens, and one token's chance."""

    top: int = 1
    token_id: int = 0


@dataclass(frozen=True)
class Reading:
    # Likeliest first.
    token_ids: list[int]
    logits: list[float]
    probabilities: list[float]
    wished_probability: float


def read_logits(logits: torch.Tensor, wishes: Sequence[Wish]) -> list[Reading]:
    """One reading for each line of `logits`."""
    logits = logits.float()
    totals = logits.logsumexp(-1, keepdim=True)
    wished = torch.tensor([w.token_id for w in wishes], dtype=torch.long, device=logits.device)
    chances = (logits.gather(1, wished[:, None]) - totals).exp()[:, 0].tolist()
    readings = {}
    for count in {wish.top for wish in wishes}:
        lines = [line for line, wish in enumerate(wishes) if wish.top == count]
        own = logits if len(lines) == len(wishes) else logits[lines]
        # Unlike topk, max gives a tie to the lower id.
        values, ids = own.max(-1, keepdim=True) if count == 1 else own.topk(min(count, own.size(1)))
        columns = (ids.tolist(), values.tolist(), (values - totals[lines]).exp().tolist())
        for line, token_ids, top, probabilities in zip(lines, *columns, strict=True):
            readings[line] = Reading(token_ids, top, probabilities, chances[line])
    return [readings[line] for line in range(len(wishes))]
