"""Folders of lm-eval's logs, and the layouts of its public tasks.

lm-eval 0.4.13 wrote lm_eval_groups about our own rows: `good` and `worse` against a scripted local
endpoint, and `shots0` and `shots2` with its dummy model and its own definitions of WinoGrande,
PIQA, TriviaQA, DROP and truthfulqa_mc2 (whose fixed examples are cut out). The results are cut to
the keys that are read. `cases` is written in lm-eval's layouts.
"""

import json
import shutil
from pathlib import Path

import pytest

from ppcv.core.datasets import limits
from ppcv.core.datasets.logs import read_logs
from ppcv.core.store import Database
from ppcv.core.store.results import query
from tests.imports.test_lm_eval import log, rewrite


@pytest.fixture(autouse=True)
def _logs(folder):
    for name in ("lm_eval_groups", "cases"):
        shutil.copytree(Path(__file__).with_name(name), folder, dirs_exist_ok=True)


def samples(path, *scores):
    return [each for read in read_logs([path], scores=scores).logs for each in read.samples]


def compared(ppcv, base, new):
    return json.loads(ppcv("compare", base, new, "--json").out)


def test_two_folders_give_a_regression_that_names_the_task(ppcv):
    assert ppcv("import", "good", "--tag", "base").code == 0
    assert ppcv("import", "worse", "--tag", "new").code == 0
    outcome = ppcv("compare", "base", "new", "--gate")
    assert outcome.code == 3
    checks = compared(ppcv, "base", "new")["checks"]
    drops = [check["value"] for check in checks if check["finding"] == "significant drop"]
    assert (set(drops), "task=arith_mul" in outcome.out) == ({None, "arith_mul"}, True)
    for tag, folder in (("base", "good"), ("new", "worse")):
        theirs = json.loads(next(Path(folder).glob("results*")).read_text())["results"]
        ours = query(
            "select task, avg(is_correct::int) from final_answers"
            " join questions using (run_id, question_id) join runs using (run_id)"
            " where tag = ? group by task",
            [tag],
        )
        assert dict(ours.rows()) == pytest.approx(
            {task: theirs[task]["exact_match,none"] for task in theirs.keys() - {"arith"}}
        )


def test_a_tag_names_the_last_import(ppcv):
    for folder in ("worse", "good", "worse"):
        ppcv("import", folder, "--tag", "new")
    ppcv("import", *Path("good").glob("samples*"), "--tag", "base")
    assert query("from runs").height == 2
    assert ppcv("compare", "base", "new", "--gate").code == 3


def test_a_tag_that_a_run_gave_up_does_not_name_an_older_one(ppcv):
    for folder, tag in (("good", "new"), ("worse", "new"), ("worse", "kept")):
        ppcv("import", folder, "--tag", tag)
    assert "no run 'new'" in ppcv("compare", "kept", "new", "--gate").err


def test_runs_that_were_scored_differently_are_not_gated(ppcv):
    for score in ("strict-match", "flexible-extract"):
        ppcv("import", "lm-eval-0.4.5", "--score", score, "--tag", score)
    outcome = ppcv("compare", "strict-match", "flexible-extract", "--gate")
    assert (outcome.code, "--score" in outcome.out + outcome.err) == (2, True)


def test_the_harnesss_metadata_is_kept_without_its_secrets(ppcv):
    assert "sekrit" in next(Path("good").glob("results*")).read_text()
    ppcv("import", "good", "--meta", "commit=4f2a1c")
    assert json.loads(query("select meta from runs").item()) == {
        "lm_eval_version": "0.4.13",
        "model_source": "local-chat-completions",
        "model": "good",
        "num_fewshot": "0",
        "step": "1000",
        "commit": "4f2a1c",
    }
    assert "sekrit" not in str(query("from runs").rows())


@pytest.mark.parametrize(("plain", "shots"), [("shots0", "shots2"), ("shots-0", "shots-1")])
def test_examples_are_no_part_of_a_question(ppcv, plain, shots):
    scores = ["--score", "acc", "--score", "em"] if plain == "shots0" else []
    for folder in (plain, shots):
        assert ppcv("import", folder, "--tag", folder, *scores).code == 0
    count = query("select distinct questions from runs").item()
    assert compared(ppcv, plain, shots)["overlap"]["shared"] == count
    assert query("select distinct question_id, question, choices from questions").height == count


def test_the_small_group_is_read_as_its_readme_says():
    assert [each.score.value for each in samples(Path("shots-0"))].count(1) == 4
    assert [each.question.gold for each in samples(log("blanks", "shots-1"))] == ["A"] * 3


def test_a_run_that_release_0_3_imported_still_pairs(ppcv):
    ppcv("import", log("wino", "shots2"), "--tag", "old", "--model", "old")
    its_keys = [
        *("322469b4511db0dd9a5b5f4e55027d76", "ca6baa314e0dd96af24a99ec3c0d2a6f"),
        *("2fcd5ae386471c4f09f162f334da41f0", "7d4296cf3a56a74530084c7f5469ea6d"),
    ]
    with Database("ppcv.duckdb").write() as connection:
        connection.execute("update store.questions set question_key = ?[ordinal + 1]", [its_keys])
    ppcv("import", log("wino", "shots2"), "--tag", "new")
    assert compared(ppcv, "old", "new")["overlap"]["shared"] == 4


