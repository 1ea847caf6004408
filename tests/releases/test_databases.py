"""A database written by a release opens whole, and goes on from where it was."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ppcv.core.store import Database
from ppcv.core.store.results import query
from ppcv.core.store.views import public_views
from tests.releases.conftest import only_format
from tests.releases.fixture import (
    KILLED,
    PARTIAL,
    RUNS,
    SECOND_RUNS,
    THIRD_RUNS,
    rows_of,
    stand_in,
)
from tests.standins import smol_tokenizer

RECHECKS = 5
OLDEST_CLIENT = "duckdb==1.2.2"
_PROMPT_KEYS = ("inputs", "prompt", "input_ids", "text", "messages")
_READ_EVERY_VIEW = """
import duckdb, json, sys
connection = duckdb.connect("ppcv.duckdb", read_only=True)
counts = {view: len(connection.sql(f"from {view}").fetchall()) for view in sys.argv[1:]}
print(json.dumps([duckdb.__version__, counts]))
"""


def was_a_guess(view, row, run):
    """Where a release took an unknown confidence for 0, or a vote's unknown weights for equal."""
    if view.startswith("confidence_"):
        return run["method"] != "ppcv" or run["tag"] in ("partial", "tokenless", "options")
    is_weighted = view in ("budget_answers", "frontier") and row["method"] == "weighted-vote"
    return is_weighted and run["engine"] == "tgi"


def assert_rows_are_kept(shown, but=()):
    runs = {run["run_id"]: run for run in map(json.loads, shown["views"]["runs"]["rows"])}
    runs = {key: run | run["settings"] for key, run in runs.items() if key not in but}
    runs[None] = {}  # A drift check outside a night.
    with Database("ppcv.duckdb").read() as connection:
        connection.execute("set timezone = 'UTC'")
        for view, then in shown["views"].items():
            types = {c: t for c, t, *_ in connection.sql(f"describe {view}").fetchall()}
            assert then["columns"].items() <= types.items(), view
            columns = ", ".join(f'"{column}"' for column in then["columns"])
            old, new = (
                sorted(
                    repr(row)
                    for row in map(read_row, rows)
                    if row["run_id"] in runs
                    and (shown["format"] > 2 or not was_a_guess(view, row, runs[row["run_id"]]))
                )
                for rows in (then["rows"], rows_of(connection, view, columns))
            )
            assert old, view
            assert new == old, view


def read_row(text):
    """With llama.cpp's quantisation in the words that migration 021 gives it."""
    text = re.sub(r"([\d.]+) bits a weight", lambda found: f"{float(found[1]):g}-bit weights", text)
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


def test_every_view_has_the_same_rows(shown):
    assert_rows_are_kept(shown)


@only_format(2)
def test_a_weighted_vote_whose_weights_were_not_kept_has_no_false_frontier(shown):
    found = query("select accuracy from frontier where method = 'weighted-vote'")
    assert 0 not in found["accuracy"].to_list()


@pytest.fixture
def repeat(shown, ppcv, monkeypatch):
    """Run one of the fixture's commands again. Gives its summary, and the questions' requests."""
    monkeypatch.delenv("PPCV_JUDGE")
    if shown["format"] > 1:
        monkeypatch.setenv("PPCV_GENERATED_PRICE", "2")

    def run(command, kind="tgi"):
        with stand_in(kind) as server:
            outcome = ppcv(*command.split(), "--server", server.url, "--json")
        assert outcome.code == 0, outcome
        # llama.cpp and SGLang are sent token ids.
        texts = (
            smol_tokenizer().continuation_text(sent) if isinstance(sent[0], int) else str(sent)
            for body, *_ in server.requests
            for sent in [next(body[key] for key in _PROMPT_KEYS if key in body)]
        )
        asked = zip(texts, server.requests, strict=True)
        return json.loads(outcome.out), [(text, each) for text, each in asked if "pencils" in text]

    return run


def assert_nothing_is_computed(summary, asked, but=None):
    """Only the few questions are asked that show the cache to be this model's."""
    assert len(asked) <= RECHECKS
    assert sum(row["requests"] for row in summary["stage_costs"] if row["stage"] != but) == 0


def assert_accuracy_is_kept(summary, but=None):
    tag = query("select tag from runs where run_id = ?", [summary["run_id"]]).item()
    then = query(
        "from method_accuracy where run_id = (select min(run_id) from runs where tag = ?)", [tag]
    )
    now = {row["method"]: row for row in summary["method_accuracy"]}
    for row in then.drop("run_id").to_dicts():
        assert row["method"] == but or now[row["method"]] == pytest.approx(row)


