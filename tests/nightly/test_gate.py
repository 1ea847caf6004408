"""What the accuracy gate calls a pass, a regression and inconclusive."""

import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from ppcv.core.gate import compare
from tests.nightly.stored import add_run, flipping

RIGHT, WRONG, FAILED = {"cot": "correct"}, {"cot": "wrong"}, {"cot": "error"}


@pytest.fixture
def gate(database, ppcv):
    """The exit code and the verdict's sentence. Other keywords describe the new run."""

    def run(base, new, *flags, **record):
        add_run(database, "base", base)
        add_run(database, "new", new, **record)
        code, out, _ = ppcv("compare", "base", "new", "--gate", *flags)
        return code, out.splitlines()[-1]

    return run


def test_seven_of_twelve_against_four_is_inconclusive_and_says_what_would_settle_it(gate):
    code, said = gate(*flipping(both=4, broken=3, neither=5))
    assert code == 4
    assert said.startswith("Inconclusive. Accuracy (ppcv) fell from 58.3% to 33.3%")
    assert re.search(r"To settle it, you need about \d\d questions in total. ", said)
    # The margin that would pass is too wide to be offered.
    assert (compare("base", "new").decision.margin_to_pass, "gives a pass" in said) == (0.48, False)
    assert "95% interval -47.1 to " in said
    assert "With only 12 questions, ppcv cannot tell whether that drop is real or chance." in said


