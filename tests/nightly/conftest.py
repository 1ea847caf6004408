import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ppcv.core.store import Database

SECRET = "T0KEN-in-the-url"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("empty") / "ppcv.duckdb")
    database.create()
    return database.path


@pytest.fixture
def database(folder, empty_store):
    database = Database(shutil.copy(empty_store, folder))
    database.create()
    return database


@pytest.fixture
def webhook(monkeypatch):
    """A receiver on loopback. It answers with `statuses` in turn, then 200, and keeps `bodies`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            receiver.bodies.append(json.loads(body))
            self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as receiver:
        receiver.bodies, receiver.statuses = [], []
        threading.Thread(target=receiver.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("PPCV_WEBHOOK_URL", f"http://127.0.0.1:{receiver.server_port}/{SECRET}")
        monkeypatch.setattr("ppcv.core.suites.webhook.PAUSES", (0, 0))
        yield receiver
        receiver.shutdown()
