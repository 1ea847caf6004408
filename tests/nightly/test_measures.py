"""Named scores, and what is compared besides scores: length, latency, refusals and retries."""

import pytest

from tests.nightly.stored import flipping, judge_sets


def measured(count=30, **measures):
    usual = {"generated_tokens": 4, "latency": 0.2, "retries": 0, "finish_reason": "eos"}
    return [[usual] * count, [usual | measures] * count]


@pytest.mark.parametrize(
    ("measures", "remark"),
    [
        ({"generated_tokens": 5, "latency": 0.3}, None),
        ({"generated_tokens": 184}, "responses are 46 times as long"),
        ({"generated_tokens": 1}, "responses are 75% shorter"),
        ({"latency": 2.0}, "responses take 10 times as long"),
        ({"finish_reason": "length"}, "cut-off responses rose to 100.0%"),
        ({"finish_reason": "refusal"}, "refusals rose to 100.0%"),
        ({"retries": 3}, "retried calls rose to 100.0%"),
    ],
)
def test_a_large_change_is_in_the_headline_of_a_pass(database, measures, remark):
    verdict = judge_sets(database, {"q": measured(**measures)})
    assert (verdict.status, verdict.remark) == ("success", remark)
    assert verdict.headline == (f"Pass, but {remark}" if remark else "Pass")


def test_longer_responses_are_not_offered_as_the_cause_of_a_drop(database):
    base, new = measured(generated_tokens=184, score=0)
    verdict = judge_sets(database, {"q": [[row | {"score": 1} for row in base], new]})
    assert (verdict.headline, verdict.remark) == ("Regression", "responses are 46 times as long")


def test_a_large_change_that_may_be_chance_is_not_called_steady(database):
    base, new = measured(12)
    cut = [row | {"finish_reason": "length"} for row in new[:3]]
    verdict = judge_sets(database, {"q": [base, [*cut, *new[3:]]]})
    findings = {check.metric: check.finding for check in verdict.checks}
    assert (findings["cut_offs"], findings["tokens"]) == ("too few questions", "steady")
    assert verdict.headline == "Pass"


def test_a_limit_makes_it_a_regression(database):
    sets = {"long": measured(generated_tokens=7), "same": measured(300)}
    verdict = judge_sets(database, sets, limits={"tokens": 1.5, "latency": 2})
    assert verdict.headline == "Regression, and responses on s/long are 1.8 times as long"
    assert verdict.message.startswith("In s/long, response length rose from 4 tokens to 7 tokens")
    assert [own.reason for own in verdict.sets] == ["over limit", "none broke"]
    assert judge_sets(database, sets, name="b", limits={"tokens": 2}).gate == "pass"


def test_a_limit_that_is_passed_by_chance_or_not_measured_is_no_pass(database):
    base, new = measured()
    runaway = [base, [new[0] | {"generated_tokens": 999}, *new[1:]]]
    assert judge_sets(database, {"q": runaway}, limits={"tokens": 2}).reason == "near limit"
    untimed = judge_sets(database, {"q": measured(retries=None)}, name="b", limits={"latency": 2})
    assert (untimed.gate, untimed.reason) == ("inconclusive", "limit not measured")


@pytest.mark.parametrize("name", ["style", "tokens"])
def test_every_named_score_is_gated(database, name):
    sides = [[{"scores": {name: value}}] * 20 for value in (0.9, 0.6)]
    verdict = judge_sets(database, {"q": sides, "other": flipping(both=500)})
    assert (verdict.gate, verdict.overall.finding) == ("regression", "none broke")
    assert verdict.message.startswith(f"The score {name} ")
    assert "on s/q fell from 90.0% to 60.0%" in verdict.message
    assert f"score {name}: was 0.9, now 0.6" in verdict.sets[0].evidence["Broken (20)"][1]


def test_a_named_score_of_most_questions_must_rule_out_the_margin_too(database):
    sides = [[{"scores": {"style": n >= broken}} for n in range(30)] for broken in (0, 3)]
    assert judge_sets(database, {"q": sides}).reason == "too few questions"
    assert judge_sets(database, {"q": sides, "large": flipping(both=300)}, name="b").gate == "pass"


def test_latency_is_tested_over_all_sets_and_its_regression_reaches_them(database):
    paused = {"paused": measured(10, latency=2.0), "rest": measured(300)}
    assert judge_sets(database, paused, limits={"latency": 2}).headline == "Pass"
    slow = dict.fromkeys("ab", measured(latency=2.0))
    verdict = judge_sets(database, slow, name="b", limits={"latency": 2})
    assert verdict.message.startswith("Latency over 2 sets rose from 0.2 s to 2 s")
    assert [own.status for own in verdict.sets] == ["regression"] * 2


def test_accuracy_leads_where_it_fell_too(database):
    base = [{"scores": {"valid": 1}}] * 20
    new = [{"cot": "wrong" if n < 10 else "correct", "scores": {"valid": 0}} for n in range(20)]
    assert judge_sets(database, {"q": [base, new]}).message.startswith("Accuracy fell")
