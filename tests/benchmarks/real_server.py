"""The whole job on the embedded engine and on a real server, with the same paraphrases."""

import argparse
import json
from pathlib import Path

import polars as pl

from ppcv.core.store.results import query
from ppcv.flows import evaluate
from tests.standins import SMOL

# The view, its key, and the columns that must be equal.
COMPARED = (
    ("path_tokens", ["position"], ["token"]),
    ("critical_tokens", [], ["position", "token"]),
    ("candidates", ["branch"], ["token"]),
    ("branch_answers", ["branch", "variant"], ["text", "answer"]),
    ("final_answers", [], ["initial_answer", "final_answer", "outcome"]),
)


def write_with_paraphrases(run, file):
    """Engines sample differently, so both are given the paraphrases of one."""
    kept = run.view("paraphrases").drop_nulls("variant").sort("variant")
    with file.open("w") as lines:
        for row in run.view("questions").iter_rows(named=True):
            texts = kept.filter(question_id=row["question_id"])["text"].to_list()
            if texts:
                own = {"id": row["question_id"], "question": row["question"], "answer": row["gold"]}
                print(json.dumps(own | {"paraphrases": texts}), file=lines)


def compare(embedded, served):
    shared = pl.col("question_id").is_in(served.final_answers["question_id"].implode())
    for view, key, columns in COMPARED:
        sides = [run.view(view).filter(shared) for run in (embedded, served)]
        both = sides[0].join(sides[1], on=["question_id", *key], how="full", coalesce=True)
        differs = pl.any_horizontal(pl.col(c).ne_missing(pl.col(f"{c}_right")) for c in columns)
        different = both.filter(differs)
        print(f"{view}: {both.height - different.height} of {both.height} rows equal")
        for name in {"probability", "delta"} & set(both.columns):
            print(
                f"  largest gap in {name}: {(both[name] - both[f'{name}_right']).abs().max():.1e}"
            )
        for row in different.head(10).iter_rows(named=True):
            place = [row[name] for name in ("question_id", *key)]
            print(" ", place, [(row[name], row[f"{name}_right"]) for name in columns])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--server", action="append", help="without it, the embedded side alone")
    parser.add_argument("--model", default=SMOL)
    parser.add_argument("--paraphrases", type=int, default=4)
    parser.add_argument("--limit", type=int, default=10)
    parser.add_argument("--db", type=Path, default="real_server.duckdb")
    options = parser.parse_args()
    light = {"db": options.db, "paraphrases": options.paraphrases, "top_k": 2, "max_tokens": 128}
    embedded = evaluate(options.dataset, model=options.model, limit=options.limit, **light)
    file = options.db.with_suffix(".jsonl")
    write_with_paraphrases(embedded, file)
    if options.server:
        served = evaluate(file, server=options.server, tokenizer=options.model, **light)
        compare(embedded, served)
        calls = query(
            "select operation, count(*) / $questions as calls_a_question from store.calls"
            " where run_id = $run and stage = 'probe' group by operation",
            {"run": served.run_id, "questions": served.final_answers.height},
            db=options.db,
        )
        print(served.status, "probe:", dict(calls.rows()))


if __name__ == "__main__":
    main()
