"""Reading a step's logits on the device, so that only a few numbers a token reach the host."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class LogitRequest:
    """What a row needs at one position: the `top` likeliest tokens, and one token's probability."""

    top: int = 1
    token_id: int = 0


@dataclass(frozen=True)
class Reading:
    """The answer to a LogitRequest."""

    # Likeliest first.
    token_ids: list[int]
    logits: list[float]
    probabilities: list[float]
    requested_probability: float


def read_logits(logits: torch.Tensor, requests: Sequence[LogitRequest]) -> list[Reading]:
    """One reading for each line of `logits`."""
    logits = logits.float()
    totals = logits.logsumexp(-1, keepdim=True)
    requested_ids = torch.tensor(
        [each.token_id for each in requests], dtype=torch.long, device=logits.device
    )
    requested = (logits.gather(1, requested_ids[:, None]) - totals).exp()[:, 0].tolist()
    readings = {}
    for count in {request.top for request in requests}:
        lines = [line for line, request in enumerate(requests) if request.top == count]
        own = logits if len(lines) == len(requests) else logits[lines]
        # Unlike topk, max gives a tie to the lower id.
        values, ids = own.max(-1, keepdim=True) if count == 1 else own.topk(min(count, own.size(1)))
        columns = (ids.tolist(), values.tolist(), (values - totals[lines]).exp().tolist())
        for line, token_ids, top, probabilities in zip(lines, *columns, strict=True):
            readings[line] = Reading(token_ids, top, probabilities, requested[line])
    return [readings[line] for line in range(len(requests))]
