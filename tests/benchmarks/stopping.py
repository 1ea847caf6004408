"""After how many questions `nightly --until-settled` stops, on real pairs of runs."""

import argparse
from pathlib import Path

import polars as pl

from ppcv.core.gate.sequential import asking_order, settled_nights

PAIRS = [
    ("llama31_8b_quants", "fp16", "q8_0"),
    ("zeroeval_405b_providers", "hyperbolic", "together_fp8"),
    ("gpt4o_repeats", "gpt4o_r1", "gpt4o_r2"),
    ("llama31_8b_quants", "fp16", "q4_K_M"),
    ("zeroeval_versions", "llama31_70b", "llama3_70b"),
]


def replay(scores, base, new, nights):
    """Each night's stop, with the tasks as sets and a new order for each night."""
    sizes = dict(scores["slice"].value_counts().rows())
    changes = scores.select(
        "slice", ordinal=pl.int_range(pl.len()).over("slice"), change=pl.col(new) - pl.col(base)
    )
    orders = pl.concat(
        pl.DataFrame(asking_order(sizes, str(night)), ["slice", "ordinal"], orient="row")
        .with_row_index("turn")
        .with_columns(night=night)
        for night in range(nights)
    )
    asked = orders.join(changes, ["slice", "ordinal"]).with_columns(
        series=0, margin=0.05, worst_change="change", best_change="change"
    )
    return settled_nights(asked, series=1, alpha=0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It holds the CSV files of the pairs.")
    parser.add_argument("--nights", type=int, default=400)
    arguments = parser.parse_args()
    print("| Pair | Questions | Median stop | Pass | Regression | Not settled |\n|---" + "|--:" * 5)
    for file, base, new in PAIRS:
        scores = pl.read_csv(arguments.folder / f"{file}.csv")
        stops = replay(scores, base, new, arguments.nights)
        median = stops["questions"].fill_null(scores.height).median()
        shares = (stops["verdict"].eq_missing(v).mean() for v in ("pass", "regression", None))
        cells = (f"{scores.height:,}", f"{median:.0f}", *(f"{share:.0%}" for share in shares))
        print(f"| `{base}`, `{new}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
