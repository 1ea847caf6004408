"""The command starts Prefect's server before it knows whether a profile names another."""

import pytest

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


def test_no_server_is_started_if_a_variable_names_one(ppcv, server, folder, started):
    write_questions(folder / "q.jsonl", 1)
    assert ppcv("run", "q.jsonl", "--server", server.url, "--method", "cot").code == 0
    assert started == []


def test_the_early_server_gives_way_to_one_in_prefects_settings(prefect_url, started, monkeypatch):
    from prefect.settings import get_current_settings

    from ppcv.flows.runtime.prefect_api import prefect_api

    monkeypatch.delenv("PREFECT_API_URL")
    with prefect_server.starting_ahead(), prefect_api() as api, api.connected():
        [early] = started
        assert early._process.returncode == 0
        assert not early._folder.exists()
        assert get_current_settings().api.url == prefect_url


def test_the_early_server_is_the_one_that_a_run_uses(prefect_url, started, monkeypatch):
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    from ppcv.flows.runtime.prefect_api import prefect_api

    monkeypatch.delenv("PREFECT_API_URL")
    monkeypatch.setattr("ppcv.flows.runtime.prefect_api.flush_reports", lambda: None)
    with (
        temporary_settings(restore_defaults=[PREFECT_API_URL]),
        prefect_server.starting_ahead(),
        prefect_api() as api,
        api.connected(),
    ):
        [early] = started
        assert get_current_settings().api.url == early.url
    assert not early._folder.exists()
