"""The command starts Prefect's server before it knows whether a profile names another."""

import pytest

from ppcv.cli.launching import prefect_ready
from ppcv.core.runtime import prefect_server
from tests.conftest import write_questions


@pytest.fixture
def started(monkeypatch):
    servers, start = [], prefect_server.LocalServer.__init__

    def note(server, **options):
        start(server, **options)
        servers.append(server)

    monkeypatch.setattr(prefect_server.LocalServer, "__init__", note)
    return servers


def test_no_server_is_started_if_a_variable_names_one(prefect_url, ppcv, server, folder, started):
    write_questions(folder / "q.jsonl", 1)
    assert ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot").code == 0
    assert started == []


@pytest.fixture
def unclaimed(monkeypatch):
    monkeypatch.setattr("ppcv.cli.launching.claim_process", lambda **_: None)
    monkeypatch.setattr("ppcv.flows.runtime.prefect_api.flush_reports", lambda: None)
    monkeypatch.delenv("PREFECT_API_URL")


def test_the_early_server_gives_way_to_one_in_prefects_settings(prefect_url, started, unclaimed):
    from prefect.settings import get_current_settings

    with prefect_ready():
        [early] = started
        assert early._process.returncode == 0
        assert not early._folder.exists()
        assert get_current_settings().api.url == prefect_url


def test_the_early_server_is_the_one_that_a_run_uses(prefect_url, started, unclaimed):
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    with temporary_settings(restore_defaults=[PREFECT_API_URL]), prefect_ready():
        [early] = started
        assert get_current_settings().api.url == early.url
    assert not early._folder.exists()
