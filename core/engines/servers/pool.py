"""The engine over one or more replicas: routing, retries and outages."""

import asyncio
import copy
import hashlib
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from operator import methodcaller

from ppcv.core.engines.identity import Identity, ask_canaries
from ppcv.core.engines.protocol import Engine, Prompt, Reply, Sampling
from ppcv.core.engines.servers.completions import refusal_reply
from ppcv.core.engines.servers.faults import TRIES, RefusedError, ServerFaultError, backoff
from ppcv.core.engines.servers.replica import Replica
from ppcv.core.engines.servers.server import Server
from ppcv.core.engines.timing import current_timing
from ppcv.core.model.errors import InputError, OutageError, PpcvError, QuestionError
from ppcv.core.model.trace import FinishReason

# TGI takes no negative seed, and vLLM none this large.
_SEEDS = 2**63
_LARGEST_SCORE_WINDOW = 128
# In the words of llama-server, vLLM, TGI, Ollama, OpenRouter and Groq.
_TOOLS_OFF = re.compile(
    r"(?i)requires --jinja|--tool-call-parser|grammar is not supported|support tool(s| use)"
)
_UNPARSED_CALL = re.compile(
    r"(?i)does not match the expected|failed to parse (generated text|input)|error parsing tool"
    r"|failed to call a function"
)


