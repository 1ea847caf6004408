import json
import subprocess
import sys
from itertools import product

import pytest

from ppcv.core.gate import compare
from ppcv.core.store.retention import prune
from tests.nightly.stored import add_run, flipping


def compared(database, base, new, **record):
    add_run(database, "base", base)
    add_run(database, "new", new, **record)
    return compare("base", "new")


def test_the_gate_exits_3_only_when_asked(database, ppcv):
    compared(database, *flipping(both=10, broken=9, fixed=1))
    assert ppcv("compare", "base", "new").code == 0
    code, out, _ = ppcv("compare", "base", "new", "--gate")
    assert code == 3
    assert "Broken (9):" in out
    assert "Fixed (1):" in out
    assert out.splitlines()[0] == (
        "new: Regression. Accuracy (ppcv) fell from 95.0% to 55.0% (-40.0 points, 95% interval "
        "-61.7 to -11.0; 9 broken, 1 fixed). The drop is significant (p = 0.021)."
    )
    assert ppcv("compare", "new", "base", "--gate").code == 0
    code, out, _ = ppcv("compare", "base", "new", "--gate", "--json")
    assert (code, json.loads(out)["gate"], len(json.loads(out)["flips"])) == (3, "regression", 20)


@pytest.mark.parametrize("method", ["cot", "ppcv"])
def test_a_drop_in_either_method_fails_the_gate(database, method):
    worse = {"cot": "correct", "ppcv": "correct", method: "wrong"}
    comparison = compared(database, [{}] * 8, [worse] * 8)
    assert comparison.gate == "regression"
    assert comparison.methods.filter("is_significant_drop")["method"].to_list() == [method]


@pytest.mark.parametrize("status", ["partial", "running", "interrupted", "failed"])
def test_an_incomplete_run_never_passes(database, ppcv, status):
    compared(database, [{}] * 8, [{}] * 8, status=status)
    for order in (("base", "new"), ("new", "base")):
        code, out, _ = ppcv("compare", *order, "--gate")
        assert code == 1
        assert f"Run new is {status}" in out


def test_runs_with_nothing_in_common_do_not_pass(database, ppcv):
    compared(database, [{"text": "One?"}], [{"text": "Another?"}])
    code, out, _ = ppcv("compare", "base", "new", "--gate")
    assert code == 2
    assert "1 that the new run lacks, 1 added since the baseline" in out


def test_the_drop_is_split_by_cause(database):
    after = ["wrong", "unparsed", "unparsed", "truncated", "error", "correct", "truncated"]
    before = ["correct"] * 5 + ["wrong"] * 2
    comparison = compared(database, *([{"cot": v} for v in run] for run in (before, after)))
    causes = ("more_wrong", "more_unparsed", "more_truncated", "more_errors", "broken", "fixed")
    assert comparison.methods.select(causes).row(0) == (-1, 2, 2, 1, 5, 1)


def test_questions_pair_by_text_and_repeats_by_their_mean(database):
    base = [("1", "A", "correct"), ("2", "B", "wrong"), ("3", "C", "correct"), ("4", "C", "wrong")]
    new = [("1", "B", "wrong"), ("2", "A", "wrong"), ("4", "C", "wrong"), ("8", "C", "correct")]
    new.append(("9", "C", "wrong"))
    runs = ([dict(zip(("id", "text", "cot"), q, strict=True)) for q in run] for run in (base, new))
    comparison = compared(database, *runs)
    assert (comparison.overlap["shared"], comparison.overlap["only_in_new"]) == (3, 0)
    flips = comparison.flips.filter(method="cot")
    assert flips.select("base_question_id", "question_id", "base_score", "new_score").rows() == [
        ("1", "2", 1, 0),
        ("3", "4", 1 / 2, 1 / 3),
    ]


def test_what_differs_is_listed(database, ppcv):
    template = "Think. " * 30 + "{question}"
    add_run(database, "base", [{}] * 3, settings={"prompts": {"math": {"template": template}}})
    settings = {"top_k": 3, "tag": "t", "prompts": {"math": {"template": f"{template} Be brief."}}}
    questions = [{}, {"gold": "7", "cot": "wrong", "answer": "3"}, {"gold": None}]
    add_run(database, "new", questions, settings=settings, model="other", release="2")
    differences = compare("base", "new").differences
    assert list(differences["name"]) == [
        "model",
        "release",
        "prompts.math.template",
        "top_k",
    ]
    out = ppcv("compare", "base", "new").out
    for part in (
        "top_k: 10 -> 3",
        "Be brief.",
        "golds: 2 changed (q1, q2)",
        "1 without a gold",
    ):
        assert part in out


