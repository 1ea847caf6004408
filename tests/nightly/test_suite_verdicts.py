"""One verdict over many sets and their slices, and how it is stored and shown."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

from ppcv.core.gate import (
    GatedSet,
    Reference,
    Rules,
    Verdict,
    compare,
    judge,
    save_verdicts,
    verdicts_of_night,
)
from ppcv.core.gate.rendering import junit, markdown, markdown_text
from ppcv.core.report.night import _table_rows
from ppcv.core.suites import Night
from tests.nightly.stored import add_run, add_runs, flipping, judge_sets

RIGHT, WRONG = {"cot": "correct"}, {"cot": "wrong"}
STEADY = flipping(both=400, neither=100)


def with_columns(sides, **columns):
    return [[question | {"columns": columns} for question in side] for side in sides]


def joined(*parts):
    return [[question for part in parts for question in part[side]] for side in (0, 1)]


def reasons(verdict):
    return {own.entry.removeprefix("s/"): own.reason for own in verdict.sets}


def junit_elements(verdict):
    cases = ElementTree.fromstring(junit([verdict])).iter("testcase")
    return {case.get("classname"): case[0].tag for case in cases}


def test_57_small_sets_that_all_fall_are_one_short_regression(database):
    falling = flipping(both=11, broken=5, neither=4)
    for question in (*falling[0], *falling[1]):
        question["path"] = ["word " * 50, question["cot"]]
    verdict = judge_sets(database, {f"set{number}": falling for number in range(57)})
    assert verdict.message.startswith("Accuracy over 57 sets fell from 80.0% to 55.0%")
    assert {(own.status, own.reason) for own in verdict.sets} == {("regression", "suite regressed")}
    assert len(list(Night("s", "n", (verdict,)).lines())) < 100
    assert len(markdown([verdict])) < 10_000
    assert len(markdown([verdict] * 40)) < 65_536


def test_57_small_sets_pass_together(database):
    noisy = flipping(both=15, broken=1, fixed=1, neither=3)
    verdict = judge_sets(database, {f"set{number}": noisy for number in range(57)})
    assert (verdict.status, set(reasons(verdict).values())) == ("success", {"with suite"})
    assert "and the suite passed" in verdict.sets[0].message
    assert set(junit_elements(verdict).values()) == {"system-out"}
    assert len(list(Night("s", "n", (verdict,)).lines())) < 30
    assert "drop" not in markdown([verdict])


def test_the_printed_compare_command_does_not_contradict_the_night(database, ppcv):
    sets = {"fell": flipping(both=12, broken=8, fixed=1), "rose": flipping(both=20, fixed=3)}
    fell = judge_sets(database, sets).sets[0]
    assert (fell.entry, fell.gate) == ("s/fell", "inconclusive")
    assert ppcv("compare", fell.baseline_run_id, fell.run_id, "--gate").code == 3
    assert ppcv(*shlex.split(fell.compare_command)[1:], "--gate").code == 4


def test_a_few_breaks_in_each_of_nine_sets_add_up(database):
    sets = {f"set{number}": flipping(both=25, broken=2, neither=3) for number in range(8)}
    verdict = judge_sets(database, sets | {"better": flipping(both=25, fixed=1, neither=4)})
    assert (verdict.gate, verdict.overall.p_value) == ("regression", pytest.approx(0.000275, 0.01))
    assert (reasons(verdict)["set0"], reasons(verdict)["better"]) == (
        "suite regressed",
        "none broke",
    )


@pytest.mark.parametrize(("size", "gate"), [(10, "regression"), (4, "inconclusive")])
def test_a_small_set_that_collapsed_is_not_lost_in_the_total(database, size, gate):
    large = flipping(both=900, broken=20, fixed=30, neither=50)
    verdict = judge_sets(database, {"large": large, "small": flipping(broken=size)})
    assert (verdict.overall.finding, verdict.gate) == ("within margin", gate)
    lead = r"Accuracy over 2 sets rose .*\. One set prevents a pass\. " * (gate == "inconclusive")
    assert re.match(lead + "In s/small, accuracy fell from 100.0% to 0.0%", verdict.message)
    assert junit_elements(verdict) == {
        "s": "failure",
        "s/small": "failure",
        "s/large": "system-out",
    }


def test_a_set_that_may_have_fallen_by_chance_is_not_blamed_beside_one_that_failed(database):
    sets = {"failed": flipping(both=10, broken=30), "lower": flipping(both=39, broken=1)}
    verdict = judge_sets(database, sets)
    assert reasons(verdict) == {"failed": "significant drop", "lower": "suite regressed"}
    assert junit_elements(verdict) == {"s": "failure", "s/failed": "failure", "s/lower": "skipped"}
    assert re.findall("^#### (s/\\w+)", markdown([verdict]), re.M) == ["s/failed"]


def test_a_set_with_its_own_margin_must_pass_by_itself(database):
    sets = {"large": STEADY, "safety": flipping(both=28, broken=2)}
    assert judge_sets(database, sets).gate == "pass"
    strict = judge_sets(database, sets, name="b", margins={"safety": 0.05})
    assert (strict.gate, reasons(strict)["safety"]) == ("inconclusive", "too few questions")
    assert judge_sets(database, sets, name="c", margins={"safety": 0.2}).gate == "pass"


def test_an_unsettled_suite_says_once_what_would_settle_it(database):
    verdict = judge_sets(database, dict.fromkeys("abc", flipping(both=10, broken=1, fixed=1)))
    assert (verdict.gate, verdict.reason) == ("inconclusive", "too few questions")
    text = "\n".join(Night("s", "n", (verdict,)).lines())
    assert (text.count("To settle it, you need"), "drop" in text) == (1, False)
    assert list(junit_elements(verdict).values()) == ["failure", *["skipped"] * 3]


@pytest.mark.parametrize(("margins", "is_offered"), [({}, True), ({"b": 0.01}, False)])
def test_a_wider_margin_is_offered_only_if_it_would_give_a_pass(database, margins, is_offered):
    sets = dict.fromkeys("ab", flipping(both=30, broken=1, fixed=1))
    verdict = judge_sets(database, sets, margins=margins)
    assert (verdict.gate, "gives a pass" in verdict.message) == ("inconclusive", is_offered)


def test_a_failed_night_accounts_for_answers_that_broke_in_a_steady_set(database):
    sets = {"bad": flipping(both=5, broken=20), "steady": flipping(both=10, broken=1, fixed=1)}
    text = "\n".join(Night("s", "n", (judge_sets(database, sets),)).lines())
    assert re.findall(r"Answers also broke in (.*):\n +q\d+: ", text) == [
        "s/steady (1 broken, 1 fixed)"
    ]


def test_a_few_topics_are_listed_even_if_they_fell_alike(database):
    topics = joined(*(with_columns(flipping(broken=20), topic=name) for name in "xy"))
    text = "\n".join(Night("s", "n", (judge_sets(database, {"q": topics}),)).lines())
    assert re.findall(r"\n +topic=(\w) ", text) == ["x", "y"]


def test_a_doubt_about_a_topic_follows_the_overall_accuracy(database):
    rest = with_columns(flipping(both=900, broken=20, fixed=30, neither=50), topic="other")
    verdict = judge_sets(database, {"q": joined(rest, with_columns(flipping(broken=4), topic="x"))})
    assert verdict.gate == "inconclusive"
    said = r"Accuracy .*rose .*\. One slice prevents a pass\. Accuracy on topic=x fell from 100"
    assert re.match(said, verdict.message)


def test_a_topic_that_collapsed_is_named(database):
    rest = with_columns(flipping(both=1000, broken=40, fixed=60, neither=194), topic="other")
    verdict = judge_sets(
        database, {"q": joined(rest, with_columns(flipping(broken=25), topic="x"))}
    )
    assert (verdict.overall.finding, verdict.gate) == ("within margin", "regression")
    assert verdict.message.startswith("Accuracy on topic=x fell from 100.0% to 0.0%")
    assert verdict.sets[0].evidence["Broken (65)"][0].startswith("q1294:")
    assert compare("a-base-q", "a-new-q").gate == "regression"
    slices = "select value, questions, accuracy from slices where run_id = 'a-new-q' order by 1"
    assert database.query(slices).rows() == [("other", 1294, 1060 / 1294), ("x", 25, 0)]


def test_a_regression_names_its_worst_slice_and_a_misspelt_column(database):
    fell = with_columns(flipping(both=10, broken=20), topic="x")
    base, new = joined(fell, with_columns(flipping(both=60), topic="y"))
    add_runs(database, {"a": base, "b": new}, settings={"slices": ["topic", "levle"]})
    message = compare("a", "b").verdicts[0].message
    assert (
        "In topic=x, accuracy fell from 100.0% to 33.3%. No set has the column 'levle'" in message
    )


@pytest.mark.parametrize(("kept", "shown"), [(10, []), (0, ["topic=x", "topic=y"])])
def test_a_regressed_sets_slices_are_listed_together_or_not_at_all(database, kept, shown):
    x = with_columns(flipping(both=kept, broken=20), topic="x")
    y = with_columns(flipping(both=20, broken=20), topic="y")
    verdict = judge_sets(database, {"q": joined(x, y)})
    assert [check.subject for check in verdict.moved if check.scope == "slice"] == shown


def test_a_slice_that_fell_is_shown_with_the_other_values_of_its_column(database):
    x = with_columns(flipping(broken=20), topic="x")
    y = with_columns(flipping(both=17, broken=2, fixed=1), topic="y")
    verdict = judge_sets(database, {"q": joined(x, y)})
    assert [row.check.value for row in _table_rows(verdict, []) if not row.verdict] == ["x", "y"]
    table = markdown([verdict])
    assert re.search(r"topic=x .* significant drop \|\n\| topic=y .* too few questions", table)


@pytest.mark.parametrize(
    ("others", "broken", "finding"),
    [
        ({"broken": 20}, 6, "part of the set's drop"),
        ({"broken": 20}, 3, "part of the set's drop"),
        ({"both": 200, "fixed": 6}, 6, "not significant"),
    ],
)
def test_a_doubtful_slice_is_put_down_to_its_set_only_if_that_regressed(
    database, others, broken, finding
):
    x = with_columns(flipping(**others), topic="x")
    y = with_columns(flipping(both=8 - broken, broken=broken), topic="y")
    verdict = judge_sets(database, {"q": joined(x, y), "steady": STEADY})
    assert re.search(rf"^\| \S+ topic=y \|.*{finding}", markdown([verdict]), re.MULTILINE)


def test_a_set_that_fell_gives_its_own_figures_and_not_its_worst_slices(database):
    x = with_columns(flipping(broken=30), topic="x")
    y = with_columns(flipping(both=30), topic="y")
    verdict = judge_sets(database, {"q": joined(x, y), "steady": STEADY})
    assert verdict.sets[0].message.startswith("Accuracy fell from 100.0% to 50.0%")


def test_a_slice_is_tested_across_sets_too(database):
    own = joined(
        with_columns(flipping(both=60, fixed=2), language="en"),
        with_columns(flipping(broken=2), language="fr"),
    )
    verdict = judge_sets(database, dict.fromkeys("abcdef", own))
    assert verdict.message.startswith("Accuracy on language=fr fell from 100.0% to 0.0%")
    assert set(reasons(verdict).values()) == {"suite regressed"}


def test_a_slices_drop_must_exceed_the_margin(database):
    lower = with_columns(flipping(both=488, broken=12), topic="x")
    higher = with_columns(flipping(both=488, fixed=12), topic="y")
    verdict = judge_sets(database, {"q": joined(lower, higher)})
    assert (verdict.gate, verdict.moved[0].subject) == ("pass", "topic=x")


@pytest.mark.parametrize(
    ("named", "columns"), [(None, {"gold", "topic"}), (["row"], {"gold", "row"}), ([], {"gold"})]
)
def test_which_columns_are_slices(database, named, columns):
    questions = [
        {"labels": ["1", "2"]}
        | {"columns": {"topic": n % 2, "row": n, "same": "a", "long": "x" * (99 + n % 2)}}
        for n in range(8)
    ]
    add_run(database, "r", questions, settings={"slices": named})
    assert set(database.query("from slices")["column_name"]) == columns


def test_gold_labels_are_shown_and_not_gated(database):
    def label(gold, sides):
        return [[each | {"gold": gold, "labels": ["a", "b"]} for each in side] for side in sides]

    both = joined(
        label("a", flipping(both=470, broken=30)), label("b", flipping(fixed=30, both=99))
    )
    verdict = judge_sets(database, {"q": both})
    assert verdict.gate == "pass"
    assert (verdict.moved[0].subject, verdict.moved[0].is_gated) == ("gold=a", False)


def passages(*outcomes):
    parts = [flipping(**{outcome: 25}) for outcome in outcomes]
    return joined(
        *(
            [[q | {"passage": f"P{n}", "columns": {"title": n}} for q in side] for side in part]
            for n, part in enumerate(parts)
        )
    )


@pytest.mark.parametrize(
    ("outcomes", "gate"),
    [
        (["both"] * 9 + ["broken"] * 2 + ["fixed"], "inconclusive"),
        (["both"] * 3 + ["broken"] * 9, "regression"),
        (["broken"] * 4, "regression"),
        (["both", "broken"], "regression"),
        (["broken"], "regression"),
        (["both"] * 12, "pass"),
    ],
)
def test_questions_on_one_passage_move_together(database, outcomes, gate):
    assert judge_sets(database, {"q": passages(*outcomes)}).gate == gate


def test_a_set_that_did_not_run_keeps_the_rest_from_a_pass(database):
    down = [Verdict("s/down", "outage", "The server is down.")]
    verdict = judge_sets(database, {"q": STEADY}, stopped=down)
    assert (verdict.status, verdict.gate) == ("outage", "incomplete")
    assert verdict.message == "1 of 2 sets could not be run. s/down: The server is down."
    worse = judge_sets(database, {"q": flipping(broken=20)}, name="b", stopped=down)
    assert worse.status == "regression"
    assert judge(database, "s", [], [], Rules(), stopped=down).status == "outage"


def test_one_outage_is_reported_once_however_many_sets_it_stops(database):
    down = [Verdict(f"s/{name}", "outage", "The server is down.") for name in "abc"]
    verdict = judge(database, "s", [], [], Rules(), stopped=down)
    assert markdown([verdict]).count("The server is down.") == 1


def right_up_to(right, total=100):
    return [RIGHT] * right + [WRONG] * (total - right)


def against(database, new, base=None, last=None, role="last pass", **rules):
    references = [
        Reference(own, {"s/q": [run_id]})
        for own, run_id in (("baseline", base), (role, last))
        if run_id
    ]
    gated = GatedSet("s/q", new, has_baseline=base is not None)
    return judge(database, "s", [gated], references, Rules(**rules))


@pytest.mark.parametrize(("low", "high"), [(60, 90), (2, 91)])
def test_a_gain_passes_and_is_then_kept(database, low, high):
    gained = [WRONG, *right_up_to(high, 99)]
    add_runs(database, {"low": right_up_to(low), "high": gained, "again": right_up_to(low)})
    assert against(database, "high", "low").gate == "pass"
    lost = against(database, "again", "low", "high")
    assert (lost.gate, lost.baseline_run_id) == ("regression", "high")
    assert "compared with the last pass" in lost.message


@pytest.mark.parametrize(("last", "gate"), [(161, "pass"), (180, "regression")])
def test_several_sets_are_worded_against_the_reference_that_decided(database, last, gate):
    def named(entry, right):
        return [q | {"text": f"{entry} {n}?"} for n, q in enumerate(right_up_to(right, 200))]

    rights = {"base": 160, "last": last, "new": 160}
    add_runs(database, {side + e: named(e, rights[side]) for side in rights for e in "ab"})
    references = [
        Reference(role, {entry: [side + entry] for entry in "ab"})
        for role, side in (("baseline", "base"), ("last pass", "last"))
    ]
    verdict = judge(database, "s", [GatedSet(e, f"new{e}") for e in "ab"], references, Rules())
    assert (verdict.gate, "compared with the last pass" in verdict.message) == (gate, True)
    assert all(own.message.startswith("Accuracy") for own in verdict.sets)
    assert {check.reference for check in verdict.checks} == {
        "baseline" if gate == "pass" else "last pass"
    }


def test_a_baseline_of_a_few_questions_passes_nothing(database):
    runs = {"trial": [RIGHT] * 10, "good": right_up_to(91), "bad": right_up_to(27)}
    add_runs(database, runs | {"more": [*right_up_to(91), *[RIGHT] * 20]})
    verdict = against(database, "good", "trial")
    assert (verdict.reason, "Only 10 of the 100" in verdict.message) == ("new questions", True)
    assert against(database, "bad", "trial", "good").gate == "regression"
    assert against(database, "more", "good").gate == "pass"
    assert against(database, "more", "good", needs_comparison=True).reason == "new questions"


def test_a_first_run_says_that_nothing_was_compared(database):
    add_run(database, "first", right_up_to(80))
    first, in_ci = (against(database, "first", needs_comparison=ci) for ci in (False, True))
    assert (first.status, first.headline) == ("success", "Stored as the baseline")
    assert first.message.startswith("Accuracy is 80.0% on 100 questions.")
    assert (in_ci.status, junit_elements(in_ci)) == ("inconclusive", {"s/q": "failure"})
    assert Night("s", "n", (first,)).headline.endswith("so nothing was compared)")


@pytest.mark.parametrize(
    ("questions", "words"),
    [
        ([{"cot": "truncated"}, RIGHT] * 5, "50% of the responses"),
        ([WRONG] * 9, "No answer is right"),
    ],
)
def test_a_broken_first_run_is_no_baseline(database, questions, words):
    add_run(database, "first", questions)
    verdict = against(database, "first")
    assert (verdict.gate, words in verdict.message) == ("inconclusive", True)


def test_a_partial_night_can_only_show_a_regression(database):
    add_run(database, "partial", right_up_to(82, 99), status="partial", question_count=100)
    add_runs(database, {"bad": right_up_to(17), "good": right_up_to(80)})
    found = [
        against(database, run, last="partial", role="partial night") for run in ("bad", "good")
    ]
    assert [verdict.gate for verdict in found] == ["regression", "baseline"]


def test_questions_without_golds_leave_only_drift(database):
    add_runs(database, dict.fromkeys("ab", [{"gold": None}] * 3))
    found = [against(database, "b", "a", is_drift_gated=each) for each in (False, True)]
    assert [verdict.status for verdict in found] == ["inconclusive", "success"]


def test_a_sample_is_judged_on_the_questions_that_it_asked(database):
    add_run(database, "base", right_up_to(900, 1000))
    add_run(database, "new", [RIGHT] * 120, status="sampled", question_count=1000)
    verdict = against(database, "new", "base")
    assert verdict.headline == "Pass on a sample"
    assert verdict.message.endswith("certain after 120 of 1,000 questions.")


def test_plain_decoding_that_was_switched_off_is_not_gated_or_beaten(database):
    questions = [{"cot": "truncated", "likelihood": "correct"}] * 30
    add_runs(
        database, dict.fromkeys("ab", questions), main="likelihood", settings={"max_tokens": 1}
    )
    assert (against(database, "a").gate, against(database, "b", "a").gate) == ("baseline", "pass")
    gains = database.query("select gain, p_value from method_accuracy where method = 'likelihood'")
    assert set(gains.rows()) == {(None, None)}


def test_a_verdict_is_stored_whole_and_two_nights_compare(database, ppcv):
    sets = {"a": flipping(both=30, broken=12), "b": flipping(both=30)}
    verdict = judge_sets(database, sets)
    for _ in range(2):
        save_verdicts(database, "s", "new", [verdict])
    [stored] = verdicts_of_night(database, "s", "new")
    assert (stored.checks, stored.message) == (verdict.checks, verdict.message)
    assert [own.evidence for own in stored.sets] == [own.evidence for own in verdict.sets]
    assert database.query("select subject, broken, finding from checks").rows() == [
        ("all sets", 12, "significant drop"),
        ("s/a", 12, "significant drop"),
        ("s/b", 0, "none broke"),
    ]
    rows = database.query("select entry, target, status, questions from verdicts order by 1").rows()
    assert rows == [("s/a", "s", "regression", 42), ("s/b", "s", "success", 30)]
    assert database.query("from store.flips").height == 12

    olds = [Verdict(f"s/{each}", "success", "Old.", run_id=f"a-base-{each}") for each in sets]
    save_verdicts(database, "s", "old", olds)
    save_verdicts(database, "s", "short", [own for own in verdict.sets if own.entry == "s/b"])
    code, out, _ = ppcv("compare", "s@old", "s@new", "--gate", "--json")
    assert (code, json.loads(out)["message"]) == (3, verdict.message)
    assert compare("s@new", "s@old").gate == "pass"
    assert compare("s@old", "s@short").decision.reason == "questions left out"
    assert compare("s@short", "s@old").decision.reason == "new questions"


def test_meta_and_the_models_version_are_in_the_verdict(database):
    add_run(database, "base", [RIGHT], meta=json.dumps({"commit": "abc"}))
    add_run(database, "new", [RIGHT], meta='{"step": "20"}', settings={"model_version": "v2"})
    text = markdown([against(database, "new", "base")])
    assert re.search(r"Baseline: m, run base, commit=abc\n- New: m \(v2\), run new, step=20", text)


def test_markdown_mentions_nobody():
    text = markdown_text("Ask @octocat about #12, org/repo#3 or GH-4 at me@example.org")
    assert not re.search(r"@o|#\d|GH-\d", text.replace("\\", ""))
    assert "me\\@example.org" in text


def test_a_failed_command_leaves_no_earlier_verdict_behind(database, folder, ppcv):
    add_runs(database, {"a": [RIGHT], "b": [RIGHT]})
    assert ppcv("compare", "a", "b", "--out", "v.md").code == 0
    assert (folder / "v.md").exists()
    assert ppcv("compare", "a", "missing", "--out", "v.md").code == 2
    assert not list(folder.glob("*v.md*"))
    # As when a CI script's variable is empty.
    (folder / "v.md").write_text("Pass")
    assert (ppcv("compare", "a", "--out", "v.md").code, (folder / "v.md").exists()) == (2, False)
