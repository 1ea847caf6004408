"""What leaves the process, and by which way. Every server and proxy here is the test's own."""

import asyncio
import os
import socket
import ssl
from contextlib import AsyncExitStack

import pytest
import trustme
from aiohttp import web

from ppcv.core.engines.servers import transport
from ppcv.core.engines.servers.faults import ServerFaultError
from ppcv.core.engines.servers.server import Description
from ppcv.core.engines.servers.tgi import Tgi
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import ModelSettings
from tests.core.engines.servers.common import until
from tests.standins import smol_tokenizer

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _no_proxy_of_the_user(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def listen(stack):
    """Answers every request alike. Gives its address, and a list of the requests."""

    async def start(tls=None, **response):
        seen = []

        async def answer(request):
            seen.append(request)
            return web.Response(**response)

        runner = web.ServerRunner(web.Server(answer), shutdown_timeout=0.05)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return f"127.0.0.1:{runner.addresses[0][1]}", seen

    return start


@pytest.fixture
def reach(stack):
    def open_transport(url, timeout=20):
        opened = transport.Transport(url, ModelSettings(), timeout)
        stack.push_async_callback(opened.aclose)
        return opened

    return open_transport


async def test_a_redirect_is_reported_and_not_followed(listen, reach):
    elsewhere, followed = await listen()
    address, _ = await listen(status=307, headers={"Location": f"http://{elsewhere}/"})
    with pytest.raises(ServerFaultError, match=f"HTTP 307: moved to http://{elsewhere}/"):
        await reach(f"http://{address}").fetch("/generate", {"inputs": "a"})
    tgi = Tgi(reach(f"http://{address}"), Description("tgi", "m", "m"), smol_tokenizer())
    with pytest.raises(ServerFaultError, match="HTTP 307"):
        await tgi.ping()
    assert not followed


async def test_no_password_from_netrc_and_no_cookie_is_sent(listen, reach, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login user password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    address, seen = await listen(headers={"Set-Cookie": "visit=1"})
    server = reach(f"http://{address.replace('127.0.0.1', 'localhost')}")
    for _ in range(2):
        await server.fetch("/info")
    assert not {"Authorization", "Cookie"} & set(seen[1].headers)


async def test_a_request_goes_by_the_proxy(listen, reach, monkeypatch):
    address, _ = await listen(text="direct")
    proxy, seen = await listen(text='{"by": "proxy"}')
    monkeypatch.setenv("HTTP_PROXY", f"http://user:secret@{proxy}")
    monkeypatch.setenv("PPCV_API_KEY", "key")
    assert await reach(f"http://{address}").fetch("/info") == {"by": "proxy"}
    assert seen[0].headers["Authorization"] == "Bearer key"
    assert seen[0].headers["Proxy-Authorization"] == "Basic dXNlcjpzZWNyZXQ="


async def test_a_tunnel_is_not_shown_the_key_nor_its_password_printed(listen, reach, monkeypatch):
    address, _ = await listen()
    proxy, seen = await listen(status=407)
    monkeypatch.setenv("HTTPS_PROXY", f"http://user:secret@{proxy}")
    monkeypatch.setenv("PPCV_API_KEY", "the-key")
    with pytest.raises(ServerFaultError, match=r"^no connection \(407 [\w ]+\)$"):
        await reach(f"https://{address}").fetch("/info")
    assert "the-key" not in str(seen[0].raw_headers)


@pytest.mark.parametrize(
    ("variables", "is_proxied"),
    [
        ({"HTTP_PROXY": "{proxy}"}, True),
        ({"all_proxy": "http://{proxy}"}, True),
        ({"HTTPS_PROXY": "http://{proxy}"}, False),
        *(
            ({"HTTP_PROXY": "{proxy}", "NO_PROXY": f"other, {entry}"}, False)
            for entry in ("127.0.0.1", "{server}", "http://127.0.0.1", "*")
        ),
    ],
)
async def test_the_environment_chooses_the_proxy(listen, reach, monkeypatch, variables, is_proxied):
    (server, direct), (proxy, proxied) = await listen(), await listen()
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(proxy=proxy, server=server))
    await reach(f"http://{server}").fetch("/info")
    assert (len(proxied), len(direct)) == (is_proxied, not is_proxied)


@pytest.mark.parametrize("proxy", ["ftp://u:secret@127.0.0.1", "http://u:secret@127.0.0.1:port"])
def test_an_unusable_proxy_is_named_without_its_password(proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(InputError, match="ALL_PROXY is not") as raised:
        transport.Transport("http://127.0.0.1", ModelSettings(), 1)
    assert "secret" not in str(raised.value)


async def test_a_certificate_counts_once_its_authority_is_named(
    listen, reach, tmp_path, monkeypatch
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    address, _ = await listen(tls, text='{"is": "trusted"}')
    with pytest.raises(ServerFaultError, match=r"no connection .*certificate verify failed"):
        await reach(f"https://{address}").fetch("/info")
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert await reach(f"https://{address}").fetch("/info") == {"is": "trusted"}


async def test_a_refused_connection_is_an_absent_server(reach):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ServerFaultError, match="no connection") as raised:
            await reach(f"http://127.0.0.1:{unheard.getsockname()[1]}").fetch("/info")
    assert raised.value.kind == "unreachable"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (b"SSH-2.0\r\n\r\n", "broken connection .illegal status line"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 50\r\n\r\n{", "without sending complete message"),
    ],
)
async def test_a_broken_reply_is_described(reach, reply, words):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(reply)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        with pytest.raises(ServerFaultError, match=words):
            await reach(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}").fetch("/info")


async def test_an_address_may_be_in_short_form(listen, reach):
    address, _ = await listen(text='{"is": "here"}')
    assert await reach(f"http://{address.replace('127.0.0.1', '127.1')}").fetch("/info") == {
        "is": "here"
    }


async def test_a_request_that_is_given_up_stops_the_server_s_work(serve, reach):
    server = serve(token_seconds=60)
    body = {"inputs": "Once", "parameters": {"max_new_tokens": 1}}
    request = asyncio.ensure_future(reach(server.url).fetch("/generate", body))
    await until(lambda: server.in_flight)
    request.cancel()
    await until(lambda: not server.in_flight)
    assert not server.requests
