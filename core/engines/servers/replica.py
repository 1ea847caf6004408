"""One server's health: whether it is the server that fails, or only a request."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextvars import Context

from ppcv.core.engines.servers.faults import ServerFaultError, T, backoff, reading_reply
from ppcv.core.engines.servers.limiter import AdaptiveLimiter
from ppcv.core.engines.servers.server import Server
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.errors import InputError, PpcvError

_DEFAULT_CONCURRENCY = 128
_FAILURES_BEFORE_PING = 3
# Health is judged by a one-token request. A server's own /health can outlive its model.
_PING_SECONDS = 30.0
_PING_TRIES = 6
_PING_PAUSE = 0.2
_NO_ANSWER = ("unreachable", "timeout")
_LONGEST_POLL = 2.0


class Replica:
    """One server in a pool. While it is down, it is polled until it passes its checks again."""

    def __init__(
        self,
        transport: Transport,
        server: Server | None,
        *,
        concurrency: int | None,
        recheck: Callable[[Transport], Awaitable[Server]],
        warn: Callable[[str], None],
    ) -> None:
        self.url = transport.url
        self.limiter = AdaptiveLimiter(concurrency or _DEFAULT_CONCURRENCY)
        self.silent_since = time.monotonic()
        self.last_fault = "no answer since the start"
        # Called whenever the replica goes down, comes back, or proves to be alive.
        self.on_change: Callable[[], None] = lambda: None
        # Raises InputError if a server that has passed its checks again must still be kept out.
        self.verify_weights: Callable[[Server], Awaitable[None]] | None = None
        self._transport = transport
        self.server: Server | None = None
        self._recheck = recheck
        self._warn = warn
        self._failure_streak = 0
        self._health_check: asyncio.Task[None] | None = None
        if server:
            self._mark_up(server)
        else:
            self._health_check = asyncio.create_task(self._wait_until_back())

    @property
    def is_up(self) -> bool:
        return self.server is not None

    @property
    def is_being_checked(self) -> bool:
        return self._health_check is not None and not self._health_check.done()

    async def send(self, request: Callable[[Server], Awaitable[T]], priority: int) -> T | None:
        """Try the request once, when a slot is free. None if the replica went down before that."""
        if not self.is_up or not await self.limiter.enter(priority):
            return None
        sent_at = time.monotonic()
        try:
            if self.server is None:
                return None
            with reading_reply():
                reply = await request(self.server)
        except ServerFaultError as fault:
            self._note_fault(fault, sent_at)
            raise
        else:
            self._failure_streak = 0
            self.silent_since = time.monotonic()
            self.limiter.note_success()
            return reply
        finally:
            self.limiter.leave()

    def start_health_check(self) -> None:
        """Check in the background that the server still works, unless that is under way."""
        if not self.is_being_checked:
            self.silent_since = time.monotonic()
            # In a context of its own, so that its requests are not timed as the caller's.
            self._health_check = asyncio.create_task(self._check_health(), context=Context())
            self._health_check.add_done_callback(lambda _: self.on_change())

    async def close(self) -> None:
        self.server = None
        self.limiter.reject_waiters()
        if self._health_check:
            self._health_check.cancel()
            await asyncio.wait([self._health_check])
        await self._transport.aclose()

    def _note_fault(self, fault: ServerFaultError, sent_at: float) -> None:
        """Adapt the limiter to a failure, and start a health check if the server may be down."""
        if fault.kind == "timeout":
            self.limiter.note_timeout(sent_at)
        elif fault.kind == "overloaded":
            self.limiter.note_overload()
            if self.limiter.in_flight > 1 or fault.retry_after:
                return
        if not self.is_up:
            return
        self._failure_streak += 1
        self.last_fault = str(fault)
        if self._failure_streak >= _FAILURES_BEFORE_PING or fault.kind in _NO_ANSWER:
            self.start_health_check()

    async def _check_health(self) -> None:
        """Ping the server. If that fails, mark it down until it is back."""
        if self.server is not None and await self._answers_ping(self.server):
            self._failure_streak = 0
            return
        self.server = None
        self._warn(f"The server at {self.url} has stopped answering: {self.last_fault}.")
        self.limiter.reject_waiters()
        self.on_change()
        await self._wait_until_back()

    async def _answers_ping(self, server: Server) -> bool:
        """Whether the server answers a ping within a few tries, or another request meanwhile."""
        for failures in range(1, _PING_TRIES + 1):
            try:
                async with asyncio.timeout(_PING_SECONDS):
                    with reading_reply():
                        await server.ping()
            except (ServerFaultError, PpcvError, TimeoutError) as error:
                # An answer to any other request is as good a proof.
                if not self._failure_streak:
                    return True
                self.last_fault = str(error).rstrip(".") or "no reply to a one-token request"
                if not isinstance(error, ServerFaultError) or error.kind in _NO_ANSWER:
                    return False
                await asyncio.sleep(backoff(failures, longest=_PING_PAUSE))
            else:
                return True
        return False

    async def _wait_until_back(self) -> None:
        """Poll the server until it passes its checks again, and mark it up."""
        failures = 0
        while not self.is_up:
            failures += 1
            await asyncio.sleep(backoff(failures, longest=_LONGEST_POLL))
            try:
                server = await self._recheck(self._transport)
                if self.verify_weights:
                    await self.verify_weights(server)
                self._mark_up(server)
            except InputError as error:
                # It is back, but as another model or without its flags.
                if self.last_fault != str(error).rstrip("."):
                    self.last_fault = str(error).rstrip(".")
                    self._warn(str(error))
            except (PpcvError, ServerFaultError):
                continue
        self._warn(f"The server at {self.url} answers again.")
        self.on_change()

    def _mark_up(self, server: Server) -> None:
        self.server = server
        self._failure_streak = 0
        self.limiter.cap = min(
            self.limiter.cap, server.description.max_concurrent_requests or 2**31
        )
