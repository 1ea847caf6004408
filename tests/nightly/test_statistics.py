"""sql/statistics.sql and the gate's figures, against SciPy and statsmodels."""

import random

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from ppcv.core.gate import compare_runs
from ppcv.core.store.views import read_sql
from tests.nightly.stored import add_run, flipping


def evaluate(expressions, cases):
    with duckdb.connect() as connection:
        connection.execute(f"create schema stats; {read_sql('statistics.sql')}")
        frame = pl.DataFrame(cases, schema=["fixed", "broken", "pairs"], orient="row")
        connection.register("cases", frame.to_arrow())
        return connection.sql(f"select {expressions} from cases").fetchall()


def reference_p(fixed, broken):
    return stats.binomtest(fixed, fixed + broken).pvalue if fixed + broken else 1


def reference_interval(fixed, broken, pairs):
    """Agresti and Min: a normal interval for the mean change, with a half added to each cell."""
    weights = [fixed + 0.5, broken + 0.5, pairs - fixed - broken + 1]
    changes = DescrStatsW(np.array([1, -1, 0]), weights=weights)
    error = changes.std / changes.sum_weights**0.5
    return tuple(np.clip(stats.norm.interval(0.95, changes.mean, error), -1, 1))


@pytest.fixture(scope="module")
def cases():
    draws = random.Random(0)
    edges = [(0, 0, 1), (0, 1, 1), (0, 0, 50), (0, 6, 6), (7, 7, 14), (4900, 5100, 100_000)]
    sizes = [draws.choice((5, 40, 1319)) for _ in range(150)]
    return edges + [(draws.randint(0, n // 2), draws.randint(0, n // 2), n) for n in sizes]


def test_mcnemar_matches_scipy_and_statsmodels(cases):
    for (fixed, broken, _), (p,) in zip(
        cases, evaluate("stats.mcnemar_p(fixed, broken)", cases), strict=True
    ):
        assert p == pytest.approx(reference_p(fixed, broken), rel=1e-8, abs=0)
        assert p == pytest.approx(mcnemar([[0, broken], [fixed, 0]]).pvalue, rel=1e-8, abs=0)


def test_wilson_matches_statsmodels(cases):
    bounds = evaluate(
        "stats.wilson_bound(fixed, pairs, -1), stats.wilson_bound(fixed, pairs, 1)", cases
    )
    for (successes, _, trials), interval in zip(cases, bounds, strict=True):
        assert interval == pytest.approx(proportion_confint(successes, trials, method="wilson"))


PAIRED = "stats.paired_bound(fixed, broken, pairs, -1), stats.paired_bound(fixed, broken, pairs, 1)"


def test_the_paired_interval_matches_its_definition_in_statsmodels(cases):
    for case, interval in zip(cases, evaluate(PAIRED, cases), strict=True):
        assert interval == pytest.approx(reference_interval(*case))


@pytest.mark.parametrize(("pairs", "fix", "harm"), [(100, 0.05, 0.05), (40, 0.02, 0.2)])
def test_the_paired_interval_covers_the_truth_about_95_times_in_100(pairs, fix, harm):
    tables = [(f, b, pairs) for f in range(pairs + 1) for b in range(pairs + 1 - f)]
    counts = [(f, b, pairs - f - b) for f, b, _ in tables]
    chances = stats.multinomial.pmf(counts, pairs, [fix, harm, 1 - fix - harm])
    covers = [low <= fix - harm <= high for low, high in evaluate(PAIRED, tables)]
    assert 0.93 < chances[covers].sum() < 0.98


@pytest.mark.parametrize(
    ("fixed", "broken", "alpha", "gate"),
    [
        (0, 0, 0.05, "pass"),
        (0, 1, 0.05, "pass"),
        (0, 5, 0.05, "inconclusive"),
        (0, 6, 0.05, "regression"),
        (0, 6, 0.01, "inconclusive"),
        (12, 0, 0.05, "pass"),
        (40, 70, 0.05, "regression"),
        (100, 120, 0.000001, "inconclusive"),
    ],
)
def test_a_comparison_has_the_reference_figures(database, fixed, broken, alpha, gate):
    base, new = flipping(both=100, fixed=fixed, broken=broken, neither=9)
    add_run(database, "base", base)
    add_run(database, "new", new)
    comparison = compare_runs(database, "base", "new", alpha=alpha)
    row = comparison.methods.row(0, named=True)
    assert comparison.gate == gate
    assert (row["questions"], row["fixed"], row["broken"]) == (len(base), fixed, broken)
    assert row["difference"] == pytest.approx(row["new_accuracy"] - row["base_accuracy"])
    assert row["p_value"] == pytest.approx(reference_p(fixed, broken))
    low, high = reference_interval(fixed, broken, len(base))
    assert row["ci_low"] == pytest.approx(low)
    # Five broken and none fixed is not significant, though that interval excludes 0.
    assert 0 < row["ci_high"] < 0.01 if broken == 5 else row["ci_high"] == pytest.approx(high)
    least = next(b for b in range(fixed + 1, 999) if reference_p(fixed, b) < alpha)
    assert row["broken_to_fail"] == least
    assert row["smallest_visible_drop"] == pytest.approx((least - fixed) / len(base))


def test_scores_between_0_and_1_are_tested_as_a_permutation_would():
    draws = np.random.default_rng(0)
    samples = [draws.binomial(4, 0.45, 60) / 4 - draws.binomial(4, 0.55, 60) / 4 for _ in range(20)]
    sums = [(each.sum(), abs(each).sum(), (each**2).sum()) for each in samples]
    found = evaluate(
        "stats.paired_p(fixed, broken, pairs), stats.mean_bound(fixed, pairs, 60, -1)", sums
    )
    for changes, (p, low) in zip(samples, found, strict=True):
        exact = stats.permutation_test((changes,), np.mean, permutation_type="samples", rng=0)
        assert 0.8 * exact.pvalue - 0.002 < p < 2.5 * exact.pvalue + 0.005
        assert low == pytest.approx(DescrStatsW(changes).tconfint_mean()[0], abs=0.01)


def test_an_interval_excludes_0_exactly_when_its_test_is_significant():
    draws = np.random.default_rng(0)
    samples = [np.full(200, -0.001), np.array([-1.0] * 5 + [0] * 195)] + [
        scale * draws.choice([-1, 0, 1], 200, p=[down, 1 - 1.3 * down, 0.3 * down]) * spread
        for scale in (1, 0.2, 0.001)
        for down in draws.uniform(0, 0.1, 60)
        for spread in (1, draws.random(200))
    ]
    sums = [(each.sum(), abs(each).sum(), (each**2).sum()) for each in samples]
    found = evaluate(
        "stats.paired_p(fixed, broken, pairs) as p, stats.change_bound(fixed, pairs, 200, p, -1),"
        " stats.change_bound(fixed, pairs, 200, p, 1)",
        sums,
    )
    assert 0.2 < np.mean([p < 0.05 for p, *_ in found]) < 0.8
    for changes, (p, low, high) in zip(samples, found, strict=True):
        assert (low <= 0 <= high) == (p >= 0.05)
        assert low <= changes.mean() <= high


def test_a_tiny_steady_drop_has_one_story_in_the_gate(database):
    for run_id, score in (("base", 0.9), ("new", 0.899)):
        add_run(database, run_id, [{"score": score}] * 200)
    check = compare_runs(database, "base", "new").verdicts[0].overall
    assert (check.finding, check.p_value < 1e-50, check.ci_high < 0) == (
        "significant drop",
        True,
        True,
    )


def test_the_normal_and_student_approximations_match_scipy():
    cases = [(t, freedom, 0) for t in (0.5, 2.0, 3.0, 6.0) for freedom in (2.0, 5.0, 11.0, 200.0)]
    found = evaluate("stats.student_p(fixed, broken) as p, stats.z_of_p(p)", cases)
    for (t, freedom, _), (p, z) in zip(cases, found, strict=True):
        assert p == pytest.approx(2 * stats.t.sf(t, freedom), rel=0.2)
        assert z == pytest.approx(stats.norm.isf(p / 2), abs=0.02)
