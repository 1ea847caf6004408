"""Drift checks as rows, with the noise of a server that computes in half precision."""

import numpy as np
import polars as pl

from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import schema_of

# The spacing of bfloat16 logits between 16 and 32.
STEP = 0.125
START = 32


def simulated_checks(checks, *, questions=24, length=48, noise=0.06, shift=0.0, growth=0, seed=0):
    """The verdicts of so many checks.

    Noise is Student's t with 2.5 degrees of freedom. Its scale differs by question and by night,
    and the base's night has a load of its own. With `growth`, the shift grows along the path.
    """
    draws = np.random.default_rng(seed)
    shape = (checks, questions, length + START)
    odds = draws.gamma(1.2, 3, shape) * draws.lognormal(0, 0.4, (checks, questions, 1)) - 0.5
    scale = noise * draws.lognormal(0, 0.5, (checks, questions, 1))
    then, now = (draws.lognormal(0, 0.3, (checks, 1, 1)) for _ in range(2))
    is_noise = np.broadcast_to(np.arange(length + START) >= length, shape)
    position = np.broadcast_to(np.r_[np.arange(length), np.arange(START)], shape)

    def read(true_odds, load):
        blurred = true_odds + scale * load * draws.standard_t(2.5, shape)
        return 1 / (1 + np.exp(-np.clip(np.round(blurred / STEP) * STEP, -30, 30)))

    moved = odds + shift * (position / length) ** growth * draws.normal(size=shape)
    first = np.where(is_noise, read(moved, now), read(odds, then))
    second = read(moved, now)
    check, question, _ = np.indices(shape)
    tokens = pl.DataFrame(
        {
            "check_id": check.ravel(),
            "question_id": question.ravel(),
            "is_noise": is_noise.ravel(),
            "position": position.ravel(),
            "probability": first.ravel(),
            "new_probability": second.ravel(),
            "new_token": ((first > 0.5) & (second < 0.5)).ravel(),
        }
    ).with_columns(new_token=pl.when("new_token").then(pl.lit("b")), token=pl.lit("a"))
    asked = tokens.select("check_id", "question_id", step="question_id").unique()
    frames = {"drift_tokens": tokens, "drift_questions": asked}
    typed = {t: f.cast({c: schema_of(t)[c] for c in f.columns}) for t, f in frames.items()}
    return apply_rule("drift_verdicts", typed, replicas=1)
