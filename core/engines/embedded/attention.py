"""Attention over a packed batch: rows of any length side by side, with no padding in the model.

transformers calls `attend` in place of its own attention. Each row keeps its keys and values in
one slot, so a finished row leaves and a new one joins at any step.
"""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

_LENGTH_STEP = 64
_ROW_STEP = 8
# On a CPU, rows with up to so many new tokens share an attention call, and so many rows at a time,
# which spares them the padding of the batch's longest.
_SHARED_TOKENS = 8
_SHARED_ROWS = 16
# On a GPU a call costs more than padding, so prompts share one too, while its mask stays small.
_SHARED_LENGTH = 512


class UnsupportedAttentionError(Exception):
    """The model's attention has a feature that the packed batch lacks."""


class Slots:
    """The KV cache: for each layer, a tensor of (key or value, slot, head, token, channel)."""

    def __init__(self) -> None:
        self.layers: list[torch.Tensor] = []
        self.bytes_per_token = self._rows = self._length = 0

    def reserve(self, rows: int, length: int, *, longest: int) -> None:
        """Fit this many rows and tokens, giving memory back when far fewer are needed.

        It leaves room to grow, though not past `longest`, which no row will exceed.
        """
        fits = rows <= self._rows and length <= self._length
        if fits and self._rows * self._length <= 4 * (rows + _ROW_STEP) * (length + _LENGTH_STEP):
            return
        self._rows = (rows // _ROW_STEP + 1) * _ROW_STEP
        self._length = min((length // _LENGTH_STEP + 2) * _LENGTH_STEP, longest)
        for index, old in enumerate(self.layers):
            kept = old[:, : self._rows, :, : self._length]
            self.layers[index] = self._allocate(old[0])
            self.layers[index][:, : kept.shape[1], :, : kept.shape[3]] = kept

    def layer(self, index: int, like: torch.Tensor) -> torch.Tensor:
        """The cache of this layer, allocated on first use with the shape and type of `like`."""
        if index == len(self.layers):
            self.layers.append(self._allocate(like))
            self.bytes_per_token += self.layers[index][:, 0, :, 0].nbytes
        return self.layers[index]

    def read(self, slot: int, length: int) -> list[torch.Tensor]:
        """Each layer's keys and values for the first `length` tokens of a slot, as views."""
        return [layer[:, slot, :, :length] for layer in self.layers]

    def write(self, slot: int, layers: list[torch.Tensor], length: int) -> None:
        """Copy each layer's keys and values for the first `length` tokens into a slot."""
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


class _Block:
    """One attention call over neighbouring slots, each padded to the most new tokens among them."""

    def __init__(self, spans: list[Span], device: torch.device) -> None:
        self._slots = slice(spans[0].slot, spans[-1].slot + 1)
        self._length = max(span.start + span.count for span in spans)
        self._masks: dict[int | None, torch.Tensor] = {}
        width = max(span.count for span in spans)
        tokens = [
            ((span.slot - spans[0].slot) * width + index, span.offset + index, span.start + index)
            for span in spans
            for index in range(span.count)
        ]
        self._places, self.packed, positions = torch.tensor(tokens, device=device).T
        # Padding asks the batch's first token's query at position 0, and is never read.
        padded = positions.new_zeros(2, self._slots.stop - self._slots.start, width)
        padded.view(2, -1)[:, self._places] = torch.stack([self.packed, positions])
        self._sources, self._positions = padded

    def attend(
        self, queries: torch.Tensor, layer: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        keys, values = layer[:, self._slots, :, : self._length]
        (rows, width), (_, heads, channels) = self._sources.shape, queries.shape
        sharing = heads // keys.shape[1]
        # Heads that share keys become one run of queries, so that those keys are read once.
        own = queries[self._sources].transpose(1, 2).reshape(rows, -1, sharing * width, channels)
        if window not in self._masks:
            seen = torch.arange(self._length, device=queries.device)
            distance = self._positions.repeat(1, sharing)[:, None, :, None] - seen
            is_hidden = (distance < 0) | (distance >= (window or self._length))
            mask = queries.new_zeros(is_hidden.shape).masked_fill(is_hidden, -torch.inf)
            self._masks[window] = mask
        output = scaled_dot_product_attention(own, keys, values, self._masks[window], scale=scale)
        by_token = output.reshape(rows, heads, width, channels).transpose(1, 2)
        return by_token.reshape(-1, heads, channels)[self._places]


def _by_slot(spans: list[Span], size: int) -> list[list[Span]]:
    """Group the spans into blocks of at most `size` neighbouring slots."""
    return [list(group) for _, group in groupby(spans, key=lambda span: span.slot // size)]


class PackedStep:
    """Where each packed token belongs. Built once a step and used by every layer."""

    def __init__(self, slots: Slots, spans: list[Span], device: torch.device) -> None:
        self._slots = slots
        self._device = device
        self._next_layer = 0
        self.has_window = False
        self.positions = self._tensor([s.start + i for s in spans for i in range(s.count)])
        self._token_slots = self._tensor([s.slot for s in spans for _ in range(s.count)])
        is_cpu = device.type == "cpu"
        most, size = (_SHARED_TOKENS, _SHARED_ROWS) if is_cpu else (1, len(spans))
        reading = [span for span in spans if span.count > most]
        are_short = all(span.start + span.count <= _SHARED_LENGTH for span in reading)
        groups = _by_slot([span for span in spans if span.count <= most], size)
        groups += _by_slot(reading, _SHARED_ROWS if are_short and not is_cpu else 1)
        self._blocks = [_Block(group, device) for group in groups]

    def attend(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        scale: float | None,
        window: int | None,
    ) -> torch.Tensor:
        """Store the next layer's new keys and values, and return its attention output."""
        self.has_window |= window is not None
        layer = self._slots.layer(self._next_layer, key)
        self._next_layer += 1
        layer[0][self._token_slots, :, self.positions] = key[0].transpose(0, 1)
        layer[1][self._token_slots, :, self.positions] = value[0].transpose(0, 1)
        queries = query[0].transpose(0, 1)
        output = queries.new_empty(queries.shape)
        for block in self._blocks:
            output[block.packed] = block.attend(queries, layer, scale, window)
        return output[None]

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
