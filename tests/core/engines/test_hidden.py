"""The values of extra_body, which reach the server and nothing that is stored."""

import json
import pickle

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import content_key
from ppcv.core.model.settings import Settings, hidden
from ppcv.core.store.views import list_sql, read_sql

SECRET = 'sk-"5f0c1d9e77ab-é'
BODY = {"auth": {"key": SECRET, "pin": 48151623}, "only": ["one"], "min_p": 0.1234567, "k": 40}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(codec="utf-8"), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture(autouse=True)
def known(monkeypatch):
    monkeypatch.setattr(hidden, "_values", {})
    return hidden._values


@settings(derandomize=True, deadline=None, max_examples=100)
@given(JSON)
def test_hiding_is_undone_and_changes_nothing_twice(value):
    once = hidden.hide(value)
    assert hidden.hide(once) == once
    assert hidden.reveal(once) == value


def test_settings_show_no_value_and_keep_the_model_s_identity():
    model = Settings(extra_body=BODY, grader={"extra_body": BODY})
    shown = model.model_dump_json() + repr(model)
    assert not [each for each in ("5f0c1d9e77ab", "48151623", '"one"') if each in shown]
    assert (model.extra_body["min_p"], model.extra_body["k"]) == (0.1234567, 40)
    assert model.identity_version == f"None+{content_key(BODY)}"
    other = Settings(extra_body=BODY | {"only": ["two"]})
    assert other.extra_body["only"] != model.extra_body["only"]
    assert other.identity_version != model.identity_version


def test_a_stored_run_needs_its_values_given_again(known):
    stored = Settings(extra_body=BODY).model_dump_json()
    known.clear()
    rerun = Settings.model_validate_json(stored)
    with pytest.raises(InputError, match=r"extra_body\.auth\.key.*again in ppcv\.toml"):
        hidden.reveal(rerun.extra_body)
    hidden.hide_extra_bodies({"suites": {"math": {"models": [{"extra_body": BODY}]}}})
    assert hidden.reveal(rerun.extra_body) == BODY


def test_a_value_may_come_from_a_variable(monkeypatch):
    body = {"key": "${GATEWAY_KEY}", "header": "Bearer ${GATEWAY_KEY}"}
    with pytest.raises(InputError, match="GATEWAY_KEY, which is not set"):
        hidden.reveal(Settings(extra_body=body).extra_body)
    monkeypatch.setenv("GATEWAY_KEY", SECRET)
    stored = Settings(extra_body=body).extra_body
    assert hidden.reveal(stored) == {"key": SECRET, "header": f"Bearer {SECRET}"}
    assert stored["key"] == hidden.hide(SECRET)
    assert not hidden.lacks_variable(stored)
    monkeypatch.delenv("GATEWAY_KEY")
    assert hidden.lacks_variable(hidden.hide(body))


def test_a_worker_gets_the_values(known):
    sent = pickle.dumps(Settings(paraphraser={"extra_body": BODY}))
    known.clear()
    assert hidden.reveal(pickle.loads(sent).paraphraser.extra_body) == BODY


def test_an_older_database_gets_the_same_placeholders():
    given = {"extra_body": BODY, "grader": {"extra_body": BODY}}
    given["paraphraser"] = {"extra_body": {"user": "someone"}}
    lines = [f"grader.extra_body.auth.key: unset -> {json.dumps(SECRET)}", "seed: 0 -> 1"]
    with duckdb.connect() as old:
        old.execute("create schema store")
        for name in list_sql("migrations"):
            if name.startswith("016"):
                old.execute(
                    "insert into store.runs by name select 'r' run_id, ? settings, ? message,"
                    " ? served, 'failed' status, 'm' model, 'm' model_id, '' dataset,"
                    " '' fingerprint,"
                    " 1 question_count, '0.3.0' as release, 1 rule_version, '1' grader_version,"
                    " now() started_at",
                    [
                        json.dumps(given),
                        f"HTTP 400: {SECRET}?",
                        '{"quantization": "8.50 bits a weight"}',
                    ],
                )
                old.execute(
                    "insert into store.night_verdicts by name select 's' suite, 'n' night,"
                    " 'e' entry, now() decided_at, 'success' status, '' headline, '' message,"
                    " '[]' methods, ? evidence",
                    [json.dumps({"What differs": lines})],
                )
            old.execute(read_sql(f"migrations/{name}.sql"))
        [(stored, message, served)] = old.sql(
            "select settings, message, served from store.runs"
        ).fetchall()
        [(evidence,)] = old.sql("select evidence from store.night_verdicts").fetchall()
    assert json.loads(stored) == hidden.hide_extra_bodies(given)
    assert (message, json.loads(served)) == (
        "HTTP 400: [hidden]?",
        {"quantization": "8.5-bit weights"},
    )
    assert json.loads(evidence)["What differs"] == ["grader.extra_body.auth.key: changed", lines[1]]
