"""The gate's verdict on each pair of the atlas: python -m tests.benchmarks.atlas"""

import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

from ppcv.core.store import Database
from tests.nightly.test_real_pairs import PAIRS, replay, store


def scores_of(tasks: pl.DataFrame) -> pl.DataFrame:
    """Questions with each task's counts of right, broken and fixed answers."""
    number = pl.col("question_id")
    gained = pl.col("base_right") + pl.col("fixed")
    return (
        tasks.with_columns(question_id=pl.int_ranges("n"))
        .explode("question_id")
        .select(
            "task",
            number.cast(str),
            base=number < pl.col("base_right"),
            new=(number >= pl.col("broken")) & (number < gained),
        )
        .unpivot(index=["task", "question_id"], variable_name="run", value_name="is_correct")
    )


def main() -> None:
    found = Counter[str]()
    atlas = pl.read_csv(PAIRS / "flipeval_atlas.csv")
    for (pair, model), tasks in atlas.group_by("pair", "quantized_model", maintain_order=True):
        with tempfile.TemporaryDirectory() as folder:
            database = Database(Path(folder) / "atlas.duckdb")
            database.create()
            store(database, scores_of(tasks))
            verdict = replay(database, list(tasks["task"]), "base", "new")
        found[f"{verdict.gate} ({verdict.reason})"] += 1
        print(f"{pair} {model}: {verdict.headline}. {verdict.message}", flush=True)
    print(dict(found))


if __name__ == "__main__":
    main()
