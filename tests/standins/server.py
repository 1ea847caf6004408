"""A stand-in server in a thread of its own, with faults on demand."""

import asyncio
import json
import random
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from tests.standins import endpoint, llama, sglang, tgi, vllm
from tests.standins.backend import Backend, decode
from tests.standins.smol import SMOL, SMOL_SHA

_DIALECTS = {"tgi": tgi, "vllm": vllm, "sglang": sglang, "llama.cpp": llama, "chat": endpoint}
_RANDOM_FAULTS = (429, 424, 500, "reset")


class Served(NamedTuple):
    """A request that reached the model."""

    body: dict
    prompt_tokens: int
    generated_tokens: int


@dataclass(eq=False)
class StandIn:
    """A context manager. Options may be changed while it serves, `kind` and `slots` aside."""

    backend: Backend
    kind: str = "tgi"
    _: KW_ONLY
    model_id: str = SMOL
    model_sha: str | None = SMOL_SHA
    api_key: str | None = None
    # On a chat route, whether it gives logprobs at all.
    prefill_logprobs: bool = True
    # Whether <tool_call> blocks become tool calls. Without it, they stay text; vLLM refuses tools.
    tool_parser: bool = True
    template_has_tools: bool = True
    # Of a chat request's body.
    refused_options: tuple[str, ...] = ()
    # From a chat request's body and its reply to another reply, or to a status and a reply.
    rewrite: Callable[[dict, dict], dict | tuple[int, dict] | None] | None = None
    # As Ollama does: early turns are dropped, and then the start, until so many tokens are left.
    cuts_prompts_to: int | None = None
    # As llama-server's slots do: requests whose prompts exceed this together fail together.
    shared_context: int | None = None
    owned_by: str | None = None
    fingerprint: str | None = None
    bits: int = 16
    # Added to each logprob, as when a server gives logits.
    offset: float = 0
    # What a full server answers, and the header on each failure.
    full_status: int = 429
    retry_after: str | None = None
    # As TGI does for models without flash attention, when prompts share a batch.
    shifts_batched_prefill: bool = False
    max_top_tokens: int = 20
    max_input_tokens: int = 8191
    max_total_tokens: int = 8192
    # Further models behind the same address, as a router lists them: these come first.
    other_models: dict[str, Backend] = field(default_factory=dict)
    adapters: dict[str, Backend] = field(default_factory=dict)
    # The share of all calls, on any route, that meet a 429, 424, 500 or a reset.
    fail_rate: float = 0
    # From a POST's body to a status, "reset", "hang", "garble" or None.
    fault: Callable[[dict], int | str | None] | None = None
    # Each logprob reported moves by up to this much, either way. The tokens chosen do not change.
    noise: float = 0
    seed: int = 0
    # Requests beyond `slots` wait. Those beyond `max_concurrent` get 429; TGI's default is 128.
    slots: int = 128
    max_concurrent: int | None = None
    token_seconds: float = 0
    host: str = "127.0.0.1"
    port: int = 0
    # Takes each served body as a JSON line, in place of `requests`.
    log: Path | None = None

    def __post_init__(self):
        self.requests: list[Served] = []
        self.authorizations: set[str | None] = set()
        self.header_values: set[str] = set()
        self.failures = self.in_flight = self.peak_in_flight = self.context_used = 0
        self._dialect = _DIALECTS[self.kind]
        self._faults = random.Random(self.seed)
        self._noise = random.Random(self.seed)
        self._thread = None

    @property
    def url(self):
        return f"http://{self.host}:{self.port}"

    @property
    def concurrency_limit(self):
        default = max(128, self.slots) if self.kind == "tgi" else None
        return self.max_concurrent or default

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        """Serve, on the same port as before if there was one."""
        self._loop = asyncio.new_event_loop()
        self._worker = ThreadPoolExecutor(1)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def stop(self):
        """Die as a crashed server does, resetting every connection."""
        if self._thread:
            asyncio.run_coroutine_threadsafe(self._crash(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._worker.shutdown(cancel_futures=True)
            self._loop.close()
            self._thread = None

    async def run(self, body, token_ids, *, adapter=None, **options):
        """Decode in a slot, at the set pace. For the dialects."""
        backend = (self.other_models | self.adapters).get(adapter, self.backend)
        work = partial(decode, backend, token_ids, **options)
        async with self._slots:
            began = self._loop.time()
            if getattr(backend, "is_slow", False):
                decoded = await self._loop.run_in_executor(self._worker, work)
            else:
                decoded = work()
            if self.token_seconds:
                ready = began + self.token_seconds * len(decoded.steps)
                await asyncio.sleep(ready - self._loop.time())
        if self.log:
            with self.log.open("a") as log:
                log.write(json.dumps(body) + "\n")
        else:
            self.requests.append(Served(body, len(token_ids), len(decoded.steps)))
        return decoded

    def blur(self, logprob):
        if not self.noise:
            return logprob + self.offset
        return min(logprob + self._noise.uniform(-self.noise, self.noise), 0.0)

    def top(self, step, count):
        pairs = [(each, self.blur(logprob)) for each, logprob in step.distribution.top(count)]
        return sorted(pairs, key=lambda pair: -pair[1])

    async def _listen(self):
        self._slots = asyncio.Semaphore(self.slots)
        app = web.Application(client_max_size=2_000_000)
        routes = {("POST", "/v1/chat/completions"): endpoint.chat_completions}
        for (method, route), handler in (routes | self._dialect.ROUTES).items():
            app.router.add_route(method, route, partial(self._handle, handler))
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        self._site = web.TCPSite(self._runner, self.host, self.port, backlog=1024)
        await self._site.start()
        self.port = self._runner.addresses[0][1]

    async def _crash(self):
        await self._site.stop()
        # Connections accepted a moment ago take two turns of the loop to be listed.
        await asyncio.sleep(0.005)
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()
        await self._runner.cleanup()

    async def _handle(self, handler, request):
        authorization = request.headers.get("Authorization")
        self.authorizations.add(authorization)
        self.header_values.update(request.headers.values())
        is_guarded = self.api_key and request.path not in self._dialect.OPEN_ROUTES
        if is_guarded and authorization != f"Bearer {self.api_key}":
            return web.Response(status=401)
        body = await request.json() if request.method == "POST" else None
        if fault := self._pick_fault(body):
            self.failures += 1
            return await self._fail(request, fault)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            return await handler(self, body)
        finally:
            self.in_flight -= 1

    def _pick_fault(self, body):
        if self._faults.random() < self.fail_rate:
            return self._faults.choice(_RANDOM_FAULTS)
        if body is None:
            return None
        if self.concurrency_limit and self.in_flight >= self.concurrency_limit:
            return self.full_status
        return self.fault and self.fault(body)

    async def _fail(self, request, fault):
        if fault == "hang":
            await asyncio.Event().wait()
        if fault == "reset":
            request.transport.abort()
            return web.Response()
        if fault == "garble":
            return web.Response(text='{"generated_text": "cut o', content_type="application/json")
        response = self._dialect.error(fault, "a fault made on purpose")
        if self.retry_after:
            response.headers["Retry-After"] = self.retry_after
        return response
