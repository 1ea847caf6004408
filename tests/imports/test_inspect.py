import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from ppcv.core.datasets import limits
from ppcv.core.store.results import query

logs = pytest.importorskip("inspect_ai.log")
pytestmark = pytest.mark.usefixtures("folder")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    written = tmp_path_factory.mktemp("logs")
    own = os.environ | {"XDG_DATA_HOME": str(written), "XDG_CACHE_HOME": str(written)}
    script = Path(__file__).with_name("tasks.py")
    subprocess.run([sys.executable, script], cwd=written, env=own, check=True)
    return lambda name: next((written / name).glob("*_*"))


def accuracy(outcome):
    return json.loads(outcome.out)["method_accuracy"][0]


@pytest.mark.parametrize(
    ("name", "score"),
    [("sums", "match"), ("sums", "includes"), ("epochs", "match"), ("picks", "choice")],
)
def test_the_accuracy_and_tokens_are_the_harnesss(ppcv, log, name, score):
    theirs = logs.read_eval_log(log(name), header_only=True)
    [metrics] = [each.metrics for each in theirs.results.scores if each.name == score]
    [usage] = theirs.stats.model_usage.values()
    ours = accuracy(ppcv("import", log(name), "--score", score, "--json"))
    assert 0 < ours["accuracy"] == pytest.approx(metrics["accuracy"].value)
    assert ours["prompt_tokens"] == usage.input_tokens
    assert ours["generated_tokens"] == usage.output_tokens
    assert query("select model, engine from runs").rows() == [("mockllm/model", "inspect_ai")]


def test_epochs_count_once_by_their_mean_and_are_all_regraded(ppcv, log):
    ppcv("import", log("epochs"))
    scores = "select score from method_answers where run_id = ? order by question_id"
    theirs = query("select run_id from runs").item()
    ours = json.loads(ppcv("rerun", theirs, "--stage", "decide", "--json").out)["run_id"]
    assert query(scores, [theirs])["score"].to_list() == pytest.approx([1, 0, 2 / 3, 0])
    assert query(scores, [ours])["score"].to_list() == pytest.approx([1, 1, 2 / 3, 0])


def test_a_task_with_one_prompt_and_no_golds_is_gated_by_sample(ppcv, log):
    passes = accuracy(ppcv("import", log("agent"), "--score", "passes", "--tag", "a", "--json"))
    assert (passes["distinct_questions"], passes["accuracy"], passes["wrong"]) == (4, 0.5, 2)
    assert accuracy(ppcv("import", log("agent"), "--score", "part", "--json"))["accuracy"] == 0.5
    [method] = json.loads(ppcv("compare", "a", "latest", "--json").out)["methods"]
    assert (method["questions"], method["difference"]) == (4, 0)


def test_unscored_samples_are_errors_of_a_partial_run(ppcv, log):
    outcome = ppcv("import", log("fragile"), "--json")
    assert (outcome.code, accuracy(outcome)["errors"]) == (1, 2)
    assert "2 of 4 samples have no score" in outcome.err
    assert "the sandbox died" in query("select error from questions where ordinal = 1").item()


def test_either_format_is_the_same_run_and_its_code_is_never_loaded(ppcv, log):
    Path("trap.py").write_text("open('sprung', 'w')")
    read = logs.read_eval_log(log("epochs"))
    read.eval.task_file, read.eval.solver = "trap.py", "trap.py@solve"
    read.eval.scorers[0].name = "trap.py@score"
    logs.write_eval_log(read, "converted.json")
    assert ppcv("import", "converted.json").code == ppcv("import", log("epochs")).code == 0
    assert query("from runs").height == 1
    assert not Path("sprung").exists()


def test_shuffled_options_pair_and_keep_their_own_golds(ppcv, log):
    for seed in "12":
        assert accuracy(ppcv("import", log(f"shuffled-{seed}"), "--tag", seed, "--json"))
    assert query("select count(distinct choices) from questions").item() > 1
    assert query("select distinct choices[ascii(gold) - 64] from questions").rows() == [("red",)]
    compared = json.loads(ppcv("compare", "1", "2", "--json").out)
    [method] = compared["methods"]
    assert (method["questions"], method["broken"], compared["flips"]) == (6, 0, [])
    meta = json.loads(query("select meta from runs where tag = '2'").item())
    assert (meta["step"], "api_key" in meta, "inspect_ai_version" in meta) == ("1000", False, True)


