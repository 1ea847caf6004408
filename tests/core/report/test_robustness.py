import polars as pl
import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from ppcv.core.report.leaderboard import read_leaderboard
from tests.benchmarks.robustness import MODELS, coverage, false_alarms
from tests.core.report.planted import Planted, add_answers, add_planted
from tests.stored_runs import change


def only_row(store):
    [row] = store.query("from robustness").to_dicts()
    return row


def test_the_figures_of_a_worked_example(store):
    add_answers(store, "run", ["000", "00001", "10", "111", "12", "0"])
    row = only_row(store)
    expected = {
        **{"questions": 5, "left_out": 1, "graded": 5, "mean_paraphrases": 2},
        **{"original_accuracy": 2 / 5, "paraphrase_accuracy": (1 + 3 / 4 + 1) / 5},
        **{"every_wording_accuracy": 1 / 5, "any_wording_accuracy": 3 / 5, "changed_share": 3 / 5},
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    interval = row["changed_share_ci_low"], row["changed_share_ci_high"]
    assert interval == pytest.approx(proportion_confint(3, 5, method="wilson"))


def test_paraphrases_that_always_agree_count_as_one_question(store):
    add_answers(store, "run", ["00000"] * 7 + ["11111"] * 3)
    row = only_row(store)
    interval = row["paraphrase_accuracy_ci_low"], row["paraphrase_accuracy_ci_high"]
    assert interval == pytest.approx(proportion_confint(7, 10, method="wilson"))


def test_without_golds_changes_are_still_counted(store):
    add_answers(store, "run", ["11", "12", "1-", "--", "34"], gold=None)
    pairs = "values ('run', 'q4', '3', '4'), ('run', 'q4', '4', '3')"
    change(store, f"insert into store.equal_answers {pairs}")
    row = only_row(store)
    assert (row["graded"], row["changed_share"], row["unanswered_share"]) == (0, 0.4, 0.3)
    assert {value for name, value in row.items() if "accuracy" in name} == {None}


def test_a_failed_question_is_left_out_and_counted(store):
    add_answers(store, "run", ["00", "01"])
    change(store, "update store.verdicts set verdict = 'error' where question_id = 'q1'")
    row = only_row(store)
    assert (row["questions"], row["left_out"], row["changed_share"]) == (1, 1, 0)


def test_any_column_breaks_it_down(store):
    add_answers(store, "run", ["00", "01", "00", "11"])
    change(
        store,
        """update store.questions set extra = json_object(
            '$.a "b"/c', case when ordinal % 2 = 1 then 'odd' end, 'tags', [1, 2]
        )""",
    )
    rows = store.query(
        "select column_name, value, questions, paraphrase_accuracy from robustness_by_column"
        " order by all"
    ).rows()
    assert rows == [
        ('$.a "b"/c', "odd", 2, 0),
        ('$.a "b"/c', None, 2, 1),
        ("tags", "[1,2]", 4, 0.5),
        (None, None, 4, 0.5),
    ]


def test_intervals_cover_planted_truth_95_times_in_100(store):
    covered = coverage(store, MODELS["robust"], runs=1000, questions=50)
    assert covered == pytest.approx(dict.fromkeys(covered, 0.95), abs=0.02)


def test_equal_models_are_seldom_called_different(store):
    alarms = false_alarms(store, MODELS["fragile"], runs=400, questions=40, models=2)
    assert len(alarms) == 5
    assert min(alarms.values()) > 0.01
    assert max(alarms.values()) <= 0.05


def test_tests_agree_with_statsmodels_and_find_a_planted_gap(store):
    # As accurate as each other, but the first two are steadier.
    models = {"a": Planted(0.2, 0.2), "b": Planted(0.2, 0.2), "c": Planted(5, 5)}
    answers = {name: m.answers(1, 200, seed=ord(name)) for name, m in models.items()}
    for name, each in answers.items():
        add_planted(store, name, each)
    tests = pl.DataFrame(read_leaderboard(store, [], by=None).differences)
    assert tests["adjusted_p_value"].to_list() == pytest.approx(
        multipletests(tests["p_value"], method="holm")[1]
    )
    a, c = (answers[name][0, :, 0] == 0 for name in "ac")
    [p] = tests.filter(run_id="a-0", other_run_id="c-0", measure="accuracy")["p_value"]
    assert p == pytest.approx(mcnemar([[0, sum(a & ~c)], [sum(c & ~a), 0]]).pvalue)
    assert set(tests.filter("is_significant")["run_id", "other_run_id", "measure"].rows()) == {
        (steady, "c-0", measure)
        for steady in ("a-0", "b-0")
        for measure in ("changed_share", "every_wording_accuracy")
    }
