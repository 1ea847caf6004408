"""The test that lets a night stop early: its order, its error rates and what it waits for."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.gate.sequential import StoppingRule, asking_order, settled_nights
from ppcv.core.model.keys import question_key
from tests.benchmarks.stopping import PAIRS, replay
from tests.nightly.stored import add_run

REAL_PAIRS = Path(__file__).parents[3] / "shared/data/run_pairs"


@settings(derandomize=True, max_examples=50)
@given(st.dictionaries(st.text(max_size=2), st.integers(1, 40), min_size=1), st.text(max_size=3))
def test_the_order_has_every_question_once_and_spreads_the_sets(sizes, seed):
    order = asking_order(sizes, seed)
    assert sorted(order) == sorted((name, n) for name, size in sizes.items() for n in range(size))
    assert order == asking_order(dict(reversed(sizes.items())), seed)
    for end in range(len(order)):
        asked = Counter(name for name, _ in order[:end])
        assert max((asked[name] - 1) / size for name, size in sizes.items()) <= min(
            (asked[name] + 1) / size for name, size in sizes.items()
        )


def simulated(*, broken, fixed, nights=400, questions=600):
    chances = [broken, fixed, 1 - broken - fixed]
    change = np.random.default_rng(0).choice([-1.0, 1.0, 0.0], nights * questions, p=chances)
    night, turn = np.divmod(np.arange(change.size), questions)
    changes = pl.DataFrame({"night": night, "turn": turn, "worst_change": change})
    changes = changes.with_columns(series=0, margin=0.05, best_change="worst_change")
    return settled_nights(changes, series=1, alpha=0.05)


@pytest.mark.parametrize("fixed", [0, 0.02, 0.1])
def test_a_drop_of_the_margin_seldom_stops_with_a_pass(fixed):
    stops = simulated(broken=fixed + 0.05, fixed=fixed)
    assert (stops["verdict"] == "pass").sum() <= 0.025 * stops.height + 3


def test_an_unchanged_model_stops_early_and_seldom_with_a_regression():
    stops = simulated(broken=0.02, fixed=0.02)
    assert (stops["verdict"] == "regression").sum() <= 0.01 * stops.height
    assert stops["questions"].fill_null(600).median() < 160


@pytest.mark.skipif(not REAL_PAIRS.is_dir(), reason="needs the public pairs of runs")
@pytest.mark.parametrize(("pair", "most"), list(zip(PAIRS[:3], (110, 195, 316), strict=True)))
def test_real_pairs_of_one_model_pass_early(pair, most):
    file, base, new = pair
    stops = replay(pl.read_csv(REAL_PAIRS / f"{file}.csv"), base, new, 60)
    assert (set(stops["verdict"]), stops["questions"].median() < most) == ({"pass"}, True)


class TestStoppingRule:
    KEYS = tuple(question_key(f"Question {n}?", None) for n in range(300))

    @pytest.fixture
    def rule(self, database):
        add_run(database, "base", [{}] * 300, main="cot")
        order = [("small" if n % 3 else "large", key) for n, key in enumerate(self.KEYS)]

        def observing(**options):
            rule = StoppingRule(database, order, [["base"]], alpha=0.05, margin=0.05, **options)

            def observe(turns, score):
                rows = [(*order[turn], True, score) for turn in turns]
                columns = ["entry", "question_key", "is_plain", "score"]
                return rule.observe(pl.DataFrame(rows, columns, orient="row"))

            return observe

        return observing

    def test_nothing_beyond_an_unanswered_question_counts(self, rule):
        observe = rule()
        assert (observe(range(1, 200), 1), observe([0], 1)) == (None, "pass")

    def test_failed_questions_give_no_pass_and_no_regression(self, rule):
        assert rule()(range(300), None) is None
        assert rule()(range(20), 0) == "regression"

    def test_a_set_with_its_own_margin_must_pass_by_itself(self, rule):
        observe = rule(own_margins={"large": 0.05})
        assert (observe(range(150), 1), observe(range(150, 300), 1)) == (None, "pass")
