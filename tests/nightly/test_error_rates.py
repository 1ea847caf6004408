"""The gate's false alarms and false passes, by simulation through sql/gate/figures.sql."""

import duckdb
import numpy as np
import polars as pl
import pytest

from ppcv.core.gate.comparison import DEFAULT_ALPHA, DEFAULT_MARGIN, NEARLY_ALL
from ppcv.core.store.views import read_sql

# Each simulated comparison is one method's rows.
SCORED = """
create view scored as
select
    trial as method, trial as base_method, true as is_main, true as is_gated,
    getvariable('level') as level, base_score, change, change as best_change,
    0 as unreached_in_both, 0 as more_wrong, 0 as more_unparsed, 0 as more_truncated,
    0 as more_refused, 0 as more_errors
from drawn
"""


def findings(base, new, level=DEFAULT_ALPHA):
    """`base` and `new` have a row of scores for each comparison."""
    trials = np.repeat(np.arange(len(base)), base.shape[1])
    drawn = {"trial": trials, "base_score": base.ravel() * 1.0}
    drawn["change"] = new.ravel() - drawn["base_score"]
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("drawn", pl.DataFrame(drawn).to_arrow())
        for name, value in {
            "level": level,
            "margin": DEFAULT_MARGIN,
            "nearly_all": NEARLY_ALL,
        }.items():
            connection.execute(f"set variable {name} = {value}::double")
        connection.execute(f"{read_sql('statistics.sql')}; {SCORED}")
        query = f"select finding from ({read_sql('gate/figures.sql')}) order by method"
        return connection.sql(query).pl()["finding"]


def passes(found):
    return found.is_in(["none broke", "within margin"]).mean()


@pytest.mark.parametrize(
    ("entries", "nights", "repeats"), [(1, 2000, 1), (20, 300, 1), (1, 2000, 4)]
)
def test_a_night_of_an_unchanged_noisy_model_fails_at_most_alpha_of_the_time(
    entries, nights, repeats
):
    draws = np.random.default_rng(0)
    chances = draws.beta(1, 0.6, 100)
    # Two gated methods for each entry, and independent, which is the worst case.
    base, new = draws.binomial(repeats, chances, (2, nights * entries * 2, 100)) / repeats
    drops = findings(base, new, DEFAULT_ALPHA / entries) == "significant drop"
    rate = drops.to_numpy().reshape(nights, -1).any(axis=1).mean()
    print(f"false alarms with {entries} entries and {repeats} repeats: {rate:.1%}")
    assert 0.005 < rate <= DEFAULT_ALPHA


@pytest.mark.parametrize("questions", [100, 300, 1319])
@pytest.mark.parametrize("fixed", [0, 0.05, 0.25])
def test_a_drop_of_the_margin_passes_at_most_5_times_in_100(questions, fixed):
    draws = np.random.default_rng(0).random((1000, questions))
    base = draws < 0.7
    new = (DEFAULT_MARGIN + fixed <= draws) & (draws < 0.7 + fixed)
    rate = passes(findings(base, new))
    print(f"false passes on {questions} questions, {fixed:.0%} fixed: {rate:.1%}")
    assert rate <= 0.05


@pytest.mark.parametrize(("questions", "flipping"), [(100, 0), (300, 0.02), (1319, 0.1)])
def test_an_unchanged_model_passes_given_enough_questions(questions, flipping):
    draws = np.random.default_rng(0).random((400, questions))
    new = (flipping / 2 <= draws) & (draws < 0.7 + flipping / 2)
    rate = passes(findings(draws < 0.7, new))
    print(f"passes on {questions} questions, {flipping:.0%} flipping: {rate:.1%}")
    assert rate > 0.95
