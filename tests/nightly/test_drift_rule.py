"""The drift test's error rates, its intervals and its causes, on simulated readings."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import duckdb
import pytest
from scipy.stats import beta, entropy, t

from ppcv.core.drift.evidence import Evidence, Measurement
from ppcv.core.drift.readings import READINGS_AGAIN
from ppcv.core.drift.served import least_noise, other_model
from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import ModelInfo, Served
from ppcv.core.model.drift import Ending, TokenReading
from ppcv.core.store.tables import frame_of
from ppcv.core.store.views import read_sql
from tests.nightly.simulated_drift import Server, simulated_checks


def verdict(moves, *, repeats=READINGS_AGAIN, of=1000, noise=0, replicas=1, endings=()):
    """Of questions whose tokens go from 0.5 by each of these, and do so again so many times."""

    def path(move):
        return [TokenReading("a", 0.5, 0.5 + move, None)] * 4

    def readings(move):
        return [path(move)] * (1 + repeats) + [path(0)] * (READINGS_AGAIN - repeats)

    ended = dict(enumerate(endings))
    with TemporaryDirectory() as folder:
        evidence = Evidence("check", Path(folder), least_noise=noise)
        if moves:
            evidence.add(
                [
                    Measurement(n, str(n), None, readings(move), path(0), ended.get(n))
                    for n, move in enumerate(moves)
                ]
            )
    checks = frame_of("drift_checks", [{"check_id": "check", "base_questions": of}])
    return evidence.judge(checks, replicas=replicas)["drift_verdicts"].row(0, named=True)


@pytest.mark.parametrize("noise", [{}, {"freaks": 0.001}, {"freaks": 0.001, "is_night": True}])
def test_heavy_tailed_noise_is_flagged_at_most_once_in_100_checks(noise):
    verdicts = simulated_checks(200, Server(**noise), length=20, sample=16)
    assert verdicts["noise"].median() > 0.05
    assert verdicts["is_changed"].sum() <= 2
    assert (~verdicts["is_changed"]).sum() >= 160


@pytest.mark.parametrize("change", [{"shift": 2}, {"jump": 20}])
def test_a_tenth_of_the_questions_that_move_are_flagged_in_95_of_100_checks(change):
    verdicts = simulated_checks(100, Server(moved=0.1, **change), length=20, sample=16)
    assert verdicts["is_changed"].sum() >= 95


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shift": 0.55, "noise": 0.02}, "precision"),
        ({"shift": 3}, "weights"),
        ({"shift": 4, "growth": 2}, "position"),
        ({"shift": 1.1, "noise": 0.02}, "unknown"),
        ({"shift": 3, "replica": 0.25}, "some questions"),
    ],
)
def test_a_change_is_flagged_with_its_cause(change, cause):
    verdicts = simulated_checks(20, Server(**change), questions=128)
    assert verdicts["is_changed"].sum() >= 19
    assert verdicts["cause"].mode().to_list() == [cause]


@pytest.mark.parametrize("name", ["divergence", "flipped"])
def test_the_intervals_cover_the_mean_of_many_checks(name):
    verdicts = simulated_checks(400, Server(shift=1, noise=0.01), questions=8)
    truth = verdicts["flipped_share" if name == "flipped" else name].mean()
    covers = (verdicts[f"{name}_low"] <= truth) & (truth <= verdicts[f"{name}_high"])
    assert 0.92 <= covers.mean() <= 0.99


@pytest.mark.parametrize(
    ("moves", "options", "is_changed"),
    [
        ([0.1] * 5, {}, True),
        ([0.1] * 12 + [0] * 48, {}, True),
        ([0.1] * 3, {}, True),
        ([0.1] * 3, {"replicas": 3}, None),
        ([0.1] + [0] * 99, {}, None),
        ([0.1] + [0] * 99, {"noise": 0.02}, False),
        ([0.1] * 3 + [0] * 56, {"repeats": 0}, False),
        ([0.1] * 30 + [0] * 29, {"repeats": 0}, None),
        ([0] * 58, {}, None),
        ([0] * 59, {}, False),
        ([0] * 5, {"of": 5}, False),
        ([], {}, None),
        ([0] * 59, {"endings": [Ending("earlier", 0.9)] * 59}, True),
        ([0] * 59, {"endings": [Ending("later")] * 50 + [Ending("alike")] * 9}, True),
        ([0] * 59, {"endings": [Ending("later", 0.5)] * 9 + [Ending("alike")] * 50}, False),
        ([0] * 59, {"endings": [Ending("later"), Ending("earlier")] * 29}, False),
    ],
)
def test_the_three_outcomes(moves, options, is_changed):
    assert verdict(moves, **options)["is_changed"] is is_changed


@pytest.mark.parametrize(("moved", "read"), [(0, 59), (2, 128), (12, 60)])
def test_the_share_ruled_out_is_clopper_and_pearson_s(moved, read):
    found = verdict([0.1] * moved + [0] * (read - moved))["moved_share_high"]
    assert 0 <= found - beta.ppf(0.95, moved + 1, read - moved) < 0.001


def test_other_batch_sizes_leave_a_quantised_model_the_same():
    def served(quantization):
        info = ModelInfo("llama.cpp", "m", None, served=Served(quantization=quantization))
        return Identity(info, None, [{"1": -1.0, "2": -2.3456}])

    plain, quantised = served("16.01-bit weights"), served("8.51-bit weights")
    # Idle, it repeats itself exactly, and still lies this far from its own busier night.
    assert verdict([0.02] * 8, of=8, noise=least_noise(quantised))["is_changed"] is False
    assert verdict([0.02] * 8, of=8, noise=least_noise(plain))["is_changed"] is True
    run = SimpleNamespace(engine="llama.cpp", model="m", model_revision=None)
    rebatched = replace(quantised, canaries=[{"1": -1.05, "2": -2.2789}])
    assert not rebatched.matches(quantised)
    assert other_model(run, quantised, rebatched) is None
    assert "quantisation was 16.01-bit" in other_model(run, plain, quantised)
    # Two models' files differ a little in bits per weight, which is not the news.
    run.model = "n"
    assert other_model(run, served("8.5-bit weights"), quantised) == "It was n and is now m."


def test_the_formulas_are_scipy_s():
    with duckdb.connect() as connection:
        connection.execute(read_sql("statistics.sql"))
        for freedom in (1, 2, 3, 7, 63):
            [(found,)] = connection.execute("select stats.t95(?)", [freedom]).fetchall()
            assert found == pytest.approx(t.ppf(0.975, freedom), rel=0.01)
        [(found,)] = connection.sql("select stats.token_divergence(0.9, 0.4)").fetchall()
    assert found == pytest.approx(entropy([0.9, 0.1], [0.4, 0.6]))
