import json
import re

import pytest

from tests.core.report.planted import add_answers
from tests.core.report.reading import read_page
from tests.nightly.stored import add_run, flipping
from tests.stored_runs import change

STEADY = ["000"] * 16 + ["111"] * 4
SHAKY = ["001"] * 16 + ["111"] * 4


def board(ppcv, *arguments):
    return json.loads(ppcv("leaderboard", *arguments, "--format", "json").out)


def test_the_table_says_which_differences_are_significant(store, ppcv):
    add_answers(store, "shaky", SHAKY)
    add_answers(store, "steady", STEADY)
    lines = [" ".join(line.split()) for line in ppcv("leaderboard").out.splitlines()]
    assert lines[3].startswith("steady 20 80.0% (58 to 92) 80.0% (58 to 92) 80.0% (58 to 92) 0.0%")
    assert lines[4].endswith("0.0% (0 to 16) 80.0% (58 to 92) 9")
    assert lines[6:8] == [
        "steady against shaky: on paraphrases +40.0 points (p < 0.001), "
        "every wording +80.0 points (p < 0.001), answer changes −80.0 points (p < 0.001).",
        "No other difference is significant.",
    ]
    steady, shaky = board(ppcv)
    own, other = ({d["measure"]: d for d in row["differences"]} for row in (steady, shaky))
    own, other = own["changed_share"], other["changed_share"]
    assert (own["other_run_id"], own["difference"], other["difference"]) == ("shaky", -0.8, 0.8)
    assert own["ci_low"] == -other["ci_high"] < own["ci_high"] < 0


def test_by_default_each_model_has_its_newest_complete_run(store, ppcv):
    for run_id, days_old in (("old", 2), ("new", 1), ("unfinished", 0)):
        add_answers(store, run_id, STEADY, model="m", days_old=days_old)
    add_answers(store, "elsewhere", STEADY, model="m", dataset="e")
    change(store, "update store.runs set status = 'partial' where run_id = 'unfinished'")
    assert [(row["run_id"], row["differences"]) for row in board(ppcv)] == [
        ("new", []),
        ("elsewhere", []),
    ]
    named = ppcv("leaderboard", "old", "unfinished", "old").out
    assert "The run of m (unfinished) is not complete" in named
    assert "Holm's correction for 4 tests" in named


def test_robustness_is_tested_on_the_same_paraphrases_alone(store, ppcv):
    add_answers(store, "steady", STEADY)
    add_answers(store, "shaky", SHAKY, wording="Harder")
    assert [test["measure"] for test in board(ppcv)[0]["differences"]] == ["accuracy"]
    assert "had the same paraphrases for 0 of their questions" in ppcv("leaderboard").out


def test_without_golds_or_paraphrases_it_shows_what_it_can(store, ppcv):
    add_answers(store, "bare", SHAKY, gold=None)
    add_answers(store, "plain", ["0"] * 20)
    plain, bare = board(ppcv)
    assert (plain["accuracy"], plain["changed_share"]) == (1, None)
    assert (bare["accuracy"], bare["changed_share"]) == (None, 0.8)
    assert "share no graded question" in ppcv("leaderboard").out


def test_two_servers_that_report_one_name_both_stand_and_an_older_run_is_dated(store, ppcv):
    add_answers(store, "here", STEADY, model="m")
    add_answers(store, "there", SHAKY, model="m", days_old=3)
    served = "json_merge_patch(settings, json_object('server', 'http://' || run_id))"
    change(store, f"update store.runs set settings = {served}")
    here, there = board(ppcv)
    assert there["date"] < here["date"]
    text = " ".join(ppcv("leaderboard").out.split())
    assert f"m (here) {here['date']}" in text and f"m (there) {there['date']}" in text


