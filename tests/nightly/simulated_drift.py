"""Drift checks as rows, with the noise of a server that computes in half precision."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ppcv.core.drift.check import LOOKS
from ppcv.core.drift.readings import READINGS_AGAIN
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import schema_of

# The spacing of bfloat16 logits between 16 and 32.
STEP = 0.125


@dataclass(frozen=True)
class Server:
    """Noise is Student's t with 2.5 degrees of freedom. Its scale differs by question and by night,
    and the base's night has a load of its own. A share `freaks` of all tokens jump besides."""

    noise: float = 0.06
    freaks: float = 0
    # A share `moved` of the questions move: each token by about `shift`, or the last by `jump`.
    moved: float = 1
    shift: float = 0
    jump: float = 0
    # The shift grows along the path by this power.
    growth: float = 0
    # The share of readings that meet the moved model. The others meet the base's.
    replica: float = 1
    # A night samples the noise of its first questions, and of others only once one has stood out.
    is_night: bool = False


def simulated_checks(checks, server, *, questions=256, length=40, sample=32, seed=0):
    """The verdicts of so many checks, each taken look by look and stopped as a real one is."""
    draws = np.random.default_rng(seed)
    shape, each = (checks, questions, length), (checks, questions, 1)
    odds = draws.gamma(1.2, 3, shape) * draws.lognormal(0, 0.4, each) - 0.5
    scale = server.noise * draws.lognormal(0, 0.5, each)
    then, now = (draws.lognormal(0, 0.3, (checks, 1, 1)) for _ in range(2))
    change = server.shift * (np.arange(length) / length) ** server.growth * draws.normal(size=shape)
    change[..., -1] -= server.jump
    change *= draws.random(each) < server.moved

    def read(load, is_today=True):
        true = odds + is_today * change * (draws.random(each) < server.replica)
        freak = (draws.random(shape) < server.freaks) * draws.normal(0, 5, shape)
        blurred = true + freak + scale * load * draws.standard_t(2.5, shape)
        return 1 / (1 + np.exp(-np.clip(np.round(blurred / STEP) * STEP, -30, 30)))

    base = read(then, is_today=False)
    first = [_rows(base, read(now), 0), _rows(read(now), read(now), 0, sample)]
    again = [_rows(base, read(now), 1 + n) for n in range(READINGS_AGAIN)]
    readings = apply_rule("drift_readings", _typed({"drift_tokens": pl.concat(first + again)}))
    is_first = pl.col("reading") == 0
    return _look_by_look(readings.filter(is_first), readings.filter(~is_first), questions, server)


def _rows(first, second, reading, sample=None):
    first, second = first[..., :sample], second[..., :sample]
    check, question, position = np.indices(first.shape)
    columns = {"check_id": check, "step": question, "position": position}
    columns |= {"probability": first, "new_probability": second}
    return pl.DataFrame({name: each.ravel() for name, each in columns.items()}).with_columns(
        is_noise=sample is not None,
        reading=reading,
        new_token=pl.when(pl.col("probability") > 0.5, pl.col("new_probability") < 0.5).then(1),
    )


def _look_by_look(first, again, questions, server):
    settled, keys, done, doubted = [], ["check_id", "step"], 0, []
    for count in (*(look for look in LOOKS if look < questions), questions):
        if server.is_night and done:
            is_new_sample = pl.col("is_noise") & pl.col("step").is_between(done, count - 1)
            first = first.filter(~is_new_sample | pl.col("check_id").is_in(doubted))
        readings = first.filter(pl.col("step") < count)
        suspects = _rule("drift_questions", readings, questions).filter("is_suspect")
        done, doubted = count, [*doubted, *suspects["check_id"]]
        readings = pl.concat([readings, again.join(suspects, on=keys, how="semi")])
        verdicts = _rule("drift_verdicts", readings, questions)
        settled.append(verdicts.filter(pl.col("is_settled") | (count == questions)))
        first = first.join(settled[-1], "check_id", "anti")
    return pl.concat(settled)


def _rule(name, readings, questions):
    frames = {
        "drift_readings": readings,
        # As the canaries of such a server show.
        "drift_questions": readings.select("check_id", "step", least_noise=STEP / 2).unique(),
        "drift_checks": readings.select(pl.col("check_id").unique(), base_questions=questions),
    }
    return apply_rule(name, _typed(frames), replicas=1)


def _typed(frames):
    return {t: f.cast({c: schema_of(t)[c] for c in f.columns}) for t, f in frames.items()}
