"""The gate's false alarms and false passes, by simulation. `-s` prints the manual's figures."""

import os

import numpy as np
import polars as pl
import pytest

from ppcv.core.gate.inputs import DEFAULT_ALPHA, DEFAULT_MARGIN
from ppcv.core.gate.sequential import GATE_SHARE_OF_ALPHA, settled_nights
from tests.nightly.simulated_gate import simulated_gates

NIGHTS = int(os.environ.get("SIMULATED_NIGHTS", "200"))
# Sets, questions in all, and values of a column.
SUITES = [(1, 300, 5), (9, 270, 3), (57, 1140, 2)]


def rate(what, found):
    print(f"{what}: {found.mean():.1%} of {len(found)} nights")
    return found.mean()


def is_within(found, what, limit):
    """Whether the rate is at most the limit, give or take 1.5 of its standard errors."""
    return rate(what, found) <= limit + 1.5 * np.sqrt(limit * (1 - limit) / len(found))


@pytest.mark.parametrize(("sets", "questions", "topics"), SUITES)
@pytest.mark.parametrize(("methods", "repeats"), [(1, 1), (2, 4)])
def test_an_unchanged_noisy_model_is_a_regression_at_most_alpha_of_the_time(
    sets, questions, topics, methods, repeats
):
    draws = np.random.default_rng(0)
    chances = draws.beta(1, 0.6, questions)
    # Independent methods are the worst case.
    base, new = draws.binomial(repeats, chances, (2, NIGHTS, methods, questions)) / repeats
    gates = simulated_gates(base, new, sets=sets, topics=topics)
    what = f"false regressions, {sets} sets, {methods} methods"
    assert is_within(gates == "regression", what, DEFAULT_ALPHA)


def flipped(questions, broken, fixed):
    """Scores of a model that is right on 70%, and of one that loses and gains these shares."""
    draws = np.random.default_rng(0).random((NIGHTS, 1, questions))
    return draws < 0.7, (broken <= draws) & (draws < 0.7 + fixed)


@pytest.mark.parametrize(("sets", "questions", "topics"), [(1, 100, 2), *SUITES])
@pytest.mark.parametrize("fixed", [0, 0.1])
def test_a_drop_of_the_margin_passes_at_most_5_times_in_100(sets, questions, topics, fixed):
    base, new = flipped(questions, DEFAULT_MARGIN + fixed, fixed)
    gates = simulated_gates(base, new, sets=sets, topics=topics)
    what = f"false passes, {questions} questions in {sets} sets, {fixed:.0%} fixed"
    assert is_within(gates == "pass", what, 0.05)


@pytest.mark.parametrize(
    ("sets", "questions", "flipping"), [(9, 270, 0.02), (1, 1319, 0.1), (57, 1140, 0.1)]
)
def test_an_unchanged_model_passes_given_enough_questions(sets, questions, flipping):
    gates = simulated_gates(*flipped(questions, flipping / 2, flipping / 2), sets=sets, topics=3)
    what = f"passes, {questions} questions in {sets} sets, {flipping:.0%} flipping"
    assert rate(what, gates == "pass") > 0.9


@pytest.mark.parametrize("passages", [4, 12])
@pytest.mark.parametrize("noise", ["whole", "partial"])
def test_noise_on_whole_passages_is_no_regression(passages, noise):
    draws = np.random.default_rng(0)
    shape = (2, NIGHTS, 1, passages)
    chances = draws.random(shape) < 0.8 if noise == "whole" else draws.beta(3, 1, shape)
    base, new = draws.random((*shape[:3], 25 * passages)) < chances.repeat(25, axis=-1)
    gates = simulated_gates(base, new, topics=passages, passage_size=25)
    what = f"false regressions, {passages} passages, {noise} noise"
    assert is_within(gates == "regression", what, DEFAULT_ALPHA)
    independent = simulated_gates(base, new) == "regression"
    assert rate("the same, were passages ignored", independent) > 2 * DEFAULT_ALPHA


def test_a_real_drop_on_passages_is_found():
    gates = simulated_gates(*flipped(300, 0.15, 0.03), passage_size=25)
    assert rate("a drop of 12 points on 12 passages found", gates == "regression") > 0.9


@pytest.mark.parametrize("invalid", [0, 0.3])
@pytest.mark.parametrize(("drop", "outcome"), [(0, "regression"), (DEFAULT_MARGIN, "pass")])
def test_the_rates_hold_over_all_wordings_though_some_are_invalid(invalid, drop, outcome):
    draws = np.random.default_rng(0)
    shape = (NIGHTS, 300, 5)
    chances = draws.beta(1, 0.6, (*shape[:2], 1))
    is_valid = (draws.random(shape) >= invalid) | (np.arange(5) == 0)
    # A question's wordings break together half of the time, and otherwise one by one.
    breaks = np.where(
        draws.random((*shape[:2], 1)) < 0.5, draws.random(shape)[..., :1], draws.random(shape)
    )
    base = draws.random(shape) < chances
    new = np.where(draws.random(shape) < 0.3, draws.random(shape) < chances, base)
    new &= breaks >= drop / 0.625
    scores = [np.stack([(each & is_valid).mean(-1), each[..., 0]], 1) for each in (base, new)]
    gates = simulated_gates(*scores, main="all-wordings")
    assert is_within(
        gates == outcome, f"false {outcome}, all wordings, {invalid:.0%} invalid", 0.05
    )


@pytest.mark.parametrize(("drop", "outcome"), [(0, "regression"), (DEFAULT_MARGIN, "pass")])
def test_the_rates_hold_for_stopping_early_and_the_final_gate_together(drop, outcome):
    base, new = flipped(900, 0.03 + drop, 0.03)
    nights, _, turns = (axis.ravel() for axis in np.indices(base.shape))
    change = new.ravel() * 1.0 - base.ravel()
    changes = pl.DataFrame(
        {"night": nights, "turn": turns, "worst_change": change, "best_change": change}
    ).with_columns(series=0, margin=DEFAULT_MARGIN)
    early = settled_nights(changes, series=1, alpha=DEFAULT_ALPHA).sort("night")["verdict"]
    final = simulated_gates(base, new, sets=9, topics=3, alpha_share=GATE_SHARE_OF_ALPHA)
    either = (early.to_numpy() == outcome) | (final == outcome)
    assert is_within(either, f"false {outcome}, stopped early or at the end", 0.05)
