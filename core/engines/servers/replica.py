"""One server's health: whether it is the server that fails, or only a request."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from ppcv.core.engines.servers.faults import ServerFaultError, T, pause, reading_reply
from ppcv.core.engines.servers.gate import Gate
from ppcv.core.engines.servers.server import Server
from ppcv.core.engines.servers.transport import Transport
from ppcv.core.model.errors import InputError, PpcvError

_DEFAULT_CONCURRENCY = 128
_SUSPICIOUS_STREAK = 3
# Health is judged by a one-token request. A server's own /health can outlive its model.
_TRIAL_SECONDS = 30.0
_TRIAL_TRIES = 6
_TRIAL_PAUSE = 0.2
_NOT_BY_CHANCE = ("unreachable", "timeout")
_LONGEST_POLL = 2.0


class Replica:
    """A server that is up, or else is watched until it passes its checks again."""

    def __init__(
        self,
        transport: Transport,
        server: Server | None,
        *,
        concurrency: int | None,
        readmit: Callable[[Transport], Awaitable[Server]],
        warn: Callable[[str], None],
    ) -> None:
        self.url = transport.url
        self.gate = Gate(concurrency or _DEFAULT_CONCURRENCY)
        self.silent_since = time.monotonic()
        self.last_fault = "no answer since the start"
        # Called whenever the replica goes down, comes back, or proves to be alive.
        self.on_change: Callable[[], None] = lambda: None
        # Raises InputError if a server that has passed its checks again must still be kept out.
        self.vet: Callable[[Server], Awaitable[None]] | None = None
        self._transport = transport
        self.server: Server | None = None
        self._readmit = readmit
        self._warn = warn
        self._streak = 0
        self._watch: asyncio.Task[None] | None = None
        if server:
            self._take(server)
        else:
            self._watch = asyncio.create_task(self._await_return())

    @property
    def is_up(self) -> bool:
        return self.server is not None

    @property
    def is_suspect(self) -> bool:
        return self._watch is not None and not self._watch.done()

    async def send(self, request: Callable[[Server], Awaitable[T]], ticket: int) -> T | None:
        """One try, in its turn. None if the replica went down before that came."""
        if not self.is_up or not await self.gate.enter(ticket):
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
            self._streak = 0
            self.silent_since = time.monotonic()
            self.gate.note_success()
            return reply
        finally:
            self.gate.leave()

    def suspect(self) -> None:
        """Find out whether the server still works, unless that is under way."""
        if not self.is_suspect:
            self.silent_since = time.monotonic()
            self._watch = asyncio.create_task(self._examine())
            self._watch.add_done_callback(lambda _: self.on_change())

    async def close(self) -> None:
        self.server = None
        self.gate.turn_away()
        if self._watch:
            self._watch.cancel()
            await asyncio.wait([self._watch])
        await self._transport.aclose()

    def _note_fault(self, fault: ServerFaultError, sent_at: float) -> None:
        if fault.kind == "timeout":
            self.gate.note_timeout(sent_at)
        elif fault.kind == "overloaded":
            self.gate.note_overload()
            if self.gate.in_flight > 1 or fault.retry_after:
                return
        if not self.is_up:
            return
        self._streak += 1
        self.last_fault = str(fault)
        if self._streak >= _SUSPICIOUS_STREAK or fault.kind in ("unreachable", "timeout"):
            self.suspect()

    async def _examine(self) -> None:
        if self.server is not None and await self._passes_trial(self.server):
            self._streak = 0
            return
        self.server = None
        self._warn(f"The server at {self.url} has stopped answering: {self.last_fault}.")
        self.gate.turn_away()
        self.on_change()
        await self._await_return()

    async def _passes_trial(self, server: Server) -> bool:
        for failures in range(1, _TRIAL_TRIES + 1):
            try:
                async with asyncio.timeout(_TRIAL_SECONDS):
                    with reading_reply():
                        await server.try_out()
            except (ServerFaultError, PpcvError, TimeoutError) as error:
                # An answer to any other request is as good a proof.
                if not self._streak:
                    return True
                self.last_fault = str(error).rstrip(".") or "no reply to a one-token request"
                if not isinstance(error, ServerFaultError) or error.kind in _NOT_BY_CHANCE:
                    return False
                await asyncio.sleep(pause(failures, longest=_TRIAL_PAUSE))
            else:
                return True
        return False

    async def _await_return(self) -> None:
        failures = 0
        while not self.is_up:
            failures += 1
            await asyncio.sleep(pause(failures, longest=_LONGEST_POLL))
            try:
                server = await self._readmit(self._transport)
                if self.vet:
                    await self.vet(server)
                self._take(server)
            except InputError as error:
                # It is back, but as another model or without its flags.
                if self.last_fault != str(error).rstrip("."):
                    self.last_fault = str(error).rstrip(".")
                    self._warn(str(error))
            except (PpcvError, ServerFaultError):
                continue
        self._warn(f"The server at {self.url} answers again.")
        self.on_change()

    def _take(self, server: Server) -> None:
        self.server = server
        self._streak = 0
        self.gate.cap = min(self.gate.cap, server.description.max_concurrent_requests or 2**31)
