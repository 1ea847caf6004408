"""Keys and the values of extra_body go into requests, and nowhere else."""

import json
import logging
import time

import httpx
import polars as pl
import pytest

from ppcv.core.model.settings import hidden
from ppcv.core.model.settings.secrets import refuse_secrets
from ppcv.core.store.results import load_run, query
from tests.conftest import on_prefect, write_questions
from tests.flows.reliability.common import command, model
from tests.standins import StandIn

KEY, HUB_TOKEN = "key-5f0c1d9e77ab", "hf_never4a1b2c3d4e5f"


@pytest.fixture
def lasting_prefect(serverless, tmp_path_factory):
    """Unlike a temporary server, it records task runs."""

    from ppcv.core.runtime.prefect_server import LocalServer
    from ppcv.flows.runtime.prefect_api import flush_reports

    # Prefect's reporting threads keep to the server that they began with.
    flush_reports()
    server = LocalServer(home=tmp_path_factory.mktemp("lasting"))
    try:
        server.wait_until_ready()
        with on_prefect(server.url):
            yield server.url
    finally:
        flush_reports()
        server.close()


def prefect_records(url, run_id):
    def find(route, **filters):
        return httpx.post(f"{url}/{route}/filter", json=filters).raise_for_status().json()

    [flow_run] = find("flow_runs", flow_runs={"name": {"any_": [run_id]}})
    own = {"any_": [flow_run["id"]]}
    deadline, last = time.monotonic() + 120, {"name": {"like_": "decide"}}
    while not find("task_runs", flow_runs={"id": own}, task_runs=last):
        assert time.monotonic() < deadline, "the task runs were not recorded"
        time.sleep(0.2)
    logs = find("logs", logs={"flow_run_id": own})
    return [flow_run, logs, *(find(r, flow_runs={"id": own}) for r in ("task_runs", "artifacts"))]


def written_texts(folder):
    tables = query("select table_name from duckdb_tables() where schema_name = 'store'")
    texts = [query(f"from store.{table}").write_ndjson() for table in tables["table_name"]]
    texts += [repr(pl.read_parquet(path).rows()) for path in folder.rglob("*.parquet")]
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".toml"]
    return texts + [path.read_text("latin-1") for path in files]


def test_no_key_is_stored_or_shown(ppcv, server, folder, lasting_prefect, monkeypatch, caplog):
    from ppcv.flows.runtime.prefect_api import flush_reports

    monkeypatch.setenv("PPCV_API_KEY", KEY)
    monkeypatch.setenv("HF_TOKEN", HUB_TOKEN)
    caplog.set_level(logging.DEBUG)
    server.api_key = KEY
    # An error is stored and logged, so it is a way for a key to get out.
    server.fault = lambda body: 422 if "ox 2 " in body["inputs"] else None
    outcomes = [ppcv(*command(server)), ppcv("report", "latest", "--out", "report.html")]
    assert [outcome.code for outcome in outcomes] == [1, 0]
    assert server.authorizations == {f"Bearer {KEY}"}
    flush_reports()

    texts = [*written_texts(folder), repr(outcomes), caplog.text]
    texts.append(json.dumps(prefect_records(lasting_prefect, load_run().run_id)))
    assert not [text for text in texts if KEY in text or HUB_TOKEN in text]


def test_a_key_in_extra_body_is_not_stored_and_its_change_shows(ppcv, folder, monkeypatch, caplog):
    def configure(key):
        (folder / "ppcv.toml").write_text(
            f'[suites.s]\ndatasets = ["questions.jsonl"]\nmethod = "cot"\nparquet = "tables"\n'
            f'models = [{{ server = "{server.url}", extra_body = {{ auth.key = "{key}" }} }}]\n'
        )

    def afresh(*arguments):
        monkeypatch.setattr(hidden, "_values", {})
        return ppcv(*arguments)

    write_questions(folder / "questions.jsonl", 3)
    caplog.set_level(logging.DEBUG)
    with StandIn(model(), "chat") as server:
        configure(KEY)
        outcomes, first = [afresh("nightly")], load_run()
        monkeypatch.setenv("GATEWAY_KEY", f"{KEY}-2")
        configure("${GATEWAY_KEY}")
        outcomes.append(afresh("nightly", "--out", "night.md", "--out", "night.xml"))
        second = load_run()
        outcomes.append(afresh("compare", first.run_id, second.run_id))
        outcomes.append(afresh("rerun", second.run_id, "--stage", "solve"))
        outcomes.append(afresh("drift", second.run_id))
        assert {each.body["auth"]["key"] for each in server.requests} == {KEY, f"{KEY}-2"}
        outcomes.append(afresh("rerun", first.run_id, "--stage", "solve"))
    assert [outcome.code for outcome in outcomes] == [0, 0, 0, 0, 0, 2]
    assert 'extra_body.auth.key: "[hidden ' in outcomes[2].out
    assert "Give that value again" in outcomes[-1].err
    assert query("select count(distinct model_id) from runs").item() == 2
    assert not [
        text for text in (*written_texts(folder), repr(outcomes), caplog.text) if KEY in text
    ]


def test_prefect_stores_no_value_of_extra_body(server):
    from prefect import get_client

    from ppcv.flows import evaluate

    with StandIn(model(), "chat") as endpoint:
        run = evaluate("questions.jsonl", server=endpoint.url, method="cot", extra_body={"k": KEY})
    with get_client(sync_client=True) as client:
        [flow_run] = [each for each in client.read_flow_runs() if each.name == run.run_id]
    assert flow_run.parameters["settings"]["extra_body"] == {"k": hidden.hide(KEY)}


def test_a_key_in_a_url_is_refused_and_not_echoed(ppcv, server):
    outcome = ppcv("run", "demo", "--server", server.url.replace("//", f"//me:{KEY}@"))
    assert outcome.code == 2
    assert "PPCV_API_KEY" in outcome.err
    assert KEY not in outcome.err + outcome.out


@pytest.mark.parametrize("label", [f"https://ci:{KEY}@example.com/x.git", "sk-proj-" + "a1" * 20])
def test_a_label_with_a_key_is_refused_and_not_echoed(ppcv, server, label):
    outcome = ppcv("run", "demo", "--server", server.url, "--meta", f"repo={label}")
    assert (outcome.code, "password or key" in outcome.err) == (2, True)
    assert label not in outcome.err + outcome.out


@pytest.mark.parametrize(
    "table",
    [
        'meta = { api_key = "hunter2" }',
        'meta = { DB-Password = "hunter2" }',
        'prompts = { chat_options = { token = "hunter2" } }',
        'prompts = { chat_options = { headers = [{ x-api-key = "hunter2" }] } }',
        'prompts = { chat_options = { url = "https://me:hunter2@example.com" } }',
    ],
)
def test_a_key_in_a_table_that_is_stored_is_refused_and_not_echoed(ppcv, server, folder, table):
    (folder / "ppcv.toml").write_text(table)
    outcome = ppcv("run", "demo", "--server", server.url)
    assert (outcome.code, "password or key" in outcome.err) == (2, True)
    assert "hunter2" not in outcome.err + outcome.out


def test_names_that_only_resemble_a_secrets_are_kept():
    table = {"bos_token": "<s>", "issue_key": "AB-1", "max_tokens": "9", "secretary": "x"}
    assert refuse_secrets(table) == table
