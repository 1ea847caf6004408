"""Running a set of rows through the model, one step at a time."""

from itertools import islice
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from ppcv.core.engines.embedded.attention import PackedStep, Slots, Span
from ppcv.core.engines.embedded.logits import read_logits
from ppcv.core.engines.embedded.prefixes import MIN_SHARED_TOKENS, Prefix, PrefixCache
from ppcv.core.engines.embedded.rows import Row

# Input tokens read in one step: enough to keep matrix products efficient, if their logits fit.
_MIN_PREFILL, _MAX_PREFILL = 512, 2048
_BYTES_PER_LOGIT = 32
# On a CPU, reading the weights for a step takes as long as computing about this many tokens.
_STEP_COST_IN_TOKENS = 16
# Past these, more rows make no step more efficient.
_MOST_ROWS_ON_A_CPU, _MOST_ROWS = 128, 512
_SHORT_ROW = 256
# On a CPU, rows join a batch of this many only while all would fit in this many tokens.
_EFFICIENT_ROWS, _CPU_TOKENS = 16, 8192
_CPU_PREFIX_TOKENS = 16_384
# Until a request branches off another, only a shared start is reused, which any few prompts have.
_PREFIXES_WITHOUT_BRANCHES = 4
# cuDNN's kernel is planned anew for each shape, and every step has another.
without_cudnn = sdpa_kernel(
    [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
)


class PackedBatch:
    """Continuous batching with shared prefixes. A row's index in `rows` is its slot."""

    def __init__(self, model: Any, *, max_rows: int | None, memory_bytes: int) -> None:
        self.rows: list[Row] = []
        self.has_window = False
        self._model = model
        self._max_rows = max_rows
        self._slot_budget = memory_bytes // 2
        self._slots = Slots()
        self._prefixes = PrefixCache(memory_bytes // 2)
        self._has_branches = False
        fitting = memory_bytes // (_BYTES_PER_LOGIT * model.config.get_text_config().vocab_size)
        is_cuda = model.device.type == "cuda"
        self._prefill_per_step = max(_MIN_PREFILL, min(fitting, _MAX_PREFILL) if is_cuda else 0)

    @property
    def capacity(self) -> int:
        """As many short rows as fit in memory. `has_room` admits fewer of them if they are long."""
        fitting = self._slot_budget // (_SHORT_ROW * self._slots.bytes_per_token or 1)
        most = _MOST_ROWS_ON_A_CPU if self._model.device.type == "cpu" else _MOST_ROWS
        return self._max_rows or max(1, min(fitting, most))

    @property
    def cheap_rows(self) -> int:
        """The number of rows up to which one more hardly slows a step."""
        return _STEP_COST_IN_TOKENS if self._model.device.type == "cpu" else _MOST_ROWS_ON_A_CPU

    def has_room(self, newcomer: Row) -> bool:
        """Whether the row fits, even if every row grows to its longest."""
        unread = sum(max(0, row.input_length - row.fed) for row in self.rows)
        longest = max(row.longest for row in (*self.rows, newcomer))
        tokens = (len(self.rows) + 1) * longest
        is_efficient = self._model.device.type == "cpu" and len(self.rows) >= _EFFICIENT_ROWS
        return not self.rows or (
            len(self.rows) < self.capacity
            and unread < self._prefill_per_step
            and tokens * self._slots.bytes_per_token <= self._slot_budget
            and not (is_efficient and tokens > _CPU_TOKENS)
        )

    def admit(self, row: Row) -> bool:
        """Add the row, unless it should wait to reuse a prefix that another row is reading."""
        self._has_branches |= row.is_branch
        reusable = row.token_ids[: row.first_logit]
        prefix, known = self._prefixes.find(reusable)
        enough = known + MIN_SHARED_TOKENS + 1
        being_read = (other.token_ids for other in self.rows if other.fed < other.input_length)
        if len(reusable) >= enough and any(ids[:enough] == reusable[:enough] for ids in being_read):
            return False
        self.rows.append(row)
        self._reserve()
        if prefix is not None:
            self._slots.write(len(self.rows) - 1, prefix.layers, known)
            row.fed = known
        return True

    @without_cudnn
    def step(self) -> None:
        """Run one forward pass, and give each row the logits that it asked for."""
        self._reserve()
        spans = self._plan_spans()
        token_ids: list[int] = []
        wanted: list[range] = []
        for span in spans:
            row = self.rows[span.slot]
            token_ids += row.token_ids[span.start : span.start + span.count]
            skipped = max(0, row.first_logit - span.start)
            wanted.append(range(span.offset + skipped, span.offset + span.count))
        device = self._model.device
        packed_step = PackedStep(self._slots, spans, device)
        indices = [index for indices in wanted for index in indices]
        logits = self._model(
            input_ids=torch.tensor([token_ids], device=device),
            position_ids=packed_step.positions[None],
            logits_to_keep=torch.tensor(indices, dtype=torch.long, device=device),
            use_cache=False,
            packed_step=packed_step,
        ).logits[0]
        self.has_window |= packed_step.has_window
        logit_requests = [
            row.logit_requests(len(own)) for row, own in zip(self.rows, wanted, strict=True)
        ]
        readings = iter(read_logits(logits, [request for own in logit_requests for request in own]))
        for span, row, own in zip(spans, self.rows, logit_requests, strict=True):
            row.fed += span.count
            if own:
                row.consume(list(islice(readings, len(own))))
            will_branch = row.reply and row.cache_response and self._has_branches
            if row.fed == row.input_length or will_branch:
                self._cache_prefix(span.slot)

    def remove(self, row: Row) -> None:
        slot, last = self.rows.index(row), self.rows.pop()
        if last is not row:
            self.rows[slot] = last
            self._slots.write(slot, self._slots.read(len(self.rows), last.fed), last.fed)

    def _reserve(self) -> None:
        """Size the KV cache for the rows that are now in the batch."""
        length = max(len(row.token_ids) for row in self.rows)
        longest = max(row.longest for row in self.rows)
        self._slots.reserve(len(self.rows), length, longest=longest)

    def _plan_spans(self) -> list[Span]:
        """Choose the tokens that each row feeds in this step: one, or part of its prompt."""
        spans, offset, allowance = [], 0, self._prefill_per_step
        for slot, row in enumerate(self.rows):
            count = min(len(row.token_ids) - row.fed, max(1, allowance))
            spans.append(Span(slot, row.fed, count, offset))
            offset += count
            allowance -= count - 1
        return spans

    def _cache_prefix(self, slot: int) -> None:
        """Copy the slot's keys and values to the prefix cache, if that gains enough tokens."""
        token_ids = self.rows[slot].token_ids[: self.rows[slot].fed]
        if len(token_ids) > self._prefixes.find(token_ids)[1] + MIN_SHARED_TOKENS:
            layers = [layer.clone() for layer in self._slots.read(slot, len(token_ids))]
            self._prefixes.add(Prefix(token_ids, layers))
        if not self._has_branches:
            self._prefixes.keep_newest(_PREFIXES_WITHOUT_BRANCHES)
        elif self._model.device.type == "cpu":
            self._prefixes.keep_bytes(_CPU_PREFIX_TOKENS * self._slots.bytes_per_token)


class SingleBatch:
    """One row at a time through the model's own cache, for models that cannot be packed."""

    # Calls that may wait their turn.
    capacity = 16
    cheap_rows = 0

    def __init__(self, model: Any) -> None:
        self.rows: list[Row] = []
        self._model = model
        self._cache: Any = None

    def has_room(self, newcomer: Row) -> bool:
        return not self.rows

    def admit(self, row: Row) -> bool:
        self.rows.append(row)
        return True

    @without_cudnn
    def step(self) -> None:
        [row] = self.rows
        start = 0 if self._cache is None else row.fed
        cache = {} if self._cache is None else {"cache": self._cache}
        token_ids = torch.tensor([row.token_ids[start:]], device=self._model.device)
        output = self._model(input_ids=token_ids, use_cache=True, **cache)
        self._cache = output.get("cache")
        wanted = len(row.token_ids) - max(row.fed, row.first_logit)
        row.fed = len(row.token_ids)
        row.consume(read_logits(output.logits[0, -wanted:], row.logit_requests(wanted)))

    def remove(self, row: Row) -> None:
        self.rows, self._cache = [], None


Batch = PackedBatch | SingleBatch
