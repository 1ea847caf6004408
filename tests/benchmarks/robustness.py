"""How often robustness intervals cover a planted truth, and equal models are called different.

python -m tests.benchmarks.robustness
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from ppcv.core.report.leaderboard import read_leaderboard
from ppcv.core.store import Database
from tests.core.report.planted import Planted, add_planted

MODELS = {"robust": Planted(0.3, 0.2), "fragile": Planted(3, 3, memorised=0.3)}


def coverage(store, model, *, runs, questions):
    add_planted(store, "m", model.answers(runs, questions, seed=1))
    rows = store.query("from robustness")
    assert rows.height == runs
    return {
        name: ((rows[f"{name}_ci_low"] <= truth) & (rows[f"{name}_ci_high"] >= truth)).mean()
        for name, truth in model.truth().items()
    }


def false_alarms(store, model, *, runs, questions, models):
    """The share of tables of equal models with any finding, and of single tests below 0.05."""
    for seed in range(models):
        add_planted(store, f"m{seed}", model.answers(runs, questions, seed=seed))
    tests = pl.DataFrame(read_leaderboard(store, [], by=None).differences)
    # The tables are read as one, for speed, so each gets its own correction here.
    tables = tests.group_by(pl.col("run_id").str.split("-").list.last()).agg("p_value")
    assert tables.height == runs
    found = [(np.array(p) * len(p)).min() < 0.05 for p in tables["p_value"].to_list()]
    alone = tests.group_by("measure").agg((pl.col("p_value") < 0.05).mean())
    return {"table": np.mean(found), **dict(alone.rows())}


def main():
    trials = {
        "coverage, 50 questions": partial(coverage, runs=2000, questions=50),
        "coverage, 200 questions": partial(coverage, runs=2000, questions=200),
        "false alarms, 3 models, 100 questions": partial(
            false_alarms, runs=1000, questions=100, models=3
        ),
    }
    for title, trial in trials.items():
        for name, model in MODELS.items():
            with TemporaryDirectory() as folder:
                store = Database(Path(folder) / "planted.duckdb")
                store.create()
                shares = ", ".join(f"{key} {x:.1%}" for key, x in trial(store, model).items())
            print(f"{title}, {name}: {shares}", flush=True)


if __name__ == "__main__":
    main()
