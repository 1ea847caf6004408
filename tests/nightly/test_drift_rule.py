"""The drift test's error rates, its intervals and its causes, on simulated readings."""

from dataclasses import replace

import duckdb
import pytest
from scipy.stats import entropy, t

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import ModelInfo, Served
from ppcv.core.monitoring.drift.readings import noise_range
from ppcv.core.store.drift import Measured, Reading, judged_rows
from ppcv.core.store.views import read_sql
from tests.nightly.simulated_drift import simulated_checks


def verdict(moves, *, wobble=0.0, **options):
    """Of questions whose one token goes from 0.5 by each of these."""
    measured = [
        Measured(
            str(n),
            None,
            [Reading("a", 0.5, 0.5 + move, None)],
            [Reading("a", 0.5, 0.5 + wobble, None)],
        )
        for n, move in enumerate(moves)
    ]
    return judged_rows("check", measured, **options)["drift_verdicts"].row(0, named=True)


def test_an_unchanged_model_is_flagged_at_most_once_in_100_nights():
    verdicts = simulated_checks(1000, questions=16, length=32)
    assert verdicts["noise"].median() > 0.05
    assert verdicts["is_changed"].sum() <= 10


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shift": 0.3, "noise": 0.01}, "precision"),
        ({"shift": 3}, "weights"),
        ({"shift": 3, "growth": 2}, "position"),
        ({"shift": 1.1}, "unknown"),
    ],
)
def test_a_change_is_flagged_with_its_cause(change, cause):
    verdicts = simulated_checks(20, questions=20, **change)
    assert verdicts["is_changed"].sum() >= 19
    assert verdicts["cause"].mode().to_list() == [cause]


@pytest.mark.parametrize("name", ["divergence", "flipped"])
def test_the_intervals_cover_the_mean_of_many_checks(name):
    verdicts = simulated_checks(400, questions=8, shift=1, noise=0.01)
    truth = verdicts["flipped_share" if name == "flipped" else name].mean()
    covers = (verdicts[f"{name}_low"] <= truth) & (truth <= verdicts[f"{name}_high"])
    assert 0.92 <= covers.mean() <= 0.99


def test_eight_questions_show_a_change_and_replicas_need_more():
    assert [verdict([0.1] * count)["is_changed"] for count in (7, 8)] == [False, True]
    assert verdict([0.1] * 8)["p_value"] == pytest.approx(1.8**-8)
    assert [verdict([0.1] * n, replicas=3)["is_changed"] for n in (9, 10)] == [False, True]
    assert [verdict([0.0] * count)["is_settled"] for count in (2, 3)] == [False, True]


def test_what_is_known_of_a_quantised_model_s_noise():
    def served(quantization):
        info = ModelInfo("llama.cpp", "m", None, served=Served(quantization=quantization))
        return Identity(info, None, [{"1": -1.0, "2": -2.3456}])

    plain, quantised = served("16.01 bits a weight"), served("8.51 bits a weight")
    # Idle, it repeats itself exactly, and still lies this far from its own busier night.
    assert not verdict([0.02] * 8, noise=noise_range(quantised, quantised))["is_changed"]
    # Another batch size moves its canaries too.
    rebatched = replace(quantised, canaries=[{"1": -1.05, "2": -2.2789}])
    assert not rebatched.matches(quantised)
    assert not verdict([0.02] * 8, noise=noise_range(quantised, rebatched))["is_changed"]
    # Busy, it is as noisy as it is far from the original.
    assert not verdict([0.02] * 8, wobble=0.02)["is_changed"]
    assert verdict([0.02] * 8, wobble=0.02, noise=noise_range(plain, quantised))["is_changed"]


def test_the_formulas_are_scipy_s():
    with duckdb.connect() as connection:
        connection.execute(read_sql("statistics.sql"))
        for freedom in (1, 2, 3, 7, 63):
            [(found,)] = connection.execute("select stats.t95(?)", [freedom]).fetchall()
            assert found == pytest.approx(t.ppf(0.975, freedom), rel=0.01)
        [(found,)] = connection.sql("select stats.token_divergence(0.9, 0.4)").fetchall()
    assert found == pytest.approx(entropy([0.9, 0.1], [0.4, 0.6]))
