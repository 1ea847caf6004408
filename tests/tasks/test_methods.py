"""A method is declared once, and succeeds or fails by itself."""

from pathlib import Path

import pytest

from ppcv.core.model.errors import PpcvError
from ppcv.core.model.method import Method, stages_of
from ppcv.core.model.settings import Settings
from ppcv.tasks import baselines, candidates, decide, paraphrase, probe, rollout, solve
from ppcv.tasks.methods import METHODS, baseline_names, declare, methods_of
from tests.tasks import shortest
from tests.tasks.conftest import NEW

EVERY_STAGE = (paraphrase, solve, probe, candidates, rollout, baselines, decide)
SAMPLING = ("self-consistency", "adaptive-consistency", "weighted-vote")


def failed(take, **settings):
    rows = take(NEW, *EVERY_STAGE, **{"baseline": baseline_names(), "samples": 2, **settings})
    verdicts = dict(rows["verdicts"]["method", "verdict"].rows())
    assert set(verdicts.values()) <= {"correct", "wrong", "error"}
    assert rows["questions"]["error"].item() == "refused on purpose"
    return {method for method, verdict in verdicts.items() if verdict == "error"}


def is_rewording(prompt):
    return "Paraphrase:" in prompt.text


def test_a_failed_baseline_leaves_the_other_answers(take, refuse):
    refuse(lambda prompt, prefix, sampling: sampling and not is_rewording(prompt))
    assert failed(take) == {*SAMPLING, "paraphrase-sampling"}


def test_failed_paraphrasing_leaves_the_methods_that_need_none(take, refuse):
    refuse(lambda prompt, prefix, sampling: is_rewording(prompt))
    assert failed(take) == set(METHODS) - {"cot", "likelihood", "all-wordings", *SAMPLING}


def test_failed_rollouts_leave_the_votes_that_need_none(take, refuse):
    refuse(lambda prompt, prefix, sampling: prefix)
    assert failed(take) - {"ppcv-vote"} == {"ppcv", "random-token", "branch-majority"}


def test_a_refusal_after_a_kept_paraphrase_leaves_rows_that_can_be_stored(take, refuse):
    calls = iter(range(100))
    refuse(lambda prompt, prefix, sampling: is_rewording(prompt) and next(calls) >= 24)
    rows = take(NEW, paraphrase, solve, decide, paraphrases=24)
    assert rows["failures"]["stage", "method"].rows() == [("paraphrase", None)]
    assert rows["weights"].is_empty()
    assert rows["calls"].filter(stage="paraphrase").height == 24


@pytest.mark.parametrize(
    ("method", "stages"),
    [
        ("cot", "solve decide"),
        ("ppcv", "paraphrase solve probe candidates rollout decide"),
        ("self-consistency", "solve baselines decide"),
        ("paraphrase-vote", "paraphrase solve baselines decide"),
        ("ppcv-vote", "paraphrase solve baselines decide"),
        ("branch-majority", "paraphrase solve probe candidates baselines decide"),
    ],
)
def test_the_stages_follow_from_the_method(method, stages):
    assert [each.name for each in stages_of(methods_of(Settings(method=method)))] == stages.split()


def test_a_method_in_one_python_file_and_one_sql_file(take):
    with shortest.declared():
        rows = take(NEW, paraphrase, solve, baselines, decide, method="shortest")
    responses = rows["responses"].filter(method="shortest")
    [verdict] = rows["verdicts"].filter(method="shortest").to_dicts()
    assert responses["variant"].to_list() == [1, 2]
    assert verdict["answer"] == responses.sort("generated_tokens")["answer"][0]
    charged = rows["calls"].filter(rows["calls"]["stage"] != "solve")
    assert verdict["generated_tokens"] == charged["generated_tokens"].sum()


def test_a_method_with_no_rule_cannot_be_declared():
    with pytest.raises(PpcvError, match=r"lucky has no rule. Write it in lucky\.sql"):
        declare(Method("lucky", (), Path("lucky.sql")))
    assert "lucky" not in METHODS
