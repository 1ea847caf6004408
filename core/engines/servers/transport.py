"""HTTP to one server, with every failure sorted into its kind."""

import asyncio
import json
import os
import re
import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import aiohttp
import httpx
import httpx2
from pydantic_core import from_json

from ppcv.core.engines.servers.faults import DeniedError, FaultKind, RefusedError, ServerFaultError
from ppcv.core.engines.servers.pace import Pace, seconds_in
from ppcv.core.engines.servers.proxies import proxy_for
from ppcv.core.model.errors import InputError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_CONNECT_SECONDS = 4.0
# Below the 5 s after which vLLM and SGLang close an idle connection.
_KEEP_ALIVE_SECONDS = 4.0
_LONGEST_DETAIL = 300
_FAULTS: dict[int, FaultKind] = {
    404: "missing",
    405: "missing",
    408: "timeout",
    429: "overloaded",
    # vLLM and SGLang say this of a full queue. Where it means an outage, it outlasts our load.
    503: "overloaded",
    529: "overloaded",
}


class Transport:
    """Holds the key, which goes into one header and nowhere else."""

    def __init__(
        self, url: str, *, key_variable: str, timeout: float, per_minute: float | None = None
    ) -> None:
        self.given_url = url
        self.url = url.removesuffix("/v1")
        self.subject = f"The server at {self.url}"
        self.timeout = timeout
        # The `system_fingerprint` of the latest reply that had one.
        self.fingerprint: str | None = None
        self._base = _with_full_address(self.url)
        self._key_variable = key_variable
        self._key = os.environ.get(key_variable, "").strip()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise InputError(
                f"The key in {key_variable} has a line break or a character outside ASCII. "
                "Set it again."
            )
        # Not the session's own headers, which it would also show to a proxy.
        self._headers = {"Authorization": f"Bearer {self._key}"} if self._key else None
        self._proxy = proxy_for(self.url)
        self._session: aiohttp.ClientSession | None = None
        self._chat_client: AsyncOpenAI | None = None
        self._pace = Pace(per_minute)

    async def fetch_json(self, route: str, body: Any) -> Any:
        return from_json(await self.fetch(route, body))

    async def fetch(self, route: str, body: Any = None, *, timeout: float | None = None) -> bytes:
        """POST the body, or GET if there is none. One try."""
        seconds = timeout or self.timeout
        await self._pace.wait()
        try:
            async with asyncio.timeout(seconds):
                response, content = await self._send(route, body)
        except aiohttp.ConnectionTimeoutError:
            raise ServerFaultError("unreachable", "no connection (timed out)") from None
        except TimeoutError:
            raise ServerFaultError("timeout", f"no reply within {seconds:g} s") from None
        except aiohttp.ClientConnectorError as error:
            detail = self._quote(_cause(error))
            raise ServerFaultError("unreachable", f"no connection ({detail})") from None
        except aiohttp.ClientHttpProxyError as error:
            raise ServerFaultError("failed", f"HTTP {error.status} from the proxy") from None
        except (aiohttp.ClientError, OSError) as error:
            detail = self._quote(_breakage(error))
            raise ServerFaultError("failed", f"a broken connection ({detail})") from None
        if response.status != 200:
            raise self._error(response.status, response.headers, content)
        return content

    async def complete_chat(self, base_url: str, **request: Any) -> Any:
        """One try through the `openai` client. The reply is left as plain data, which is faster."""
        import openai

        client = self._chat_client = self._chat_client or self._open_chat(base_url)
        await self._pace.wait()
        try:
            async with asyncio.timeout(self.timeout):
                reply = await client.chat.completions.with_raw_response.create(**request)
        except TimeoutError:
            raise ServerFaultError("timeout", f"no reply within {self.timeout:g} s") from None
        except openai.APIStatusError as error:
            response = error.response
            raise self._error(response.status_code, response.headers, response.content) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            is_absent = isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout)
            detail = self._quote(str(cause) or type(cause).__name__)
            if is_absent:
                raise ServerFaultError("unreachable", f"no connection ({detail})") from None
            raise ServerFaultError("failed", f"a broken connection ({detail})") from None
        return from_json(reply.content)

    async def close(self) -> None:
        if self._session:
            await self._session.close()
        if self._chat_client:
            await self._chat_client.close()

    async def _send(self, route: str, body: Any) -> tuple[aiohttp.ClientResponse, bytes]:
        if self._session is None or self._session.closed:
            self._session = self._open()
        method = "GET" if body is None else "POST"
        # A redirect is not followed, since the prompts and the key would go with it.
        # Leaving early closes the connection, which is what makes a server stop generating.
        async with self._session.request(
            method, self._base + route, json=body, headers=self._headers, allow_redirects=False
        ) as response:
            return response, await response.read()

    def _open(self) -> aiohttp.ClientSession:
        # Not httpx: a slot stands idle while the client works, and httpx works far longer.
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
            ssl=_certificates(),
            use_dns_cache=False,
        )
        return aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            proxy=self._proxy,
            cookie_jar=aiohttp.DummyCookieJar(),
            json_serialize=partial(json.dumps, ensure_ascii=False),
        )

    def _open_chat(self, base_url: str) -> "AsyncOpenAI":
        import openai

        connections = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,
            trust_env=False,
            proxy=self._proxy,
            verify=_certificates(),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
        )
        # Left to itself, the client would send any server the user's OpenAI key and account.
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = ["OpenAI-Organization", "OpenAI-Project", *(h.partition(":")[0] for h in custom)]
        key = self._key or "unused"
        headers: Any = dict.fromkeys(map(str.strip, names), openai.omit)
        headers["Authorization"] = f"Bearer {key}"
        return openai.AsyncOpenAI(
            base_url=base_url,
            api_key=key,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            default_headers=headers,
            http_client=connections,
        )

    def _error(self, status: int, headers: Mapping[str, str], content: bytes) -> Exception:
        if status in (401, 403):
            problem = "refuses the key" if self._key else "wants a key"
            return DeniedError(
                f"{self.subject} {problem} (HTTP {status}). Set {self._key_variable} to its key."
            )
        is_redirect = 300 <= status < 400
        said = f"moved to {headers.get('location')}" if is_redirect else _complaint(content)
        detail = f"HTTP {status}: {self._quote(said)}".removesuffix(": ")
        if status in (400, 413, 422):
            return RefusedError(f"{self.subject} refuses the request ({detail}).")
        kind = "missing" if is_redirect else _FAULTS.get(status, "failed")
        wait = seconds_in(headers.get("retry-after")) if kind == "overloaded" else 0
        self._pace.hold(wait)
        return ServerFaultError(kind, detail + f"; retry after {wait:.0f} s" * (wait >= 1), wait)

    def _quote(self, text: str) -> str:
        """A server's words on one printable line, without the key if it echoes that."""
        if self._key:
            text = text.replace(self._key, "[key]")
        line = " ".join(text.split())[:_LONGEST_DETAIL]
        return "".join(filter(str.isprintable, line)).rstrip(".")