def test_its_commands_call_no_model_and_its_unfinished_runs_go_on(shown, repeat):
    ids = dict(query("select tag, run_id from runs").rows())
    for command in RUNS:
        summary, asked = repeat(command)
        assert_nothing_is_computed(summary, asked)
        assert_accuracy_is_kept(summary)
    summary, asked = repeat(PARTIAL)
    assert sum(summary["outcomes"].values()) == 6
    assert len([text for text, _ in asked if "ox 5 " not in text]) <= RECHECKS
    summary, asked = repeat(KILLED)
    assert sum(summary["outcomes"].values()) == 12
    assert any("ox 12 " in text for text, _ in asked)
    assert len({re.findall(r"ox (\d+)", text)[-1] for text, _ in asked[RECHECKS:]}) <= 4
    assert_rows_are_kept(shown, but=(ids["partial"], ids["killed"]))


@only_format(2)
@pytest.mark.parametrize("line", SECOND_RUNS, ids=lambda line: line.split()[4])
def test_no_method_or_engine_repeats_a_call(shown, repeat, line):
    kind, _, command = line.partition(" ")
    summary, asked = repeat(command, kind)
    # On TGI, that release's weighted vote never asked for its weights.
    unweighted = "weighted-vote" if kind == "tgi" and "weighted-vote" in command else None
    if unweighted:
        asked = [x for x in asked if not x[1].body["parameters"].get("decoder_input_details")]
    assert_nothing_is_computed(summary, asked, but=unweighted)
    assert_accuracy_is_kept(summary, but=unweighted)


@only_format(3)
@pytest.mark.parametrize("line", THIRD_RUNS, ids=lambda line: line.split()[4])
def test_no_kind_of_answer_repeats_a_call(shown, repeat, line):
    summary, asked = repeat(line.removeprefix("tgi "))
    assert_nothing_is_computed(summary, asked)
    assert_accuracy_is_kept(summary)


@only_format(2)
def test_its_baseline_gates_the_next_night_and_serves_a_drift_check(shown, ppcv, monkeypatch):
    monkeypatch.delenv("PPCV_JUDGE")
    [baseline] = json.loads(ppcv("baseline", "--format", "json").out)
    with stand_in() as server:
        monkeypatch.setenv("PPCV_SERVER", server.url)
        [night] = json.loads(ppcv("nightly", "--json").out)["nights"]
    [entry] = night["entries"]
    assert (night["status"], entry["baseline_run_id"]) == ("success", baseline["run_id"])
    assert entry["drift"]["is_changed"] is False
    pinned = "select sum(requests) from stage_costs where run_id = ? and stage = 'paraphrase'"
    assert query(pinned, [entry["run_id"]]).item() == 0


def test_deciding_its_runs_again_changes_no_verdict(shown, ppcv, serverless):
    for tag in ("baselines", "partial"):
        ppcv("rerun", tag, "--stage", "decide", "--tag", "again")
        old, new = (
            query(
                "select * exclude (run_id) from method_answers where run_id ="
                " (select max(run_id) from runs where tag = ?) order by all",
                [each],
            ).rows()
            for each in (tag, "again")
        )
        # Format 1 scored plain decoding as unparsed where paraphrasing had failed.
        assert new == [tuple("error" if v == "unparsed" else v for v in row) for row in old]


@only_format(1)
def test_a_batch_that_blocked_it_is_set_aside(shown, ppcv):
    outcome = ppcv("prune", "--older-than", 1000, "--db", "blocked.duckdb")
    assert outcome.code == 0
    [rejected] = Path("blocked.duckdb.pending").glob("*.rejected")
    assert f"were set aside in {rejected.resolve()}" in outcome.err
    assert not any(Path("blocked.duckdb.pending").glob("*.batch"))
    assert query("select count(*) from store.attempts", db="blocked.duckdb").item() == 24


@only_format(1)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.8, 0.999])
def test_a_file_cut_short_is_called_damaged_and_left_alone(shown, ppcv, kept):
    file = Path("ppcv.duckdb")
    os.truncate(file, int(file.stat().st_size * kept))
    before = file.read_bytes()
    for command in ("runs", "report latest", "prune --older-than 0", "export runs"):
        outcome = ppcv(*command.split())
        assert (outcome.code, outcome.out) == (2, "")
        assert "is damaged: it is cut short" in outcome.err
        assert "restore a backup" in outcome.err
    assert file.read_bytes() == before
    assert not Path("ppcv.duckdb.wal").exists()


@only_format(3)
def test_the_oldest_promised_client_reads_every_view(shown, tmp_path):
    counts = {view: query(f"select count(*) from {view}").item() for view in public_views()}
    client = tmp_path / "client"
    install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", client]
    subprocess.run([*install, OLDEST_CLIENT, "pytz"], check=True)
    printed = subprocess.run(
        [sys.executable, "-c", _READ_EVERY_VIEW, *counts],
        env=os.environ | {"PYTHONPATH": str(client)},
        capture_output=True,
        text=True,
    )
    assert printed.returncode == 0, printed.stderr
    assert json.loads(printed.stdout) == [OLDEST_CLIENT.partition("==")[2], counts]
