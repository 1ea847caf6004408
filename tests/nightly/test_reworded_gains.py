"""A gain that shrinks under rewording, and the margin over all wordings."""

import numpy as np
import pytest

from ppcv.core.gate import GatedSet, Reference, Rules, compare, judge
from tests.nightly.stored import add_runs
from tests.nightly.test_error_rates import NIGHTS, is_within


def questions_of(answers, **more):
    """`answers` says for each question and wording, the original first, whether it was right."""
    return [
        {"cot": "correct" if own[0] else "wrong", "wordings": list(map(bool, own)), **more}
        for own in answers
    ]


def compared(database, base, new, **more):
    runs = {"a": questions_of(base), "b": questions_of(new, **more)}
    add_runs(database, runs, main="all-wordings")
    return compare("a", "b").verdicts[0]


BASE = [[1] * 5] * 10 + [[0] * 5] * 40
# 28 more are right as first worded, and 12 more over the paraphrases.
LEAKED = [[1] * 5] * 16 + [[1, 1, 1, 0, 0]] * 12 + [[1, 0, 0, 0, 0]] * 10 + [[0] * 5] * 12


def test_a_gain_that_shrinks_under_rewording_passes_and_is_named(database, ppcv):
    verdict = compared(database, BASE, LEAKED)
    assert verdict.headline == "Pass, but the gain shrinks under rewording"
    assert "56.0 points as the questions were first worded, and 24.0 over" in verdict.message
    code, out, _ = ppcv("compare", "a", "b", "--gate")
    assert (code, "Gained only as first worded (10):\n    q28: Question 28?" in out) == (0, True)


def test_only_the_same_paraphrases_are_compared(database):
    assert compared(database, BASE, LEAKED, reworded="Other ").headline == "Pass"


@pytest.mark.parametrize("invalid", [0, 0.3])
def test_an_honest_gain_is_flagged_at_most_5_times_in_100(database, invalid):
    draws, nights = np.random.default_rng(0), NIGHTS
    shape = (nights, 50, 5)
    chances = draws.beta(1, 2, (nights, 50, 1))
    is_valid = (draws.random(shape) >= invalid) | (np.arange(5) == 0)
    sides = {"a": draws.random(shape) < chances, "b": draws.random(shape) < chances**0.3}
    runs = {
        f"{side}{night}": questions_of(answers[night] & is_valid[night])
        for side, answers in sides.items()
        for night in range(nights)
    }
    add_runs(database, runs, main="all-wordings")
    # Each night is a set here, so alpha is raised until a set's level is that of a whole night.
    sets = [GatedSet(str(night), f"b{night}") for night in range(nights)]
    base = Reference("baseline", {str(night): [f"a{night}"] for night in range(nights)})
    checks = judge(database, "s", sets, [base], Rules(alpha=0.05 * nights)).checks
    gains = [each for each in checks if (each.scope, each.metric) == ("set", "reworded_gain")]
    flagged = np.array([each.finding == "gain shrank" for each in gains])
    assert len(gains) == nights
    assert is_within(flagged, f"honest gains flagged, {invalid:.0%} invalid", 0.05)


def test_invalid_paraphrases_narrow_the_margin(database):
    base = [[1, 1, 1, 0, 0]] * 300
    verdict = compared(database, base, [[1, 0, 0, 0, 0]] * 8 + [[1] * 5] * 4 + base[12:])
    assert verdict.overall.margin == pytest.approx(0.05 * 0.6)
    assert "3.0 points after allowing for invalid paraphrases" in verdict.message