def _with_full_address(url: str) -> str:
    """aiohttp refuses the short forms of an address, such as http://0:8080."""
    host = urlsplit(url).hostname or ""
    with suppress(OSError):
        return url.replace(host, socket.inet_ntoa(socket.inet_aton(host)), 1)
    return url


def _cause(error: aiohttp.ClientConnectorError) -> str:
    is_proxy = isinstance(error, aiohttp.ClientProxyConnectionError)
    cause = error.os_error
    # asyncio words every such error as "Connect call failed".
    said = os.strerror(cause.errno) if isinstance(cause, ConnectionError) and cause.errno else cause
    return f"the proxy: {said}" if is_proxy else str(said)


def _breakage(error: Exception) -> str:
    # aiohttp's own words for these two hold a status 400 that no server sent.
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not HTTP"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the reply is cut short or damaged"
    return str(error) or type(error).__name__


def _complaint(content: bytes) -> str:
    try:
        found = json.loads(content)
    except ValueError:
        return content.decode(errors="replace")
    for key in ("error", "message"):
        if isinstance(found, dict):
            found = found.get(key, found)
    return str(found)


@cache
def _certificates() -> ssl.SSLContext:
    # Those of SSL_CERT_FILE or SSL_CERT_DIR, else certifi's: some systems give Python none.
    return httpx.create_ssl_context()
