"""What a user does every day, through the command line."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys

import duckdb
import polars as pl
import pytest

from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.standins import simulated_questions

LIGHT = ("--paraphrases", 2, "--top-k", 2, "--max-tokens", 64)


def rows(ppcv, query):
    return json.loads(ppcv("sql", query, "--format", "json").out)


def test_a_changed_gold_is_noticed_and_a_rerun_finds_its_own_stage(ppcv, server, folder):
    asked = simulated_questions(3)
    command = ("run", write_questions(folder / "q.jsonl", asked), "--server", server.url, *LIGHT)
    ppcv(*command)
    wider = ppcv("rerun", "latest", "--top-k", 3, "--weight-lambda", 1)
    assert "from the 'candidates' stage" in wider.out
    assert "has changed" not in wider.err
    write_questions(folder / "q.jsonl", [asked[0] | {"answer": "7"}, *asked[1:]])
    stale = ppcv("rerun", "latest")
    assert "from the 'decide' stage" in stale.out
    assert "with 1 other gold, but a rerun keeps" in stale.err
    assert "repeat `ppcv run`" in stale.err
    again = json.loads(ppcv(*command, "--json").out)
    assert sum(stage["requests"] for stage in again["stage_costs"]) == 0
    assert "Gold: 7" in ppcv("show", "latest", "box-1").out


def test_each_call_has_its_prompt_its_latency_and_its_price(ppcv, server, folder):
    (folder / "ppcv.toml").write_text("prompt_price = 200\ngenerated_price = 1000\n")
    server.token_seconds = 0.002
    command = ("run", write_questions(folder / "q.jsonl", 2), "--server", server.url, *LIGHT)
    printed = ppcv(*command).out
    calls = rows(ppcv, "from calls")
    sent = [each.body["inputs"] for each in server.requests if "pencils" in each.body["inputs"]]
    assert sorted(call["prompt"] for call in calls) == sorted(sent)
    assert all(call["latency"] >= 0.002 * call["generated_tokens"] for call in calls)
    total = sum(call["prompt_tokens"] / 5000 + call["generated_tokens"] / 1000 for call in calls)
    sources = ("calls", "stage_costs", "method_accuracy", "method_answers")
    for source in sources:
        where = "where method = 'ppcv'" * source.startswith("method")
        assert rows(ppcv, f"select sum(cost) as c from {source} {where}") == [
            {"c": pytest.approx(total)}
        ]
    assert f"{total:.3f}" in printed
    assert "Cost" in ppcv("leaderboard").out
    ppcv("report", "latest", "--out", "report.html")
    assert f"<b>{total:.3f}</b>" in (folder / "report.html").read_text()
    planned = json.loads(ppcv(*command, "--seed", 1, "--fresh", "--dry-run", "--json").out)
    assert sum(stage["projected_cost"] for stage in planned["stages"]) == pytest.approx(
        total, rel=0.1
    )


def test_later_nights_cost_what_the_first_did(ppcv, server, folder):
    write_questions(folder / "q.jsonl", 2)
    suite = f'server = "{server.url}"\ntop_k = 2\n[suites.s]\ndatasets = ["q.jsonl"]\n'
    (folder / "ppcv.toml").write_text(f"generated_price = 1000\n{suite}reports = false")
    ppcv("nightly")
    ppcv("nightly")
    ppcv("rerun", "latest", "--stage", "rollout")
    costs = rows(
        ppcv, "select generated_tokens, prompt_tokens from method_accuracy where method = 'ppcv'"
    )
    assert costs == [costs[0]] * 3
    stages = rows(
        ppcv, "select sum(cost) as paid, sum(cached_cost) as saved from stage_costs group by run_id"
    )
    whole = pytest.approx(costs[0]["generated_tokens"] / 1000)
    assert [each["paid"] + each["saved"] for each in stages] == [whole] * 3
    assert sum(each["saved"] > 0 for each in stages) == 2


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    database = Database(tmp_path_factory.mktemp("empty") / "ppcv.duckdb")
    database.create()
    return database.path


@pytest.fixture
def empty(folder, empty_store):
    shutil.copy(empty_store, folder)


def test_every_type_prints_in_every_format(ppcv, empty):
    query = "select * exclude (large_enum, empty_struct) from test_all_types()"
    for form in ("table", "csv", "json"):
        assert ppcv("sql", query, "--format", form).code == 0
    assert ppcv("sql", query, "--out", "all.parquet").code == 0
    assert pl.read_parquet("all.parquet").height == len(duckdb.sql(query).select("1").fetchall())


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("'2026-01-02 03:04:05.5'::timestamp - '2026-01-01'::timestamp", "1 day 03:04:05.5"),
        (f"{2**127 - 1}::hugeint", str(2**127 - 1)),
        (f"{2**128 - 1}::uhugeint", str(2**128 - 1)),
        (f"'{10**50 + 1}'::bignum", str(10**50 + 1)),
        (f"{10**38 - 1}::hugeint", str(10**38 - 1)),
        ("1 / 3", "0.3333333333333333"),
        ("'infinity'::date", "infinity"),
        ("'12:00:00+02'::timetz", "12:00:00+02"),
        ("'0101'::bit", "0101"),
    ],
)
def test_values_print_exactly(ppcv, empty, value, text):
    query = f"select {value} as v"
    assert ppcv("sql", query).out.splitlines()[-1].strip() == text
    assert next(csv.DictReader(io.StringIO(ppcv("sql", query, "--format", "csv").out)))["v"] == text
    assert str(rows(ppcv, query)[0]["v"]) == text


def test_a_result_as_parquet_keeps_its_types(ppcv, empty):
    assert "needs a file" in ppcv("sql", "select 1", "--format", "parquet").err
    ppcv("sql", "select 1 as n, date '2026-01-02' as day", "--format", "parquet", "--out", "result")
    assert pl.read_parquet("result").schema == {"n": pl.Int32, "day": pl.Date}


def test_a_day_that_never_comes_is_refused(ppcv, folder):
    (folder / "ppcv.toml").write_text('[suites.s]\ndatasets = ["demo"]\ncron = "0 2 30 2 *"\n')
    outcome = ppcv("schedule")
    assert (outcome.code, "names a day that never comes" in outcome.err) == (2, True)


def test_any_character_prints_in_an_ascii_locale(folder):
    write_questions(folder / "q.jsonl", [{"question": "How old is Zoë?", "answer": 3}])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "ppcv.cli", "data", "q.jsonl"]
    assert "Zoë" in subprocess.check_output(command, env=ascii_only).decode()
