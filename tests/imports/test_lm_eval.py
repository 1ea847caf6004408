"""lm-eval 0.4.13 wrote these samples, about our questions, against a scripted local endpoint.

The results beside them are cut to the keys that are used here.
"""

import json
import shutil
from pathlib import Path

import pytest

from ppcv.core.store.results import query


@pytest.fixture(autouse=True)
def _logs(folder):
    shutil.copytree(Path(__file__).with_name("lm_eval"), folder, dirs_exist_ok=True)


def log(task, model="good"):
    return next(Path(model).glob(f"samples_{task}_*"))


def rewrite(path, change):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row) + "\n" for row in change(rows)))
    return path


def answers(*columns):
    return query(f"select {', '.join(columns)} from final_answers order by question_id::int").rows()


@pytest.mark.parametrize(
    ("task", "score"),
    [
        ("sums", "exact_match,last-number"),
        ("sums", "exact_match,stated"),
        ("shots", "exact_match,last-number"),
        ("votes", "exact_match,last-number"),
        ("picks", "acc,none"),
        ("picks", "acc_norm,none"),
        ("words", "acc,none"),
    ],
)
def test_the_accuracy_is_the_harnesss(ppcv, task, score):
    path = log(task)
    theirs = json.loads(path.with_name(f"results_{path.stem.rpartition('_')[2]}.json").read_text())
    [ours] = json.loads(ppcv("import", path, "--score", score, "--json").out)["method_accuracy"]
    assert ours["accuracy"] == pytest.approx(theirs["results"][task][score])
    assert ours["generated_tokens"] is None
    assert query("select model, dataset, engine from runs").row(0) == ("good", task, "lm-eval")


def test_a_worse_model_is_a_regression_with_its_flips(ppcv):
    for model in ("good", "worse"):
        assert ppcv("import", log("sums", model), "--score", "stated", "--tag", model).code == 0
    outcome = ppcv("compare", "good", "worse", "--gate")
    assert outcome.code == 3
    assert "Broken (8)" in outcome.out
    assert "Crate 8 holds" in outcome.out
    ranked = json.loads(ppcv("leaderboard", "--format", "json").out)
    assert [row["model"] for row in ranked] == ["good", "worse"]
    assert ppcv("report", "worse", "--base", "good", "--out", "page.html").code == 0
    assert "regression" in Path("page.html").read_text().lower()


def test_questions_pair_whatever_the_examples_and_keep_their_columns(ppcv):
    for task in ("shots", "votes"):
        ppcv("import", log(task), "--tag", task)
    assert json.loads(ppcv("compare", "shots", "votes", "--json").out)["overlap"]["shared"] == 12
    assert query("select distinct question, level from questions where ordinal = 0").rows() == [
        ("Crate 1 holds 13 plums and 21 pears. How many fruits is that?", 1)
    ]


def test_each_metric_picks_its_own_option(ppcv):
    for metric in ("acc", "acc_norm"):
        ppcv("import", log("picks"), "--score", metric)
    rows = answers("final_answer", "gold", "is_correct")
    assert len(rows) == 8
    assert all((answer == gold) == is_correct for answer, gold, is_correct in rows)


def test_regrading_finds_the_answer_that_a_filter_lost(ppcv):
    ppcv("import", log("sums"), "--score", "last-number", "--tag", "theirs")
    assert ppcv("rerun", "theirs", "--stage", "decide", "--tag", "ours").code == 0
    [flip] = json.loads(ppcv("compare", "theirs", "ours", "--json").out)["flips"]
    assert (flip["flip"], flip["base_answer"], flip["new_answer"]) == ("fixed", "2", "74")


@pytest.mark.parametrize(
    ("target", "gold"), [("13 + 21\n#### 34", "34"), ("['34', '3 4']", "34 <OR> 3 4"), ("", None)]
)
def test_the_gold_is_the_targets_answer_and_no_verdict_needs_it(ppcv, target, gold):
    ppcv("import", rewrite(log("shots"), lambda rows: [rows[0] | {"target": target}, *rows[1:]]))
    assert answers("gold", "verdict")[0] == (gold, "correct")


def test_a_log_is_one_run_however_it_is_saved(ppcv):
    path = log("shots")
    first = json.loads(ppcv("import", path, "--json").out)["run_id"]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert "imported before" in ppcv("import", path, "--tag", "again").err
    assert query("select run_id, tag from runs").rows() == [(first, "again")]
    assert len(answers("gold")) == 12


def test_what_needs_tokens_says_that_there_are_none(ppcv):
    ppcv("import", log("shots"), "--tag", "it")
    for line in ("drift it", "explain it it", "rerun it --stage solve"):
        outcome = ppcv(*line.split())
        assert (outcome.code, "has no token" in outcome.err) == (2, True), line


def test_a_log_that_lost_lines_cannot_pass(ppcv):
    ppcv("import", log("shots"), "--tag", "whole")
    outcome = ppcv("import", rewrite(log("shots"), lambda rows: rows[:10]))
    assert (outcome.code, "scores 10 of 12 questions" in outcome.err) == (1, True)
    assert ppcv("compare", "whole", "latest", "--gate").code == 1


def test_a_lone_file_needs_its_model_named(ppcv):
    alone = log("shots").rename("mine.jsonl")
    assert "give --model" in ppcv("import", alone).err
    assert ppcv("import", alone, "--model", "m").code == 0
    assert query("select model, dataset from runs").rows() == [("m", "mine")]


@pytest.mark.parametrize(
    ("task", "flags", "change", "message"),
    [
        ("picks", "", list, "Choose one: --score acc,none or --score acc_norm,none"),
        ("picks", "--score f1", list, "no score 'f1'. Choose one: --score acc,none or"),
        ("words", "--score perplexity", list, "line 1: the score perplexity,none is '-1.0', not"),
        ("shots", "", lambda rows: [rows[0] | {"exact_match": [1, 0]}], "not a number from 0 to 1"),
        ("shots", "", lambda rows: [rows[0] | {"exact_match": float("nan")}], "is 'nan', not"),
        (
            "words",
            "--score perplexity",
            lambda rows: [row | {"perplexity": 0.5} for row in rows],
            "a lower perplexity,none is better",
        ),
        ("shots", "", lambda rows: [rows[0] | {"resps": [["\ud83d"]]}], "half of a character"),
        ("shots", "", lambda rows: [], "has no scored samples"),
        ("shots", "", lambda rows: rows * 2, "line 13 is not as lm-eval writes it (document 0 is"),
        ("shots", "", lambda rows: [{"question": "Why?"}], "(it lacks 'doc_id')"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(ppcv, task, flags, change, message):
    outcome = ppcv("import", rewrite(log(task), change), *flags.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in " ".join(outcome.err.split())
    assert not Path("ppcv.duckdb").exists()


def test_other_files_are_refused(ppcv):
    assert "is not a log of samples" in ppcv("import", next(Path("good").glob("results*"))).err
    Path("empty").mkdir()
    assert "holds no log of samples" in ppcv("import", "empty").err
    assert "does not exist" in ppcv("import", "lost.eval").err
