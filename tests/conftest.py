"""Fixtures for tests of whole jobs. Prefect is imported only by the tests that use it."""

import atexit
import gc
import json
import os
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from ppcv.core.runtime.prefect_server import LocalServer
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

os.environ.setdefault("DO_NOT_TRACK", "1")
# Test processes run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


# Where tests need no model.
QUICK = (
    "tasks",
    "sql/test_rule.py",
    "core/answers",
    "core/datasets",
    "core/test_prompts.py",
)


def pytest_collection_modifyitems(items):
    for item in items:
        is_slow = "public" in item.path.name or "prefect_url" in item.fixturenames
        if item.nodeid.removeprefix("tests/").startswith(QUICK) and not is_slow:
            item.add_marker("quick")


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_user(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PPCV_", "PREFECT_")) and "_CONTRACT_" not in name:
                patch.delenv(name)
        # The entailment model would cost each job seconds. Its own tests ask for it by name.
        patch.setenv("PPCV_JUDGE", "rules")
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect-home")))
        yield


@pytest.fixture(scope="session")
def prefect_url():
    """One Prefect server for every job: a temporary one, or TEST_PREFECT_API_URL's."""
    from ppcv.flows.runtime.prefect_api import flush_reports  # noqa: I001 (it turns analytics off)
    from prefect.settings import PREFECT_API_URL, temporary_settings

    url = os.environ.get("TEST_PREFECT_API_URL")
    with ExitStack() as stack:
        if not url:
            server = LocalServer()
            stack.callback(server.stop)
            server.wait_until_ready()
            url = server.url
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("PREFECT_API_URL", url)
        stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        stack.callback(flush_reports)
        yield url


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, where ppcv.duckdb and ppcv.toml belong."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def server(prefect_url, folder):
    """A stand-in TGI with a simulated model, 6 in 10 of whose branches are sound."""
    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.6, length=20)) as stand_in:
        yield stand_in


def write_questions(path, questions):
    """Write these rows, or this many simulated questions, as JSON Lines."""
    rows = simulated_questions(questions) if isinstance(questions, int) else questions
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def ppcv(monkeypatch, capsys):
    """Run the command in this process, as `ppcv("runs", "--format", "json")`."""
    import logging
    import signal

    from ppcv.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
            patch.setattr("sys.argv", ["ppcv", *map(str, arguments)])
            patch.setattr(signal, "signal", lambda *_: None)
            # Later tests in this process need torch.
            patch.setattr("ppcv.core.engines.hub._may_use_torch", lambda run: True)
            for name in ("handlers", "propagate", "level"):
                log = logging.getLogger("ppcv")
                patch.setattr(log, name, getattr(log, name))
            main()
        # `show` sets this, and with torch imported later it would print warnings.
        atexit.unregister(gc.freeze)
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run
