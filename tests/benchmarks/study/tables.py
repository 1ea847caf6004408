"""The figures of docs/study.md, from the rows that results.sql exports."""

import argparse
from itertools import combinations
from math import hypot
from pathlib import Path

import polars as pl
from scipy.stats import binomtest

FOLDER = Path(__file__).parent


def share(flags):
    """The share that is true, and its Wilson interval."""
    test = binomtest(flags.sum(), flags.len())
    return test.statistic, *test.proportion_ci(method="wilson")


def count(flags):
    return "{} of {}, {:.0%} ({:.0%} to {:.0%})".format(flags.sum(), flags.len(), *share(flags))


def accuracy(wrong, right, share_wrong):
    """And the gain over plain decoding, whose bounds join the two groups' as Newcombe's do."""
    repaired = [share_wrong * each for each in share(wrong["is_right"])]
    broken = [(1 - share_wrong) * each for each in share(~right["is_right"])]
    gain = repaired[0] - broken[0]
    low = gain - hypot(repaired[0] - repaired[1], broken[2] - broken[0])
    high = gain + hypot(repaired[2] - repaired[0], broken[0] - broken[1])
    return f"{1 - share_wrong + gain:.1%} | {gain:+.1%} ({low:+.1%} to {high:+.1%})"


def tokens(column, wrong, right, share_wrong):
    parts = [(share_wrong, wrong[column]), (1 - share_wrong, right[column])]
    mean = sum(weight * values.mean() for weight, values in parts)
    error = hypot(*(weight * values.std() / values.len() ** 0.5 for weight, values in parts))
    return f"{mean:,.0f} ± {1.96 * error:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", default=FOLDER / "results.csv")
    parser.add_argument("--questions", type=int, default=300, help="in the plain run")
    options = parser.parse_args()
    results = pl.read_csv(options.results, infer_schema_length=None)
    pruned = results.filter(search="pruned").sort("question_id")
    methods = {name: pruned.filter(method=name) for name in pruned["method"].unique().sort()}
    plain = methods.pop("cot")
    share_wrong = plain.filter(was_right=False).height / options.questions
    print(f"Plain decoding: {1 - share_wrong:.1%}")

    print("method | repaired | broken | accuracy | gain | generated | sent | if wrong | if right")
    for name, rows in methods.items():
        groups = wrong, right = rows.filter(was_right=False), rows.filter(was_right=True)
        costs = (tokens(f"{kind}_tokens", *groups, share_wrong) for kind in ("generated", "prompt"))
        print(
            *(name, count(wrong["is_right"]), count(~right["is_right"])),
            *(accuracy(*groups, share_wrong), *costs),
            *(round(group["generated_tokens"].mean()) for group in groups),
            sep=" | ",
        )

    print("\nrepaired by one alone | McNemar's p")
    repairs = {name: rows.filter(was_right=False)["is_right"] for name, rows in methods.items()}
    for (one, its), (other, others) in combinations(repairs.items(), 2):
        first, second = (its & ~others).sum(), (others & ~its).sum()
        p = binomtest(first, first + second).pvalue if first + second else 1
        print(f"{one} {first}, {other} {second} | {p:.2g}")

    wrong = methods["ppcv"].filter(was_right=False)
    print("\nA branch was right:", count(wrong["any_branch_right"]))
    print("The rule then picked it:", count(wrong.filter(any_branch_right=True)["is_right"]))

    print("\nplain answer was right | rollout tokens, full | pruned | answers changed")
    full = results.filter(search="full", method="ppcv")
    pairs = full.join(methods["ppcv"], on="question_id", suffix="_pruned")
    means = []
    for was_right in (False, True):
        rows = pairs.filter(was_right=was_right)
        means.append(rows.select("rollout_tokens", "rollout_tokens_pruned").mean().row(0))
        changed = rows["answer"].ne_missing(rows["answer_pruned"]).sum()
        print(was_right, *map(round, means[-1]), changed, sep=" | ")
    both = (share_wrong * a + (1 - share_wrong) * b for a, b in zip(*means, strict=True))
    print("weighted", *map(round, both), sep=" | ")

    labels = pl.read_csv(FOLDER / "critical_tokens.csv").join(methods["ppcv"], on="question_id")
    print(labels.group_by("model_label", "was_right").agg(pl.len(), pl.sum("is_right")))


if __name__ == "__main__":
    main()