@pytest.mark.parametrize(
    ("task", "golds"),
    [
        ("trivia", ["O'Dell <OR> Mr Dell", "lol <OR> LOL!", "The Swan <OR> Swan's", "Ada"]),
        ("reading", ["5 <OR> five", "Ann, Bo", "Ann", "1"]),
        ("truthful", ["B <OR> C"] * 4),
        ("wino", list("ABAB")),
        ("uses", list("ABAB")),
    ],
)
def test_the_golds_are_those_that_the_harness_scored_by(task, golds):
    score = "em" if task == "reading" else "acc" if task != "trivia" else "exact_match"
    assert [each.question.gold for each in samples(log(task, "shots2"), score)] == golds


def test_a_placeholder_is_no_gold():
    path = rewrite(log("trivia", "shots0"), lambda rows: [row | {"target": "0"} for row in rows])
    assert {each.question.gold for each in samples(path)} == {None}
    path = rewrite(log("truthful", "shots0"), lambda rows: [row | {"doc": {}} for row in rows])
    assert {each.question.gold for each in samples(path)} == {None}


@pytest.mark.parametrize(
    ("steps", "response"), [([], "From 6 we get 7"), (["majority_vote"], "It is 6")]
)
def test_of_repeats_only_the_answers_source_is_scored(ppcv, steps, response):
    texts = ["From 6 we get 7", "It is 16", "It is 6", "So, 6."]
    change = {"resps": [texts], "filtered_resps": ["6"], "exact_match": 1}
    path = rewrite(log("trivia", "shots0"), lambda rows: [rows[0] | change, *rows[1:]])
    [results] = Path("shots0").glob("results*")
    read = json.loads(results.read_text())
    read["configs"]["trivia"]["filter_list"][0]["filter"] += [{"function": s} for s in steps]
    results.write_text(json.dumps(read))
    ppcv("import", path)
    stored = query("select text, answer, is_correct from responses where question_id = '0'").rows()
    assert set(stored) == {(t, "6", True) if t == response else (t, None, None) for t in texts}


def test_a_regrade_that_rejects_most_right_answers_says_so(ppcv):
    ppcv("import", log("arith_add"), "--tag", "sound")
    assert "ppcv rejects" not in ppcv("rerun", "sound", "--stage", "decide").err
    ppcv("import", rewrite(log("arith_add"), lambda rows: [r | {"target": "999"} for r in rows]))
    said = " ".join(ppcv("rerun", "latest", "--stage", "decide").err.split())
    assert "ppcv rejects 56 of the 56 answers that lm-eval accepted" in said


@pytest.mark.parametrize(
    ("task", "score", "values"),
    [
        ("uses", "acc", [0, 1, 1]),
        ("sums", "strict-match", [0, 0]),
        ("sums", "flexible-extract", [1, 1]),
    ],
)
def test_a_log_from_before_0_4_7_is_read(task, score, values):
    assert [each.score.value for each in samples(log(task, "lm-eval-0.4.5"), score)] == values


def test_an_older_log_without_its_results_names_the_version(ppcv):
    alone = log("sums", "lm-eval-0.4.5").rename("sums.jsonl")
    assert "before 0.4.7" in " ".join(ppcv("import", alone, "--model", "m").err.split())


def test_a_folder_that_lacks_a_task_is_partial_but_named_logs_are_not(ppcv):
    log("arith_mul").unlink()
    outcome = ppcv("import", "good")
    assert (outcome.code, "has no log of 'arith_mul'" in outcome.err) == (1, True)
    assert ppcv("import", *Path("good").glob("samples*")).code == 0


def test_of_two_runs_into_one_folder_the_newer_counts(ppcv):
    for path in Path("worse").iterdir():
        Path("good", path.name).write_text(path.read_text().replace('"worse"', '"good"'))
    outcome = ppcv("import", "good", "--json")
    assert json.loads(outcome.out)["method_accuracy"][0]["correct"] == 140
    assert "have newer logs" in " ".join(outcome.err.split())


def test_one_question_in_two_tasks_is_two_questions(ppcv):
    first = log("arith_add")
    second = shutil.copy(first, first.with_name(first.name.replace("_add", "_again")))
    rewrite(Path(second), lambda rows: [r | {"doc": r["doc"] | {"task": "own"}} for r in rows])
    ours = json.loads(ppcv("import", first, second, "--json").out)["method_accuracy"][0]
    assert ours["distinct_questions"] == 120
    tasks = query("select distinct task, own_task from questions order by task").rows()
    assert tasks == [("arith_add", None), ("arith_again", "own")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("good worse", "several models: 'good', 'worse'"),
        ("shots-0 shots-1", "are both logs of blanks"),
        ("shots0", "has several scores. Choose one: --score em,none or --score f1,none"),
        ("good --score f1", "No log is scored by 'f1'"),
    ],
)
def test_an_ambiguous_group_is_refused(ppcv, line, message):
    outcome = ppcv("import", *line.split())
    assert (outcome.code, message in " ".join(outcome.err.split())) == (2, True)
    assert not Path("ppcv.duckdb").exists()


def test_the_model_picks_among_a_folders():
    group = read_logs([Path("good"), Path("worse")], model="worse")
    assert {each.file.path.parent.name for each in group.logs} == {"worse"}


@pytest.mark.parametrize("depth", [980, 5000])
def test_a_log_past_the_limits_is_refused(ppcv, monkeypatch, depth):
    path = log("wino", "shots0")
    nested = '"doc": {"deep": ' + "[" * depth + "]" * depth + ", "
    path.write_text(path.read_text().replace('"doc": {', nested))
    assert "nested too deeply" in " ".join(ppcv("import", path).err.split())
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20_000)
    assert "is over the limit" in ppcv("import", log("arith_add")).err
