"""Real pairs of runs through the gate, with each task as a set."""

from collections import Counter
from itertools import permutations
from pathlib import Path

import polars as pl
import pytest

from ppcv.core.gate import GatedSet, Reference, Rules, judge
from tests.nightly.stored import add_runs

PAIRS = Path(__file__).parents[3] / "shared" / "data" / "run_pairs"
pytestmark = pytest.mark.skipif(not PAIRS.is_dir(), reason="needs ../shared/data/run_pairs")


def store(database, scores):
    """Store rows of run, task, question_id and is_correct, as one run for each run and task."""
    rows = scores.with_columns(
        run_id=pl.format("{}/{}", "run", "task"),
        question_key=pl.format("{}/{}", "task", "question_id"),
        is_correct=pl.col("is_correct") == 1,
    )
    add_runs(database, dict.fromkeys(rows["run_id"].unique(), ()), main="cot")
    with database.write() as connection:
        connection.register("arrivals", rows.to_arrow())
        connection.execute("""
            insert into store.questions by name
            select run_id, question_id, question_key, 0 as ordinal, '' as question, '1' as gold,
                '{}' as extra, false as is_excluded, false as is_over_budget
            from arrivals;
            insert into store.verdicts by name
            select run_id, question_id, is_correct, 'cot' as method, 0 as paraphrases from arrivals
        """)


def replay(database, tasks, base, new):
    sets = [GatedSet(task, f"{new}/{task}") for task in tasks]
    reference = Reference("baseline", {task: [f"{base}/{task}"] for task in tasks})
    return judge(database, "s", sets, [reference], Rules())


def gates(database, file, pairs):
    wide = pl.read_csv(PAIRS / file).rename({"slice": "task"})
    index = ["question_id", "task"]
    store(database, wide.unpivot(index=index, variable_name="run", value_name="is_correct"))
    return [replay(database, set(wide["task"]), *pair).gate for pair in pairs]


def test_repeats_of_one_model_pass(database):
    pairs = permutations([f"gpt4o_r{number}" for number in range(1, 6)], 2)
    found = Counter(gates(database, "gpt4o_repeats.csv", pairs))
    print(found)
    assert (found["pass"] >= 18, found["regression"]) == (True, 0)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("llama31_8b_quants.csv", {("fp16", "q8_0"): "pass", ("fp16", "q4_K_M"): "regression"}),
        (
            "zeroeval_405b_providers.csv",
            {("hyperbolic", "sambanova"): "pass", ("hyperbolic", "together_fp8"): "pass"},
        ),
        (
            "zeroeval_versions.csv",
            {
                ("llama3_70b", "llama31_70b"): "pass",
                ("sonnet35_1022", "sonnet35_0620"): "regression",
            },
        ),
    ],
)
def test_other_real_pairs(database, file, expected):
    assert gates(database, file, expected) == list(expected.values())