@pytest.mark.parametrize(("broken", "fixed"), [(3, 0), (4, 4), (7, 3), (2, 3)])
def test_what_would_settle_it_does(database, broken, fixed):
    def comparison(times, **options):
        counts = {"both": 40 * times, "broken": broken * times, "fixed": fixed * times}
        for side, questions in zip("ab", flipping(**counts), strict=True):
            add_run(database, f"{side}{times}", questions)
        return compare(f"a{times}", f"b{times}", **options)

    first = comparison(1)
    assert first.gate == "inconclusive"
    assert compare("a1", "b1", margin=first.decision.margin_to_pass).gate == "pass"
    times = -(-first.decision.questions_to_settle // first.overlap["shared"])
    assert comparison(times).gate in ("pass", "regression")
    assert times < 5 or comparison(times // 2).gate == "inconclusive"


@pytest.mark.parametrize(
    ("counts", "flags", "code", "words"),
    [
        ({"both": 3, "neither": 9}, (), 0, "It passes because no answer broke"),
        ({"both": 99, "broken": 1}, (), 0, "rules out a loss of more than 5 points"),
        ({"both": 98, "broken": 2}, (), 4, "with only 100 questions, ppcv cannot rule out"),
        ({"both": 98, "broken": 2}, (), 4, "95% interval -5.3 to"),
        ({"both": 98, "broken": 2}, ("--margin", 0.06), 0, "more than 6 points"),
        ({"neither": 100}, (), 4, "accuracy is too low"),
        ({"neither": 298, "broken": 2}, (), 4, "accuracy is too low"),
        ({"both": 994, "broken": 6}, (), 3, "6 broken, 0 fixed"),
    ],
)
def test_a_pass_needs_evidence(gate, counts, flags, code, words):
    found, said = gate(*flipping(**counts), *flags)
    assert (found, words in said) == (code, True), said


@pytest.mark.parametrize("lost", ["text", "gold"])
def test_a_pass_needs_nearly_all_of_the_bases_questions(gate, lost):
    others = [WRONG | {lost: f"Reworded {n}?" if lost == "text" else None} for n in range(90)]
    code, said = gate([RIGHT] * 100, [RIGHT] * 10 + others)
    assert (code, "90 of the baseline's 100 questions were not" in said) == (4, True)


@pytest.mark.parametrize(
    ("record", "code"),
    [
        ({}, 4),
        ({"parent_run_id": "base", "settings": {"server": "http://other"}}, 4),
        ({"parent_run_id": "base", "settings": {"top_k": 3}}, 0),
    ],
)
def test_cached_paths_say_nothing_of_a_server(database, ppcv, record, code):
    attempts = add_run(database, "base", [{"path": ["a"]}] * 3)
    add_run(database, "new", [{"path": ["a"], "attempt": each} for each in attempts], **record)
    found, out, _ = ppcv("compare", "base", "new", "--gate")
    assert (found, "say nothing about the model" in out) == (code, code == 4)
    assert ppcv("compare", "base", "base", "--gate").code == 4


@pytest.mark.parametrize("method", ["vote", "likelihood"])
def test_another_main_method_is_judged_against_the_bases(gate, method):
    code, said = gate([RIGHT] * 20, [RIGHT | {method: "wrong"}] * 20, main=method)
    assert (code, "fell from 100.0% to 0.0%" in said) == (3, True)
    assert compare("base", "new").decision.method == method


def test_worse_samples_are_a_regression_though_the_vote_holds(database):
    add_run(database, "base", [{"samples": [True] * 5}] * 20, main="vote")
    add_run(database, "new", [{"samples": [True, True, True, False, None]}] * 20, main="vote")
    comparison = compare("base", "new")
    [drop] = comparison.methods.filter("is_significant_drop").to_dicts()
    assert (comparison.gate, drop["method"]) == ("regression", "vote:average")
    assert (drop["new_accuracy"], drop["level"]) == pytest.approx((0.6, 0.05 * 2 / 3))


def test_another_harnesss_shares_are_gated_without_golds(gate):
    code, said = gate(*([{"gold": None, "score": score}] * 20 for score in (0.9, 0.6)))
    assert (code, "fell from 90.0% to 60.0%" in said) == (3, True)
    assert compare("base", "new").overlap["without_gold"] == 0


def test_repeats_count_once(gate):
    base = [{"text": f"Question {number % 5}?"} for number in range(40)]
    assert gate(base, [q | WRONG if "0" in q["text"] else q for q in base])[0] == 4
    figures = compare("base", "new").methods.select("questions", "broken", "p_value")
    assert figures.row(0) == (5, 1, 1)


@pytest.mark.parametrize(
    ("new", "code"),
    [
        ([RIGHT] * 17 + [WRONG] * 82 + [FAILED], 3),
        ([RIGHT] * 17 + [WRONG] * 40, 3),
        ([RIGHT] * 17 + [FAILED] * 83, 1),
        # Significant, unless the missing answers mend the base's wrong ones.
        ([RIGHT] * 74 + [WRONG] * 8 + [FAILED] * 18, 1),
        ([RIGHT] * 74 + [WRONG] * 8, 1),
    ],
)
def test_a_drop_counts_if_it_holds_whatever_the_missing_answers_were(gate, new, code):
    found, said = gate([RIGHT] * 82 + [WRONG] * 18, new, status="partial", question_count=100)
    assert (found, "Run new is partial" in said) == (code, True)


def test_markdown_and_junit_are_enough_to_refuse_a_pull_request(database, folder, ppcv):
    base, new = flipping(both=4, broken=3, neither=5)
    base[4]["text"] = new[4]["text"] = "Is <b>this</b> | [bold](x)?\n# @all"
    add_run(database, "base", [*base, {"text": "Gone?"}], model="old", tag="main")
    add_run(database, "new", new, model="*new*", served=json.dumps({"quantization": "4.5 bits"}))
    ppcv("compare", "base", "new", "--out", "v.md", "--out", "v.xml")
    markdown = (folder / "v.md").read_text()
    suite = ElementTree.parse(folder / "v.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    for text in (markdown.replace("\\", ""), suite.find("testcase/failure").text):
        for part in (
            *(
                "Inconclusive",
                "Baseline: old, run base, tag main",
                "New: *new* (4.5 bits), run new",
            ),
            *("58.3%", "33.3%", "-47.1 to +4.2", "Margin: 5 points", "Broken (3)"),
            *(
                "Questions compared: 12. Left out: 1 that the new run lacks.",
                "q4: Is <b>this</b>",
            ),
        ):
            assert part in text
    page = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "Is &lt;b&gt;this&lt;/b&gt; | [bold](x)? # @\u200ball</li>" in page.replace(
        "\n<ul>", "</li>"
    )
    assert not re.search("<(em|b|a|h1|pre)[ >]", page)
