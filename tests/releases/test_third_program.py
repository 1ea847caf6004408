"""A user's program, using what release 0.3 added. Add to it; never change what it uses."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ppcv.core.scoring.controls import CONTROLS
from tests.releases.conftest import only_format, open_format
from tests.releases.fixture import plain_model, stand_in
from tests.standins import SMOL, ScriptedModel, StandIn, smol_tokenizer

PLACE = "--db ppcv.duckdb --config ppcv.toml"
MODEL = f"--model {SMOL} --tokenizer {SMOL}"
SETTINGS = """
method = "cot"
max_tokens = 64
stop = ["Question:"]
top_p = 0.9
[prompts]
chat = true
json = {{ template = "{{question}} Level {{level}}." }}
text = {{ template = "{{context}} {{question}}", examples = "words.jsonl", shots = 1 }}
[grader]
server = "{grader}"
rubric = "A response is correct if it names the box."
max_tokens = 8
"""
SUITE = """
server = "{url}"
max_tokens = 64
[suites.plain]
datasets = ["more.jsonl"]
method = "cot"
margin = 0.1
reports = false
"""
FIELDS = {
    "compare": "gate reason message could_fail questions_to_settle margin_to_pass margin",
    "figures": "questions base_accuracy new_accuracy fixed broken difference ci_low ci_high p_value"
    " level more_refused is_gated is_significant_drop finding broken_to_fail smallest_visible_drop",
    "explain": "summary explained unexplained",
    "entry": "entry status headline message gate run_id tag baseline_run_id compare_command margin"
    " methods drift",
    "drift": "status verdict moved replicas odd_servers",
    "import": "run_id status method_accuracy",
}
BASE, WORSE = "plain/more@2027-01-02", "plain/more@2027-01-02.2"

pytestmark = only_format(3)


def has(row, kind):
    assert set(FIELDS[kind].split()) - set(row) == set()
    return row


def fair_grader():
    """Says correct to right controls, and where a gold such as "box 7" is in the response."""

    def next_tokens(prompt, response):
        boxes = re.findall(r"box \d+", prompt)
        is_named = len(set(boxes)) < len(boxes) or any(each.right in prompt for each in CONTROLS)
        return None if response else {"correct" if is_named else " incorrect": 0.9}

    return StandIn(ScriptedModel(smol_tokenizer(), next_tokens))


def test_commands_flags_settings_and_json(shown, ppcv):
    with open_format(2) as archive:
        second = json.load(archive.extractfile("./shown.json"))["flags"]
    used = {name: set(second.get(name, ())) for name in shown["flags"]}

    def call(line, *more, code=0):
        command, *words = line.split()
        used[command] |= set(words)
        outcome = ppcv(command, *more, *words)
        assert outcome.code == code, outcome
        return json.loads(outcome.out) if "--json" in words or "json" in words else outcome.out

    found = has(call(f"compare {BASE} {WORSE} --gate --margin 0.1 --json", code=3), "compare")
    assert (found["gate"], has(found["methods"][0], "figures")["broken"]) == ("regression", 12)
    call(f"report {WORSE} --base {BASE} --out report.html")
    assert "Regression" in Path("report.html").read_text()
    call("export preference_pairs --run baselines --out pairs.jsonl")
    pair = json.loads(Path("pairs.jsonl").read_text().splitlines()[0])
    assert {"prompt", "chosen", "rejected"} <= set(pair)

    log = sorted(Path().glob("samples_sums_*"))[0]
    again = call(f"import {log} --score exact_match,stated --model m --tag stated --json {PLACE}")
    assert has(again, "import")["status"] == "complete"
    assert call("compare good worse --gate --json", code=3)["gate"] == "regression"

    assert "pencils" in call(
        f"data words.jsonl --prompt --kind text --method cot --preset authors {MODEL}"
    )
    Path("said.csv").write_text("response,answer\nIt is 7.,7\nIt is 8.,7\n")
    graded = call("grade said.csv --kind math --scorer mine.py:score --format json")
    assert [row["is_correct"] for row in graded] == [True, False]

    with plain_model(0) as server:
        server.adapters = {"tuned": server.backend}
        explained = has(
            call(
                f"explain {BASE} {WORSE} --server {server.url} {MODEL} --adapter tuned --limit 2"
                f" --json {PLACE}"
            ),
            "explain",
        )
    assert set(shown["views"]["breaking_tokens"]["columns"]) <= set(explained["explained"][0])

    with stand_in() as server, fair_grader() as grader:
        here = f"--server {server.url}"
        call(f"paraphrase words.jsonl --kind text --out reworded.jsonl {here}")
        Path("ppcv.toml").write_text(SETTINGS.format(grader=grader.url))
        own = "--kind math --scorer mine.py:score --json"
        for line, *more in (
            (f"run questions.jsonl {here} {own} --tag mine",),
            (f"rerun mine {own}",),
            (f"ask {here} --gold 5 {own}", "What is 2 plus 3?"),
            (f"run words.jsonl {here} --json",),
            (f"run objects.jsonl {here} --json",),
            (f"run options.jsonl {here} --method likelihood --json",),
            (f"run words.jsonl {here} --kind judged --json",),
            ("rerun latest --stage grade --json",),
        ):
            assert call(line, *more)["method_accuracy"][0]["accuracy"] is not None
    assert call("sql --format json", "select count(judgement) as n from responses")[0]["n"] == 6

    unused = {name: set(flags) - used[name] for name, flags in shown["flags"].items()}
    assert not any(unused.values()), unused
    stored = call("sql --format json", "select settings from runs where tag = 'mine'")
    assert set(shown["settings"]) <= set(json.loads(stored[0]["settings"]))


@pytest.mark.parametrize(("accuracy", "code", "gate"), [(1, 0, "pass"), (0, 3, "regression")])
def test_its_baseline_gates_a_night(shown, ppcv, accuracy, code, gate):
    with plain_model(accuracy) as server:
        Path("ppcv.toml").write_text(SUITE.format(url=server.url))
        outcome = ppcv("nightly", "--json", "--out", "night.xml")
    assert outcome.code == code, outcome
    [entry] = json.loads(outcome.out)["nights"][0]["entries"]
    assert (has(entry, "entry")["gate"], entry["margin"]) == (gate, 0.1)
    assert has(entry["drift"], "drift")["status"] == ("changed" if code else "unchanged")
    cases = ElementTree.parse("night.xml").iter("testcase")
    failed = {case.get("name") for case in cases if case.find("failure") is not None}
    assert ("accuracy" in failed) == bool(code)


def test_python_names(shown, serverless):
    from ppcv import flows

    comparison = flows.compare(BASE, WORSE, margin=0.1, db="ppcv.duckdb")
    assert (comparison.gate, comparison.overlap["shared"]) == ("regression", 12)
    assert (comparison.methods["broken"].to_list(), comparison.flips.height) == ([12], 12)
    assert "name" in comparison.differences.columns
    with plain_model(1) as server:
        Path("ppcv.toml").write_text(SUITE.format(url=server.url))
        [night] = flows.nightly("plain", fresh=False, config=None, db=None)
    [entry] = night.entries
    assert (night.status, entry.drift, len(entry.methods)) == ("success", "unchanged", 1)
    assert night.to_dict()["entries"][0]["run_id"] == entry.run_id
    with stand_in("chat") as server:
        run = flows.evaluate(
            "words.jsonl", server=server.url, method="cot", extra_body={"user": "nightly"}
        )
    assert (run.status, server.requests[-1].body["user"]) == ("complete", "nightly")
