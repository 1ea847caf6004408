"""HTTP to one server, with every failure sorted into its kind."""

import asyncio
import json
import os
import re
import ssl
from functools import cache
from typing import Any

import httpx

from ppcv.core.engines.servers.faults import (
    DeniedError,
    FaultKind,
    RefusedError,
    ServerFaultError,
    reading_reply,
)
from ppcv.core.errors import InputError

_CONNECT_SECONDS = 4.0
# Below the 5 s after which vLLM and SGLang close an idle connection.
_KEEP_ALIVE_SECONDS = 4.0
_LONGEST_DETAIL = 300
_FAULTS: dict[int, FaultKind] = {404: "missing", 405: "missing", 408: "timeout", 429: "overloaded"}


class Transport:
    """Holds the key, which goes into one header and nowhere else."""

    def __init__(self, url: str, *, key_variable: str, timeout: float) -> None:
        self.url = url.removesuffix("/v1")
        self.timeout = timeout
        self._key_variable = key_variable
        self._key = os.environ.get(key_variable, "").strip()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise InputError(
                f"The key in {key_variable} has a line break or a character outside ASCII. "
                "Set it again."
            )
        # One client for each connection: httpcore's pool takes time quadratic in its size.
        self._idle: list[httpx.AsyncClient] = []
        self._clients: set[httpx.AsyncClient] = set()

    async def fetch_json(self, route: str, body: Any) -> Any:
        content = await self.fetch(route, body)
        with reading_reply():
            return json.loads(content)

    async def fetch(self, route: str, body: Any = None, *, timeout: float | None = None) -> bytes:
        """POST the body, or GET if there is none. One try."""
        seconds = timeout or self.timeout
        try:
            async with asyncio.timeout(seconds):
                response = await self._send(route, body)
        except TimeoutError:
            raise ServerFaultError("timeout", f"no reply within {seconds:g} s") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            detail = self._quote(str(error) or "timed out")
            raise ServerFaultError("unreachable", f"no connection ({detail})") from None
        except (httpx.RequestError, OSError) as error:
            detail = self._quote(str(error) or type(error).__name__)
            raise ServerFaultError("failed", f"a broken connection ({detail})") from None
        if response.status_code != 200:
            raise self._error(response)
        return response.content

    async def close(self) -> None:
        self._idle.clear()
        while self._clients:
            await self._clients.pop().aclose()

    async def _send(self, route: str, body: Any) -> httpx.Response:
        client = self._idle.pop() if self._idle else self._open()
        method = "GET" if body is None else "POST"
        try:
            response = await client.request(method, self.url + route, json=body)
        except BaseException:
            # Closing the connection is also what makes a server stop generating.
            self._clients.discard(client)
            await client.aclose()
            raise
        self._idle.append(client)
        return response

    def _open(self) -> httpx.AsyncClient:
        client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
            verify=_certificates(),
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
        )
        self._clients.add(client)
        return client

    def _error(self, response: httpx.Response) -> Exception:
        status = response.status_code
        if status in (401, 403):
            problem = "refuses the key" if self._key else "wants a key"
            return DeniedError(
                f"The server at {self.url} {problem} (HTTP {status}). "
                f"Set {self._key_variable} to the key it was launched with."
            )
        detail = f"HTTP {status}: {self._quote(_complaint(response))}".removesuffix(": ")
        if status in (400, 413, 422):
            return RefusedError(f"The server at {self.url} refuses the request ({detail}).")
        # A redirect is not followed, since the prompts and the key would go with it.
        kind = "missing" if response.is_redirect else _FAULTS.get(status, "failed")
        return ServerFaultError(kind, detail)

    def _quote(self, text: str) -> str:
        """A server's words on one printable line, without the key if it echoes that."""
        if self._key:
            text = text.replace(self._key, "[key]")
        line = " ".join(text.split())[:_LONGEST_DETAIL]
        return "".join(filter(str.isprintable, line)).rstrip(".")


def _complaint(response: httpx.Response) -> str:
    if response.is_redirect:
        return f"moved to {response.headers.get('location')}"
    try:
        found = response.json()
    except ValueError:
        return response.text
    for key in ("error", "message"):
        if isinstance(found, dict):
            found = found.get(key, found)
    return str(found)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
