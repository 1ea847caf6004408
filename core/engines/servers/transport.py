"""HTTP to one server, with every failure sorted into its kind."""

import asyncio
import json
import logging
import os
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

import httpx2
from pydantic_core import from_json

from ppcv.core.engines.servers.faults import (
    TRIES,
    DeniedError,
    FaultKind,
    ForbiddenError,
    RefusedError,
    ServerFaultError,
    T,
    backoff,
    reading_reply,
    seconds_in,
)
from ppcv.core.engines.timing import current_timing
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings
from ppcv.core.model.settings.hidden import hidden_values, reveal

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 4.0
# Below the 5 s after which vLLM and SGLang close an idle connection.
_KEEP_ALIVE_SECONDS = 4.0
# For each try. A server that is up describes itself at once.
_METADATA_SECONDS = 5.0
_LONGEST_DETAIL = 300
# Shorter values of extra_body are words such as "high", which an error needs to make sense.
_SHORTEST_SECRET = 6
# A check is retried at short intervals for this long, and then slowly.
BRIEF_WAIT = 3.0
_CHECK_PAUSE = 0.25
_UNREACHABLE_TRIES = 4
# vLLM and SGLang say 503 of a full queue. Where it means an outage, it outlasts our load.
_FAULTS: dict[int, FaultKind] = {
    **dict.fromkeys((*range(300, 400), 404, 405), "missing"),
    **dict.fromkeys((429, 503, 529), "overloaded"),
    **dict.fromkeys((502, 504), "no upstream"),
    408: "timeout",
}
# llama-server tells each slot the size of a cache that they may share, and fails them together.
_SHARED_CONTEXT_FULL = "Context size has been exceeded"
# Only at a message's start, since its rest may quote a question.
_NO_CREDIT = re.compile(
    r"(?i).{0,30}(insufficient (balance|credit|funds)|credit balance is too low|out of credits)"
)