def test_runs_pair_by_content_and_an_edited_gold_is_left_out(store, ppcv):
    base, new = flipping(both=5, broken=9, fixed=2)
    # An edited gold, a repeated question, and another order under other ids.
    new[0] = {"cot": "wrong", "answer": "1", "gold": "7"}
    new = [row | {"text": f"Question {n}?"} for n, row in enumerate(new)]
    add_run(store, "base", base, main="cot")
    add_run(store, "new", [*reversed(new), new[1] | {"cot": "wrong"}], main="cot")
    [ranked] = board(ppcv, "base", "new")[1]["differences"]
    assert (ranked["questions"], ranked["difference"]) == (15, (2 - 9 - 0.5) / 15)


def test_models_are_ranked_by_their_own_method(store, ppcv):
    for model, plain, voted in (("x", 12, 10), ("y", 6, 20)):
        verdicts = [["wrong", "correct"][n < right] for n in range(20) for right in (plain, voted)]
        questions = [
            {"cot": a, "self-consistency": b}
            for a, b in zip(verdicts[::2], verdicts[1::2], strict=True)
        ]
        add_run(store, model, questions, main="self-consistency", model=model)
    rows = [(r["model"], r["method_accuracy"], r["accuracy"]) for r in board(ppcv)]
    assert rows == [("y", 1, 0.3), ("x", 0.5, 0.6)]
    printed = " ".join(ppcv("leaderboard").out.split())
    assert "Accuracy Plain decoding" in printed and "y self-consistency 20 100.0%" in printed
    assert "y against x: accuracy +50.0 points" in printed


def test_the_page_that_the_command_prints_has_its_style(store, ppcv, browser, folder):
    add_answers(store, "é", STEADY)
    (folder / "board.html").write_text(ppcv("leaderboard", "--format", "html").out)
    with read_page(browser, folder / "board.html") as page:
        assert page.eval_on_selector("main", "main => getComputedStyle(main).maxWidth") != "none"
        assert page.text_content("tbody th") == "é"


def test_a_column_splits_the_rows_and_the_tests(store, ppcv):
    add_answers(store, "a", ["00", "00"] * 12)
    add_answers(store, "b", ["00", "01"] * 12)
    rows = board(ppcv, "--by", "parity")
    assert [
        (r["value"], r["changed_share"], any(test["is_significant"] for test in r["differences"]))
        for r in rows
    ] == [("0", 0, False), ("0", 0, False), ("1", 0, True), ("1", 1, True)]


def test_a_name_stays_text(store, ppcv):
    add_answers(store, "run", STEADY, model="<b>x|y\x1b[2J\n*é*")
    markdown = ppcv("leaderboard", "--format", "markdown").out
    assert r"| \<b\>x\|y\\x1b\[2J \*é\* | 20 |" in markdown
    page = ppcv("leaderboard", "--format", "html").out
    assert "&lt;b&gt;x|y" in page
    assert page.isascii()
    assert "\x1b" not in page + ppcv("leaderboard").out


@pytest.mark.parametrize(
    ("statement", "arguments", "message"),
    [
        ("select 1", ("nope",), "There is no run 'nope'"),
        ("select 1", ("--by", "level"), "no further column 'level'. Give --by one of: parity."),
        ("update store.runs set status = 'failed'", (), "holds no complete run"),
        ("delete from store.questions", ("run",), "Run run has finished no question"),
    ],
)
def test_bad_input_is_refused(store, ppcv, statement, arguments, message):
    add_answers(store, "run", STEADY)
    change(store, statement)
    outcome = ppcv("leaderboard", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def test_the_report_shows_the_wording_that_broke_a_question(store, ppcv, folder):
    add_answers(store, "run", ["000", "122", "003"], wording="<i>")
    change(store, "update store.verdicts set outcome = 'unverified'")
    assert ppcv("report", "run", "--out", "r.html").code == 0
    page = (folder / "r.html").read_text()
    assert "<th>Answer changes with the wording</th><td>66.7%</td>" in page
    fragile = page.split('<div class="fragile">')[1:]
    assert len(fragile) == 2
    assert 'href="#q=q2"' in fragile[0]
    assert "<i>" not in fragile[0]
    assert "&lt;i&gt; 2 →&nbsp;3" in re.sub("<[^>]*>", "", fragile[0])