def test_invalidated_samples_have_no_score(ppcv, log):
    read = logs.read_eval_log(log("picks"))
    why = logs.ProvenanceData(author="me", reason="the answer leaked")
    logs.write_eval_log(logs.invalidate_samples(read, [read.samples[0].uuid], why), "it.eval")
    outcome = ppcv("import", "it.eval", "--json")
    assert (outcome.code, accuracy(outcome)["errors"], accuracy(outcome)["correct"]) == (1, 1, 1)
    assert "the answer leaked" in query("select error from questions where ordinal = 0").item()


def test_an_eval_set_is_one_run_of_each_tasks_last_attempt(ppcv, log):
    shutil.copytree(log("set").parent, "set")
    [sums] = Path("set").glob("*_sums_*")
    failed = logs.read_eval_log(sums)
    failed.status, failed.samples, failed.eval.created = "error", [], "2020-01-01T00:00:00+00:00"
    logs.write_eval_log(failed, "set/2020-01-01T00-00-00_sums_first.eval")
    assert ppcv("import", "set", "--tag", "whole").code == 0
    tasks = "select task, count(*) from questions group by all order by all"
    assert query(tasks).rows() == [("picks", 3), ("sums", 4)]
    sums.unlink()
    outcome = ppcv("import", "set")
    assert (outcome.code, "sums: The log's status is error." in outcome.err) == (1, True)
    next(Path("set").glob("*_sums_*")).unlink()
    outcome = ppcv("import", "set")
    assert (outcome.code, "has no log of 'sums'" in outcome.err) == (1, True)


def test_a_log_past_the_limits_is_refused_unread(ppcv, log, monkeypatch):
    text = log("sums").read_text()
    deep = '"metadata": {"a": ' + "[" * 5000 + "]" * 5000 + ", "
    for name, field in (("sample.json", '"metadata": {\n        "n"'), ("head.json", "")):
        at = text.index(field) if field else text.index('"eval": {') + 9
        nested = deep + '"n"' if field else deep + '"b": 1},'
        Path(name).write_text(text[:at] + nested + text[at + len(field) :])
        outcome = ppcv("import", name, "--score", "match")
        assert (outcome.code, name in outcome.err) == (2, True)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with ZipFile("bomb.eval", "w", ZIP_DEFLATED) as archive:
        archive.writestr("header.json", " " * 20_000)
    for path in ("bomb.eval", log("sums")):
        assert "is over the limit" in ppcv("import", path).err


def test_an_unfinished_log_is_a_partial_run(ppcv, log):
    read = logs.read_eval_log(log("epochs"))
    read.status = "cancelled"
    logs.write_eval_log(read, "cancelled.eval")
    outcome = ppcv("import", "cancelled.eval")
    assert (outcome.code, "status is cancelled" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("sums", "", "Choose one: --score "),
        ("agent", "--score steps", "sample 1: the score checks,steps is '5', not a number from 0"),
        ("agent", "--score mood", "is 'fine', not a number"),
        ("bare", "", "has no scored samples"),
    ],
)
def test_a_log_that_cannot_be_gated_is_refused(ppcv, log, name, flags, message):
    outcome = ppcv("import", log(name), *flags.split())
    assert outcome.code == 2
    assert message in " ".join(outcome.err.split())


@pytest.mark.parametrize("name", ["sums", "epochs"])
@pytest.mark.parametrize("damage", ["empty", "cut", "hole", "other"])
def test_a_damaged_file_is_refused(ppcv, log, name, damage):
    whole, half = log(name).read_bytes(), log(name).stat().st_size // 2
    hole = whole[:half] + bytes(300) + whole[half + 300 :]
    file = Path("damaged").with_suffix(log(name).suffix)
    file.write_bytes({"empty": b"", "cut": whole[:half], "hole": hole, "other": b"[1]"}[damage])
    outcome = ppcv("import", file)
    assert (outcome.code, "inspect_ai cannot read" in outcome.err) == (2, True)


def test_without_the_extra_it_says_how_to_get_it(ppcv, log, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai", None)
    assert "ppcv[inspect]" in ppcv("import", log("picks")).err
