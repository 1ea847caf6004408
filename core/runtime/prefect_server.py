"""Starting a local Prefect server. It needs no Prefect here, so both can load side by side.

Prefect's own launcher takes twice as long, and its server outlives a run that is killed.
"""

import os
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp

import httpx

from ppcv.core.model.errors import InputError, PpcvError

_START_SECONDS = 300
_ANALYTICS = "PREFECT_SERVER_ANALYTICS_ENABLED"


class LocalServer:
    """A Prefect server on loopback that ends with this process, even if that is killed."""

    def __init__(self, *, home: Path | None = None, port: int = 0) -> None:
        """With a `home` it keeps its state there, schedules, and serves Prefect's pages."""
        self._folder = home or Path(mkdtemp(prefix="ppcv-prefect-"))
        self._folder.mkdir(parents=True, exist_ok=True)
        with socket.socket() as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                trial.bind(("127.0.0.1", port))
            except OSError as error:
                raise InputError(
                    f"A Prefect server cannot listen on port {port}: {error.strerror}. Give --port "
                    "another, or set PREFECT_API_URL to use a server that is running."
                ) from error
            port = trial.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}/api"
        mode = "lasting" if home else "temporary"
        with (self._folder / "server.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", _script(), mode, str(self._folder), str(port)],
                env=os.environ | no_analytics(),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl-C is for the run, which still has its ending to report.
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False) as client:
            while self._process.poll() is None and time.monotonic() < deadline:
                try:
                    if client.get(f"{self.url}/health").is_success:
                        return
                except httpx.TransportError:
                    time.sleep(0.02)
        log = (self._folder / "server.log").read_text().strip().splitlines()
        raise PpcvError(
            f"The local Prefect server did not start: {log[-1] if log else 'it timed out'}. "
            "Try again, or set PREFECT_API_URL to a running server."
        )

    def close(self) -> None:
        # Closing its input is the signal to end.
        if self._process.returncode is None:
            self._process.communicate()


def no_analytics() -> dict[str, str]:
    """The variables that turn Prefect's analytics off, unless the user has turned them on."""
    if os.environ.get(_ANALYTICS, "false").lower() not in ("false", "0"):
        return {}
    return {_ANALYTICS: "false", "DO_NOT_TRACK": os.environ.get("DO_NOT_TRACK", "1")}


def _script() -> str:
    """The path of the server's script. Importing its package would import Prefect."""
    flows = find_spec("ppcv.flows")
    assert flows is not None
    return str(Path(str(flows.origin)).parent / "runtime" / "server_process.py")