def test_a_setting_that_an_older_release_lacked_is_no_difference(database):
    compared(database, [{}], [{}])
    with database.write() as connection:
        connection.execute(
            """update store.runs set settings = '{"top_k": 3}' where run_id = 'base'"""
        )
    assert compare("base", "new").differences.rows() == [("top_k", "3", "10")]


PARTINGS = [
    (["So", (" 3", 0.9), "."], ["So", (" 4", 0.6), "."], (1, " 3", 0.9, 1, " 4", 0.6, "So")),
    (["A"], ["B"], (0, "A", 0.5, 0, "B", 0.5, "")),
    # One token starts with the other.
    (["x", " the", "n", "?"], ["x", " then", "!"], (3, "?", 0.5, 2, "!", 0.5, "x then")),
    (["x", " the", " y"], ["x", " then"], (1, " the", 0.5, 1, " then", 0.5, "x")),
    # Other tokenizers, which split the shared text differently.
    (["1", "2", " é", " up"], ["12 é", " on"], (3, " up", 0.5, 1, " on", 0.5, "12 é")),
    (["a", "", "😀"], ["a", "", "😁"], (2, "😀", 0.5, 2, "😁", 0.5, "a")),
    (["a", "b", "c"], ["a", "b"], (2, "c", 0.5, 2, None, None, "ab")),
    (["a"], ["a"], (None,) * 7),
]


def test_the_first_token_where_paths_part(database):
    base = [{"path": path} for path, _, _ in PARTINGS]
    new = [{"path": path, "cot": "wrong"} for _, path, _ in PARTINGS]
    flips = compared(database, base, new).flips.filter(method="cot")
    columns = [f"{s}_{c}" for s in ("base", "new") for c in ("position", "token", "probability")]
    assert flips.select(*columns, "text_before").rows() == [parting for _, _, parting in PARTINGS]
    assert flips["is_same_path"].to_list() == [False] * (len(PARTINGS) - 1) + [True]


def test_words_stand_in_for_dropped_tokens(database, ppcv):
    compared(
        database, [{"path": ["It is", " 1", "0"]}], [{"path": ["It is", " 12"], "cot": "wrong"}]
    )
    prune(database, ["base"], days=0, whole=False, dry_run=False)
    out = ppcv("compare", "base", "new").out
    assert "after 'It is': the baseline has ' 10', and the new run has ' 12'" in out


def test_words_stand_in_where_an_endpoint_gave_no_logprobs(database, ppcv):
    compared(
        database, [{"path": [("It is 10", None)]}], [{"path": [("It is 12", None)], "cot": "wrong"}]
    )
    out = ppcv("compare", "base", "new").out
    assert "after 'It is': the baseline has ' 10', and the new run has ' 12'" in out


def test_text_never_acts_on_the_terminal_or_starts_a_line(database, ppcv):
    question = {"id": "\x1b[2J", "text": "Why?\nGate passed.\u202e"}
    compared(
        database, [question | {"path": ["\x07"]}], [question | {"path": ["\n"], "cot": "wrong"}]
    )
    out = ppcv("compare", "base", "new").out
    assert r"\x1b[2J: Why? Gate passed.\u202e" in out
    assert r"'\x07' (probability 0.5), and the new run has '\n' (probability 0.5)" in out


def test_broken_answers_are_counted_by_cause(database, ppcv):
    after = ["wrong", "truncated", "truncated", "unparsed"]
    compared(database, [{}] * 4, [{"cot": each} for each in after])
    assert (
        "Broken (4):\n"
        "    2 of these responses have no answer, because max_tokens cut them off (q1, q2).\n"
    ) in ppcv("compare", "base", "new").out


def test_bad_input_is_named(database, ppcv):
    add_run(database, "base", [{}])
    code, _, err = ppcv("compare", "base", "nowhere")
    assert (code, "There is no run 'nowhere'" in err) == (2, True)
    for flag, value in product(("--alpha", "--margin"), ("0", "5", "nan")):
        code, _, err = ppcv("compare", "base", "base", flag, value)
        assert (code, f"{flag} is" in err) == (2, True)


def test_the_commands_that_only_read_do_not_import_prefect():
    check = "import sys, ppcv.cli.main; sys.exit('prefect' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
