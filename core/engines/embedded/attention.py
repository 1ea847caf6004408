"""Attention over a packed batch: rows of any length side by side, with no padding in the model.

transformers calls `attend` in place of its own attention. Each row keeps its keys and values in
one slot, so a finished row leaves and a new one joins at any step.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

_LENGTH_STEP = 64
_ROW_STEP = 8


class UnsupportedAttentionError(Exception):
    """The model's attention has a feature that the packed batch lacks."""


class Slots:
    """For each layer, one tensor of (key or value, slot, head, token, channel)."""

    def __init__(self) -> None:
        self.layers: list[torch.Tensor] = []
        self._rows = self._length = 0

    @property
    def bytes_per_token(self) -> int:
        return sum(layer[:, 0, :, 0].nbytes for layer in self.layers)

    def reserve(self, rows: int, length: int) -> None:
        """Fit this many rows and tokens, giving memory back when far fewer are needed."""
        fits = rows <= self._rows and length <= self._length
        if fits and self._rows * self._length <= 4 * (rows + _ROW_STEP) * (length + _LENGTH_STEP):
            return
        self._rows = (rows // _ROW_STEP + 1) * _ROW_STEP
        self._length = (length // _LENGTH_STEP + 2) * _LENGTH_STEP
        for index, old in enumerate(self.layers):
            kept = old[:, : self._rows, :, : self._length]
            self.layers[index] = self._allocate(old[0])
            self.layers[index][:, : kept.shape[1], :, : kept.shape[3]] = kept

    def layer(self, index: int, like: torch.Tensor) -> torch.Tensor:
        if index == len(self.layers):
            self.layers.append(self._allocate(like))
        return self.layers[index]

    def read(self, slot: int, length: int) -> list[torch.Tensor]:
        return [layer[:, slot, :, :length] for layer in self.layers]

    def write(self, slot: int, layers: list[torch.Tensor], length: int) -> None:
        for target, source in zip(self.layers, layers, strict=True):
            target[:, slot, :, :length] = source[:, :, :length]

    def _allocate(self, like: torch.Tensor) -> torch.Tensor:
        # Zeros, since a masked NaN would still spoil the softmax.
        return like.new_zeros(2, self._rows, like.shape[1], self._length, like.shape[3])


@dataclass(frozen=True)
class Span:
    """The tokens that one row feeds in this step."""

    slot: int
    start: int
    count: int
    offset: int


class PackedStep:
    """Where each packed token belongs. Built once a step and used by every layer."""

    def __init__(self, slots: Slots, spans: list[Span], device: torch.device) -> None:
        self._slots = slots
        self._device = device
        self._next_layer = 0
        self._masks: dict[tuple[int, int, int | None], torch.Tensor] = {}
        self.has_window = False
        self.positions = self._tensor([s.start + i for s in spans for i in range(s.count)])
        self._token_slots = self._tensor([s.slot for s in spans for _ in range(s.count)])
        self._reading = [span for span in spans if span.count > 1]
        decoding = [span for span in spans if span.count == 1]
        self._decoding_slots = self._tensor([span.slot for span in decoding])
        self._decoding_offsets = self._tensor([span.offset for span in decoding])
        self._last_positions = [0] * (max((span.slot for span in decoding), default=-1) + 1)
        for span in decoding:
            self._last_positions[span.slot] = span.start

    def attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float | None,
        window: int | None,
    ) -> torch.Tensor:
        self.has_window |= window is not None
        layer = self._slots.layer(self._next_layer, key)
        self._next_layer += 1
        layer[0][self._token_slots, :, self.positions] = key[0].transpose(0, 1)
        layer[1][self._token_slots, :, self.positions] = value[0].transpose(0, 1)
        queries = query[0].transpose(0, 1)
        output = queries.new_empty(queries.shape)
        if self._last_positions:
            decoded = self._decode(queries[self._decoding_offsets], layer, scale, window)
            output[self._decoding_offsets] = decoded
        for span in self._reading:
            end, packed = span.start + span.count, slice(span.offset, span.offset + span.count)
            keys, values = layer[:, span.slot : span.slot + 1, :, :end]
            mask = self._mask((span.slot, -1, window), list(range(span.start, end)), query)
            output[packed] = scaled_dot_product_attention(
                query[:, :, packed], keys, values, mask, scale=scale, enable_gqa=True
            )[0].transpose(0, 1)
        return output[None]

    def _decode(
        self, queries: torch.Tensor, layer: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        rows = len(self._last_positions)
        dense = queries.new_zeros(rows, *queries.shape[1:])
        dense[self._decoding_slots] = queries
        # Heads that share keys become one query block, so that those keys are read once.
        grouped = dense.view(rows, layer.shape[2], -1, dense.shape[-1])
        # A CPU is bound by reading keys, so small groups spare it the longest row's padding.
        group = 4 if self._device.type == "cpu" else rows
        outputs = []
        for first in range(0, rows, group):
            positions = self._last_positions[first : first + group]
            last = first + len(positions)
            keys, values = layer[:, first:last, :, : max(positions) + 1]
            mask = self._mask((first, last, window), positions, queries)[:, None, None]
            outputs.append(
                scaled_dot_product_attention(grouped[first:last], keys, values, mask, scale=scale)
            )
        return torch.cat(outputs).reshape(dense.shape)[self._decoding_slots]

    def _mask(
        self, key: tuple[int, int, int | None], positions: list[int], like: torch.Tensor
    ) -> torch.Tensor:
        if key not in self._masks:
            window = key[2]
            seen = torch.arange(max(positions) + 1, device=self._device)
            distance = self._tensor(positions)[:, None] - seen
            is_hidden = (distance < 0) | (distance >= (window or len(seen)))
            self._masks[key] = like.new_zeros(is_hidden.shape).masked_fill(is_hidden, -torch.inf)
        return self._masks[key]

    def _tensor(self, values: list[int]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._device)


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    packed_step: PackedStep | None = None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **features: Any,
) -> tuple[torch.Tensor, None]:
    extras = (attention_mask, features.get("softcap"), features.get("s_aux"))
    if packed_step is None or key.shape != value.shape or any(x is not None for x in extras):
        raise UnsupportedAttentionError
    return packed_step.attend(query, key, value, scaling, sliding_window), None