class ServerPool:
    """An Engine. Any number of calls may be made at once; the oldest question's go first."""

    def __init__(
        self,
        replicas: list[Replica],
        first: Server,
        *,
        outage_timeout: float,
        warn: Callable[[str], None],
    ) -> None:
        self.info = first.info
        self.tokenizer = first.tokenizer
        self._replicas = replicas
        self._owned = replicas
        self._longest_generation = first.longest_generation
        self._first_score_window = first.first_score_window
        self._outage_timeout = outage_timeout
        self._warn_once = cache(warn)
        self._priorities: dict[str, int] = {}
        self._changed = asyncio.Event()
        self._closed = asyncio.Event()
        for replica in replicas:
            replica.on_change = self._notify_waiters

    @property
    def capacity(self) -> int:
        """The most requests that can be in flight at once."""
        return sum(replica.limiter.cap for replica in self._replicas)

    @property
    def replicas(self) -> list[Engine]:
        """An engine for each server that is up. They close with the pool."""
        return [self._for_replica(replica) for replica in self._replicas if replica.is_up]

    @property
    def last_faults(self) -> str:
        """Each server's latest failure, in its own words."""
        return "; ".join(f"{each.url}: {each.last_fault}" for each in self._replicas)

    def hold_to(self, identity: Identity) -> None:
        """From now on, reject a replica that returns from an outage with other weights."""

        async def verify_weights(server: Server) -> None:
            canaries = await server.transport.retry(lambda: ask_canaries(server, self.tokenizer))
            if not identity.matches(replace(identity, info=server.info, canaries=canaries)):
                raise InputError(
                    f"{server.subject} is back with other weights under the same name, and is "
                    "not used. Restore the model to go on with this run."
                )

        for replica in self._replicas:
            replica.verify_weights = verify_weights

    async def generate(
        self,
        prompt: Prompt,
        prefix: tuple[int, ...],
        *,
        max_tokens: int,
        sampling: Sampling | None = None,
    ) -> Reply:
        if prompt.has_tools and not prefix:
            return await self._call(
                prompt, lambda server: self._ask_with_tools(server, prompt, max_tokens, sampling)
            )
        if "continue" not in self.info.abilities:
            return await self._call(
                prompt, methodcaller("generate", prompt, (), max_tokens, sampling)
            )
        _require_no_tools(prompt)
        token_ids: list[int] = []
        probabilities: list[float | None] = []
        is_retokenized = False
        finish: FinishReason | None = "length"
        while finish == "length" and (left := max_tokens - len(token_ids)) > 0:
            count = min(left, self._longest_generation or left)
            # A later part must not repeat the random draws of the first.
            seeded = sampling and replace(sampling, seed=(sampling.seed + len(token_ids)) % _SEEDS)
            request = methodcaller("generate", prompt, (*prefix, *token_ids), count, seeded)
            part = await self._call(prompt, request)
            finish, has_ended = part.finish_reason, part.finish_reason != "length"
            if not has_ended and len(part.token_ids) < count:
                raise QuestionError(
                    f"The server cut the response off after {len(part.token_ids)} of {count} "
                    "tokens. Launch it with a longer context, or lower --max-tokens."
                )
            is_last = has_ended or count == left
            # Only the next token tells whether the text can be cut before it.
            kept = count if is_last else self.tokenizer.last_cut(part.token_ids, count - 1)
            token_ids += part.token_ids[:kept]
            probabilities += part.probabilities[:kept]
            is_retokenized |= part.is_retokenized
        return Reply(token_ids, probabilities, finish, is_retokenized=is_retokenized)

    async def score(self, prompt: Prompt, continuation: tuple[int, ...]) -> Reply:
        _require_no_tools(prompt)
        if not continuation:
            return Reply([], [])
        if self._first_score_window:
            return await self._score_by_decoding(
                prompt, tuple(continuation), self._first_score_window
            )
        return await self._call(prompt, lambda server: server.score(prompt, tuple(continuation)))

    async def top_tokens(self, prompt: Prompt, prefix: tuple[int, ...], *, count: int) -> Reply:
        _require_no_tools(prompt)
        return await self._call(
            prompt, lambda server: server.top_tokens(prompt, tuple(prefix), count)
        )

    async def close(self) -> None:
        if self._owned:
            self._closed.set()
            self._notify_waiters()
            await asyncio.gather(*(replica.close() for replica in self._owned))

    async def _ask_with_tools(
        self, server: Server, prompt: Prompt, max_tokens: int, sampling: Sampling | None
    ) -> Reply:
        """A parser that is off or fails is what is under test, so its error is the response."""
        if server.description.drops_tools:
            self._warn_once(
                f"{server.subject} has a chat template with no place for tools, so every question "
                "with tools counts as refused. Launch it with --jinja, and if need be with "
                "another --chat-template-file."
            )
            return refusal_reply("The server's chat template has no place for tools.")
        try:
            return await server.chat(prompt, max_tokens, sampling)
        except (RefusedError, ServerFaultError) as error:
            if _TOOLS_OFF.search(error.detail):
                self._warn_once(
                    f"{server.subject} takes no tools ({error.detail}), so every question with "
                    f"tools counts as refused. Launch it with {server.flags.tools}."
                )
            elif not _UNPARSED_CALL.search(error.detail):
                raise
            return refusal_reply(error.detail)

    async def _score_by_decoding(
        self, prompt: Prompt, continuation: tuple[int, ...], window: int
    ) -> Reply:
        """Score in windows, on a server that stops at the first token that is not greedy."""
        done, parts = 0, []
        while done < len(continuation):
            so_far = replace(prompt, token_ids=prompt.token_ids + continuation[:done])
            request = methodcaller("score", so_far, continuation[done : done + window])
            parts.append(await self._call(prompt, request))
            done += len(parts[-1].token_ids)
            # Tokens decoded past a mismatch are wasted, so size the window by the last match.
            window = min(2 * len(parts[-1].token_ids) + 1, _LARGEST_SCORE_WINDOW)
        return Reply(
            list(continuation),
            [each for part in parts for each in part.probabilities],
            top_token_ids=[each for part in parts for each in part.top_token_ids or ()],
            top_probabilities=[each for part in parts for each in part.top_probabilities or ()],
        )

    async def _call(self, prompt: Prompt, request: Callable[[Server], Awaitable[Reply]]) -> Reply:
        """Send one request to a replica, retrying until it is answered or must be given up."""
        # A question keeps its place, so that it queues once and the server still holds its prefix.
        priority = self._priorities.setdefault(prompt.affinity, len(self._priorities))
        failures, counted_failures, began = 0, 0, time.monotonic()
        while True:
            replica = await self._choose_replica(prompt.affinity)
            try:
                if reply := await replica.send(request, priority):
                    return reply
            except ServerFaultError as fault:
                current_timing().retries += 1
                if fault.retry_after:
                    self._check_retry_after(replica, fault, began)
                    continue
                failures += 1
                # An overload caused by our other requests does not count against this one.
                counted_failures += fault.kind != "overloaded" or not replica.limiter.in_flight
                # The second limit is for a request that brings the server down each time.
                if counted_failures >= TRIES and (
                    counted_failures >= 2 * TRIES or await self._is_alive(replica)
                ):
                    raise QuestionError(
                        f"The server at {replica.url} answers others, but failed this request "
                        f"{counted_failures} times, last with {fault}. {_remedy(fault)}"
                    ) from fault
                await asyncio.sleep(backoff(failures))

    def _check_retry_after(self, replica: Replica, fault: ServerFaultError, began: float) -> None:
        """Raise OutageError if waiting for Retry-After would outlast outage_timeout."""
        silence = time.monotonic() - max(began, replica.silent_since)
        if silence + fault.retry_after > self._outage_timeout:
            raise OutageError(
                f"The server at {replica.url} asks for a longer wait than outage_timeout "
                f"({fault}). Set requests_per_minute, or run the same command later to resume."
            ) from fault

    async def _choose_replica(self, affinity: str) -> Replica:
        """The replica for this question. If none is up, wait for at most outage_timeout."""
        while not (up := [replica for replica in self._replicas if replica.is_up]):
            if self._closed.is_set():
                raise PpcvError("The connection to the server has been closed.")
            silent_since = max(replica.silent_since for replica in self._replicas)
            patience = silent_since + self._outage_timeout - time.monotonic()
            if patience <= 0:
                raise OutageError(
                    f"No server has answered for {self._outage_timeout:g} s ({self.last_faults}). "
                    "Once one is back, the same command resumes the run."
                )
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._changed.wait()
        if len(up) == 1 or not affinity:
            return min(up, key=lambda replica: replica.limiter.load)
        # Rendezvous hashing: losing a replica moves only the questions that were on it.
        return max(up, key=lambda each: hashlib.sha256(f"{each.url} {affinity}".encode()).digest())

    async def _is_alive(self, replica: Replica) -> bool:
        """Run a health check, and return whether the replica is still up."""
        if replica.is_up:
            replica.start_health_check()
        while replica.is_up and replica.is_being_checked:
            await self._changed.wait()
        return replica.is_up

    def _notify_waiters(self) -> None:
        self._changed.set()
        self._changed.clear()

    def _for_replica(self, replica: Replica) -> "ServerPool":
        """A view of this pool that uses one replica, and does not close it."""
        view = copy.copy(self)
        view._replicas, view._owned = [replica], []
        view.info = replica.server.info if replica.server else self.info
        return view


def _require_no_tools(prompt: Prompt) -> None:
    if prompt.has_tools:
        raise QuestionError(
            "A question with tools goes through the server's chat route, which cannot score or "
            "continue a response. Use --method cot, or a vote."
        )


def _remedy(fault: ServerFaultError) -> str:
    if fault.kind == "timeout":
        return "Raise request_timeout, or lower --max-tokens."
    return "The server's log may say why."
