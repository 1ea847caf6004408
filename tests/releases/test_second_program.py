"""A user's program, using what release 0.2 added. Add to it; never change what it uses."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from xlsxwriter import Workbook

from tests.releases.conftest import only_format, open_format
from tests.releases.fixture import stand_in
from tests.standins import SMOL, SimulatedModel, smol_tokenizer

PLACE = "--db ppcv.duckdb --config ppcv.toml"
FILE = "--column question=question --encoding utf-8 --sheet Sheet1 --decimal point"
MODEL = f"--model {SMOL} --tokenizer {SMOL} --adapter tuned"
SETTINGS = """
server = "{url}"
paraphrases = 2
top_k = 3
max_tokens = 64
judge = "rules"
requests_per_minute = 60000
fork_when_stable = true
tie_weights = "authors"
prompt_price = 1
generated_price = 2
[paraphraser]
server = "{url}"
requests_per_minute = 60000
[prompts]
thinking = false
chat_options = {{ reasoning_effort = "low" }}
[suites.math]
datasets = ["questions.jsonl"]
fail_on_drift = false
"""
FIELDS = {
    "compare": "could_fail",
    "drift": "verdict moved replicas odd_servers",
    "vet": "id rejection score",
    "dry run": "projected_cost",
    "leaderboard": "dataset value model run_id tag status questions accuracy ci_low ci_high"
    " tokens_per_question cost_per_question reworded_questions mean_paraphrases original_accuracy"
    " paraphrase_accuracy every_wording_accuracy any_wording_accuracy changed_share"
    " changed_share_ci_low changed_share_ci_high unanswered_share differences",
    "differences": "other_run_id measure questions difference ci_low ci_high p_value"
    " adjusted_p_value is_significant",
}

pytestmark = only_format(2)


def has(row, kind):
    assert set(FIELDS[kind].split()) - set(row) == set()
    return row


def cases(file):
    return [case.get("name") for case in ElementTree.parse(file).iter("testcase")]


def test_commands_flags_settings_and_json(shown, ppcv):
    with open_format(1) as archive:
        first = json.load(archive.extractfile("./shown.json"))["flags"]
    used = {name: set(first.get(name, ())) for name in shown["flags"]}

    def call(line, *more, code=0):
        command, *words = line.split()
        used[command] |= set(words)
        outcome = ppcv(command, *more, *words)
        assert outcome.code == code, outcome
        return json.loads(outcome.out) if "json" in line.replace("jsonl", "") else outcome.out

    call("sql --out tags.csv", "select tag from runs")
    assert "baselines" in Path("tags.csv").read_text()
    has(call("compare baselines wider --json --out gate.xml --out gate.md"), "compare")
    assert cases("gate.xml") == ["accuracy"]
    assert "wider" in Path("gate.md").read_text()
    ranked = call(f"leaderboard baselines votes --format json {PLACE}")
    has(has(ranked[0], "leaderboard")["differences"][0], "differences")
    assert "|" in call("leaderboard --by level --format markdown")
    assert "<table" in call("leaderboard --format html")

    rows = [json.loads(line) for line in Path("reworded.jsonl").read_text().splitlines()]
    with Workbook("questions.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "answer", "paraphrase_1"])
        for at, row in enumerate(rows, 1):
            sheet.write_row(at, 0, [row["question"], row["answer"], row["paraphrases"][0]])
    vetted = call(f"vet questions.xlsx {FILE} --format json --config ppcv.toml")
    assert has(vetted[0], "vet")["rejection"] is None
    Path("bad.csv").write_text("question,answer\nWhat is 2 plus 3?,5\n,6\n")
    assert len(call("data bad.csv --skip-bad-rows --format json")) == 1

    tuned = SimulatedModel(smol_tokenizer(), sound=0.4, length=12, weights=1)
    with stand_in(adapters={"tuned": tuned}) as server:
        drift = f"drift reworded --server {server.url} --limit 8 --gate --json {PLACE}"
        same = has(call(f"{drift} --out drift.xml"), "drift")
        assert set(shown["views"]["drift_checks"]["columns"]) <= set(same)
        assert (same["is_changed"], cases("drift.xml")) == (False, ["drift"])
        assert call(f"{drift} {MODEL}", code=3)["is_changed"]
        call(
            f"paraphrase questions.xlsx --out mine.jsonl {FILE} {MODEL} {PLACE} --limit 2 --sample"
            f" --skip-bad-rows --seed 1 --server {server.url} --model-version v1 --paraphrases 1"
            " --concurrency 4"
        )
        assert len(Path("mine.jsonl").read_text().splitlines()) == 2

        Path("ppcv.toml").write_text(SETTINGS.format(url=server.url))
        own = "--preset authors --rule least.sql --json"
        has(call(f"run bad.csv --skip-bad-rows {own} --dry-run")["stages"][0], "dry run")
        for line, *more in (
            (f"run bad.csv --skip-bad-rows {own} --tag mine",),
            (f"rerun mine --skip-bad-rows {own}",),
            (f"ask --gold 5 {own}", "What is 2 plus 3?"),
        ):
            scores = {row["method"]: row for row in call(line, *more)["method_accuracy"]}
            assert set(scores) == {"cot", "ppcv", "least"}
            assert set(shown["views"]["method_accuracy"]["columns"]) - set(scores["cot"]) == {
                "run_id"
            }
            assert scores["cot"]["cost"] > 0
        [night] = call("nightly --json --out night.xml")["nights"]
    has(night["entries"][0]["drift"], "drift")
    assert cases("night.xml") == ["accuracy", "drift"]

    unused = {name: set(flags) - used[name] for name, flags in shown["flags"].items()}
    assert not any(unused.values()), unused
    stored = call("sql --format json", "select settings from runs where tag = 'mine'")
    assert set(shown["settings"]) <= set(json.loads(stored[0]["settings"]))


def test_python_names(shown, serverless):
    from ppcv import flows

    again = flows.rerun("baselines", stage="decide", rule="least.sql")
    assert "least" in again.method_accuracy["method"]
    assert flows.compare("baselines", again.run_id).to_dict()["could_fail"] is False
    budget = {"method": "cot", "prompts": {"thinking": True, "thinking_budget": 8}}
    with stand_in("chat") as server, pytest.raises(flows.InputError, match="budget"):
        flows.evaluate("questions.jsonl", server=server.url, **budget)
