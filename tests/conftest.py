"""Fixtures for tests of whole jobs. Prefect is imported only by the tests that use it."""

import atexit
import gc
import json
import os
import shutil
import threading
from contextlib import ExitStack, closing, contextmanager
from pkgutil import resolve_name
from typing import NamedTuple
from unittest.mock import Mock, patch

import pytest

from ppcv.core.runtime.prefect_server import LocalServer
from ppcv.core.store import Database
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

os.environ.setdefault("DO_NOT_TRACK", "1")
# Test processes run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


# Where tests need no model.
QUICK = (
    "tasks",
    "sql/test_rule.py",
    "core/scoring",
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
    with pytest.MonkeyPatch.context() as changes:
        for name in list(os.environ):
            if name.startswith(("PPCV_", "PREFECT_")) and "_CONTRACT_" not in name:
                changes.delenv(name)
        # Under CI, a night that compares nothing fails.
        changes.delenv("CI", raising=False)
        # The entailment model would cost each job seconds. Its own tests ask for it by name.
        changes.setenv("PPCV_JUDGE", "rules")
        changes.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect-home")))
        yield


@pytest.fixture(scope="session")
def _prefect_server():
    if url := os.environ.get("TEST_PREFECT_API_URL"):
        yield url
        return
    with closing(LocalServer()) as server:
        server.wait_until_ready()
        yield server.url
        from ppcv.flows.runtime.prefect_api import flush_reports

        flush_reports()


# What `serverless` replaced, by its dotted name.
_REAL = {}


@contextmanager
def on_prefect(url):
    """Flows really run in this block, on that server."""
    import ppcv.flows  # noqa: F401, I001 (it turns analytics off)
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with (
        patch.dict(os.environ, PREFECT_API_URL=url),
        temporary_settings({PREFECT_API_URL: url}),
        ExitStack() as undo,
    ):
        for name, real in _REAL.items():
            undo.enter_context(patch(name, real))
        yield url


@pytest.fixture
def prefect_url(_prefect_server, serverless):
    """A real Prefect server, shared by the tests that ask for one."""
    with on_prefect(_prefect_server) as url:
        yield url


@pytest.fixture(scope="session")
def _blank_databases(tmp_path_factory):
    """Making a database takes a quarter of a small job's time, so they are copies of one."""
    blank, create = Database(tmp_path_factory.mktemp("blank") / "blank.duckdb"), Database.create
    blank.create()

    def copy_first(database):
        with copying:
            if database.path.parent.is_dir() and not database.path.exists():
                shutil.copy(blank.path, database.path)
        create(database)

    copying = threading.Lock()
    with patch.object(Database, "create", copy_first):
        yield


@pytest.fixture(scope="session")
def serverless(_blank_databases):
    """Flows and tasks are called as the plain functions that they wrap, but for `prefect_url`."""
    import ppcv.flows  # noqa: F401, I001 (it turns analytics off)
    from prefect.states import Completed, Failed

    def call(self, *arguments, return_state=False, **keywords):
        arguments = [each.unwrap() if hasattr(each, "unwrap") else each for each in arguments]
        if not return_state:
            return self.fn(*arguments, **keywords)
        try:
            result = self.fn(*arguments, **keywords)
        except Exception as error:  # noqa: BLE001 (as Prefect does)
            return Failed(data=error)
        return result if isinstance(result, type(Completed())) else Completed(data=result)

    stand_ins = {
        "prefect.Flow.__call__": call,
        "prefect.Task.__call__": call,
        "ppcv.flows.runtime.prefect_api.is_recorded": lambda: True,
        "ppcv.cli.launching.LocalServer": lambda: Mock(),
    }
    for name, stand_in in stand_ins.items():
        _REAL[name] = resolve_name(name)
        patch(name, stand_in).start()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, where ppcv.duckdb and ppcv.toml belong."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def server(serverless, folder):
    """A stand-in TGI with a simulated model, 6 in 10 of whose branches are sound."""
    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.6, length=20)) as stand_in:
        yield stand_in


@pytest.fixture
def no_recheck(monkeypatch):
    """For counting a run's own calls: no cached question is asked again as a check."""
    monkeypatch.setattr("ppcv.core.runtime.recording.retire_if_replaced", lambda *_: None)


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
def ppcv(monkeypatch, capsys, serverless, folder):
    """Run the command in this process and an empty folder, as `ppcv("runs", "--db", "x")`."""
    import logging
    import signal

    from ppcv.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with monkeypatch.context() as changes, pytest.raises(SystemExit) as ending:
            changes.setattr("sys.argv", ["ppcv", *map(str, arguments)])
            changes.setattr(signal, "signal", lambda *_: None)
            for name in ("handlers", "propagate", "level"):
                log = logging.getLogger("ppcv")
                changes.setattr(log, name, getattr(log, name))
            main()
        # `show` sets this, and with torch imported later it would print warnings.
        atexit.unregister(gc.freeze)
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run
