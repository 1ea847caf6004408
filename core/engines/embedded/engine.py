"""The embedded engine: requests from every question meet in one batch, run by one thread."""

import asyncio
import queue
import time
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.metadata import version
from itertools import islice

import torch

from ppcv.core.engines.embedded.loading import choose_batch, find_revision, load_model
from ppcv.core.engines.embedded.rows import GenerateRow, Row, ScoreRow, TopTokensRow
from ppcv.core.engines.protocol import ModelInfo, Prompt, Reply, Sampling, Served
from ppcv.core.engines.timing import current_timing
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, PpcvError, QuestionError


class EmbeddedEngine:
    def __init__(
        self,
        name: str,
        *,
        tokenizer: Tokenizer | str | None = None,
        device: str | None = None,
        max_rows: int | None = None,
    ) -> None:
        model = load_model(name, device)
        self.tokenizer = (
            tokenizer if isinstance(tokenizer, Tokenizer) else Tokenizer(tokenizer or name)
        )
        self.info = ModelInfo(
            "embedded",
            name,
            find_revision(name),
            is_exact=model.dtype == torch.float32,
            served=Served(
                dtype=str(model.dtype).removeprefix("torch."),
                server_version=f"transformers {version('transformers')}",
            ),
            context=getattr(model.config.get_text_config(), "max_position_embeddings", None),
        )
        stated = model.generation_config.eos_token_id
        eos_ids = {*(stated if isinstance(stated, list) else [stated])} - {None}
        self._eos_ids = eos_ids | self.tokenizer.end_token_ids
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ppcv-model")
        # The trials run there too. Each thread that computes gets its own OpenMP workers, and with
        # more of those than cores they sleep between operations, which slows a step by a quarter.
        self.batch = self._thread.submit(choose_batch, model, max_rows=max_rows).result()
        self.capacity = max_rows or self.batch.capacity
        self.spare_rows = min(self.capacity, self.batch.cheap_rows)
        self._arrivals: queue.SimpleQueue[Row] = queue.SimpleQueue()
        self._waiting: list[Row] = []
        self._is_closed = False

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...],
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
    ) -> Reply:
        _require_no_tools(prompt)

        def meets_stop(generated: list[int]) -> bool:
            text = self.tokenizer.continuation_text([*prefix, *generated]) if prompt.stop else ""
            return prompt.before_stop(text) != text

        token_ids = [*prompt.token_ids, *prefix]
        row = GenerateRow(token_ids, max_tokens, sampling, self._eos_ids, meets_stop)
        row.is_branch = bool(sampling or prefix)
        row.cache_response = not row.is_branch
        return await self._run(row)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        _require_no_tools(prompt)
        row = ScoreRow(prompt.token_ids, continuation)
        row.is_branch = True
        return await self._run(row)

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        return await self._run(TopTokensRow([*prompt.token_ids, *prefix], count))

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.to_thread(self._thread.shutdown)

    async def _run(self, row: Row) -> Reply:
        """Queue the row for the batch, and wait for its reply."""
        if self.info.context and row.longest > self.info.context:
            raise QuestionError(
                f"The prompt and response need {row.longest} tokens, and the model's context "
                f"holds {self.info.context}. Shorten the question or lower --max-tokens."
            )
        self._arrivals.put(row)
        self._thread.submit(self._run_batch).add_done_callback(self._fail_rows_if_crashed)
        reply = await asyncio.wrap_future(row.future)
        current_timing().latency += time.monotonic() - row.admitted_at
        return reply

    @torch.inference_mode()
    def _run_batch(self) -> None:
        """Step until no row is left."""
        while not self._is_closed:
            self._admit()
            if not self.batch.rows:
                return
            self.batch.step()
            for row in [row for row in self.batch.rows if row.reply or row.future.cancelled()]:
                self.batch.remove(row)
                if row.reply and row.future.set_running_or_notify_cancel():
                    row.future.set_result(row.reply)

    def _admit(self) -> None:
        """Move waiting rows into the batch while it has room."""
        while not self._arrivals.empty():
            self._waiting.append(self._arrivals.get())
        self._waiting = [row for row in self._waiting if not row.future.cancelled()]
        for row in list(islice(self._waiting, self.capacity)):
            if not self.batch.has_room(row):
                return
            if self.batch.admit(row):
                row.admitted_at = time.monotonic()
                self._waiting.remove(row)

    def _fail_rows_if_crashed(self, drain: Future[None]) -> None:
        """If the batch's thread raised, fail every running and waiting request."""
        cause = drain.exception()
        if cause is None:
            return
        error = PpcvError(
            f"The embedded model failed: {cause!r}. If it ran out of memory, lower "
            "--concurrency; the same command resumes the run."
        )
        error.__cause__ = cause
        rows, self._waiting = [*self.batch.rows, *self._waiting], []
        self.batch.rows.clear()
        for row in rows:
            if row.future.set_running_or_notify_cancel():
                row.future.set_exception(error)


def _require_no_tools(prompt: Prompt) -> None:
    if prompt.has_tools:
        raise InputError(
            "Questions with tools test a server's parser of tool calls, and the embedded engine "
            "has none. Give --server, such as llama-server with --jinja, vLLM, SGLang or TGI."
        )
