"""A real llama-server with SmolLM2-135M-Instruct, for as long as a block lasts."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from tests.standins import SMOL

_PATIENCE = 120


@contextmanager
def llama_server(folder):
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not on the PATH")
    model = folder / "model.gguf"
    converter = Path(__file__).with_name("smollm_to_gguf.py")
    subprocess.run([sys.executable, converter, SMOL, model], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"llama-server --host 127.0.0.1 --port {port} -np 4 -c 8192 -t 1 -m".split()
    with subprocess.Popen([*command, model]) as server:
        try:
            yield _once_ready(f"http://127.0.0.1:{port}", server)
        finally:
            server.kill()
            model.unlink()


def _once_ready(url, server):
    deadline = time.monotonic() + _PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/health", trust_env=False).is_success:
                return url
        time.sleep(0.2)
    pytest.fail("llama-server did not start")