class Transport(httpx2.AsyncClient):
    """The HTTP client for one server. It holds the secrets, and keeps them out of its errors."""

    def __init__(
        self, url: str, model: ModelSettings, timeout: float, outage_timeout: float = 0
    ) -> None:
        self.given_url, self.model = url, model
        self.url = url.removesuffix("/v1")
        self.subject = f"The server at {self.url}"
        # The `system_fingerprint` of the latest reply that had one.
        self.fingerprint: str | None = None
        # How long `retry` waits for a server that is starting.
        self.outage_timeout = outage_timeout
        self._has_warned = False
        self._seconds = timeout
        self._key = os.environ.get(model.api_key_env, "").strip()
        self.extra_body: dict[str, Any] = reveal(model.extra_body)
        self._secrets = _secret_forms(self._key, model.extra_body)
        self._spacing = 60 / model.requests_per_minute if model.requests_per_minute else 0.0
        self._next_at = 0.0
        self._turn = asyncio.Lock()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise InputError(
                f"The key in {model.api_key_env} has a line break or a character outside ASCII. "
                "Set it again."
            )
        try:
            super().__init__(limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS))
        except (ImportError, ValueError, httpx2.InvalidURL):
            # The library's own words may hold a password.
            raise InputError(
                "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not an HTTP proxy's URL, such as "
                "http://proxy:3128. Correct it, or unset it."
            ) from None

    async def fetch(self, route: str, body: Any = None) -> Any:
        """POST the body, or GET if there is none. One try."""
        content = (
            await self.request("POST" if body else "GET", self.url + route, json=body)
        ).content
        if not body and not content.lstrip().startswith(b"{"):
            return {}
        reply = from_json(content)
        # A gateway may have sent its status before it learnt of the failure.
        if isinstance(reply, dict) and (error := reply.get("error")) and not reply.get("choices"):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            raise self._error(int(code) if code.isdigit() else 200, content.decode())
        return reply

    async def retry(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make a check's request, waiting for a flaky or starting server but not an absent one."""
        started, failures = time.monotonic(), 0
        while True:
            try:
                with reading_reply():
                    return await request()
            except ServerFaultError as fault:
                failures += 1
                waited = time.monotonic() - started
                if self._gives_up(fault, failures, waited):
                    raise
                is_brief = waited + fault.retry_after < BRIEF_WAIT
                if not is_brief and fault.may_be_starting and not self._has_warned:
                    self._has_warned = True
                    log.warning(
                        "%s is not ready (%s). Waiting for up to %g s (outage_timeout).",
                        *(self.subject, fault, self.outage_timeout),
                    )
            await asyncio.sleep(backoff(failures, longest=_CHECK_PAUSE if is_brief else None))

    def _gives_up(self, fault: ServerFaultError, failures: int, waited: float) -> bool:
        """Whether `retry` should stop, after so many failures and seconds."""
        if fault.may_be_starting:
            return waited + fault.retry_after > self.outage_timeout
        if fault.kind == "unreachable":
            return failures >= _UNREACHABLE_TRIES or waited > BRIEF_WAIT
        return fault.kind == "missing" or failures >= TRIES

    async def metadata(self, route: str, *, needs_key: bool = False) -> dict[str, Any]:
        """GET the JSON object at a route, with retries; empty if the server has no such route.

        Gateways answer an unknown route with 400, 401 or 403 as well as 404.
        """
        try:
            return dict(await self.retry(lambda: self.fetch(route)))
        except (RefusedError, DeniedError) as error:
            if needs_key and isinstance(error, DeniedError):
                raise
        except ServerFaultError as fault:
            if fault.kind != "missing":
                raise
        return {}

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        """Send any request, Hugging Face's client's too, and raise unless the status is 200."""
        for name in ("Authorization", "Cookie"):
            request.headers.pop(name, None)
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"
        request.extensions["timeout"] = {"connect": _CONNECT_SECONDS}
        seconds = _METADATA_SECONDS if request.method == "GET" else self._seconds
        await self._wait_for_rate_limit()
        if self.is_closed:
            raise ServerFaultError("failed", "a closed connection")
        sent_at = time.monotonic()
        try:
            # Leaving early closes the connection, which is what makes a server stop generating.
            async with asyncio.timeout(seconds):
                # The prompts and the key would go with a redirect.
                response = await super().send(request, follow_redirects=False)
        except TimeoutError:
            raise ServerFaultError("timeout", f"no reply within {seconds:g} s") from None
        except (httpx2.HTTPError, OSError) as error:
            detail = self.redact(str(error) or type(error).__name__)
            if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise ServerFaultError("unreachable", f"no connection ({detail})") from None
            raise ServerFaultError("failed", f"a broken connection ({detail})") from None
        finally:
            current_timing().latency += time.monotonic() - sent_at
        if response.status_code != 200:
            place = response.has_redirect_location and response.headers["location"]
            said = f"moved to {place}" if place else response.text
            raise self._error(response.status_code, said, response.headers.get("retry-after"))
        return response

    def redact(self, text: str) -> str:
        """A server's message as one short, printable line with no secret in it."""
        for secret, label in self._secrets:
            text = text.replace(secret, label)
        line = " ".join(text.split())[:_LONGEST_DETAIL]
        return "".join(filter(str.isprintable, line)).rstrip(".")

    async def _wait_for_rate_limit(self) -> None:
        """Wait as long as requests_per_minute and the last Retry-After require."""
        async with self._turn:
            while (seconds := self._next_at - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
            self._next_at = time.monotonic() + self._spacing

    def _error(self, status: int, body: str, retry_after: str | None = None) -> Exception:
        """The exception for a failed request. A Retry-After also pauses all later requests."""
        message = self.redact(_error_message(body))
        detail = f"HTTP {status}: {message}".removesuffix(": ")
        if status == 402 or "insufficient_quota" in body or _NO_CREDIT.match(message):
            return DeniedError(
                f"{self.subject} says that the account has no credit left ({detail}). Add some, "
                "and the same command resumes the run."
            )
        if status in (401, 403):
            problem = "refuses the key" if self._key else "wants a key"
            return (DeniedError if status == 401 else ForbiddenError)(
                f"{self.subject} {problem} ({detail}). Set {self.model.api_key_env} to its key.",
                detail,
            )
        if status in (400, 413, 422):
            return RefusedError(f"{self.subject} refuses the request ({detail}).", detail)
        kind = "overloaded" if _SHARED_CONTEXT_FULL in body else _FAULTS.get(status, "failed")
        wait = seconds_in(retry_after) if kind == "overloaded" else 0
        self._next_at = max(self._next_at, time.monotonic() + wait)
        return ServerFaultError(kind, detail + f"; retry after {wait:.0f} s" * (wait >= 1), wait)


def _secret_forms(key: str, extra_body: dict[str, Any]) -> list[tuple[str, str]]:
    """Each text in which a server may echo a secret, longest first, with what to show instead."""
    hidden = [text for text in map(str, hidden_values(extra_body)) if len(text) >= _SHORTEST_SECRET]
    labels = dict.fromkeys(hidden, "[hidden]") | ({key: "[key]"} if key else {})
    forms = {
        form: label
        for secret, label in labels.items()
        for form in (secret, json.dumps(secret)[1:-1], repr(secret)[1:-1])
    }
    return sorted(forms.items(), key=lambda pair: -len(pair[0]))


def _error_message(body: str) -> str:
    """The message of an error in JSON, with the words of any provider behind a gateway."""
    try:
        found = from_json(body)
    except ValueError:
        return body
    error = found.get("error", found) if isinstance(found, dict) else found
    if not isinstance(error, dict):
        return str(error)
    behind = error.get("metadata")
    return str(error.get("message", error)) + (f" {behind}" if behind else "")
