"""Each baseline and curve, against values worked out in plain Python from the model's texts."""

import math
import re
from collections import Counter, defaultdict

import polars as pl
import pytest
from scipy.stats import binomtest, mannwhitneyu

from ppcv.tasks.methods import baseline_names
from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

BASELINES = baseline_names()
QUESTIONS = 16
GOLDS = {row["id"]: row["answer"] for row in simulated_questions(QUESTIONS)}
SETTINGS = {"paraphrases": 3, "top_k": 3, "max_tokens": 64, "search": "full"}


@pytest.fixture(scope="module")
def evaluate(serverless, tmp_path_factory):
    from ppcv.flows import evaluate

    folder = tmp_path_factory.mktemp("baselines")
    file = write_questions(folder / "questions.jsonl", QUESTIONS)
    model = SimulatedModel(smol_tokenizer(), sound=0.3, length=(8, 20))
    with StandIn(model, "vllm") as server:
        yield lambda db="ppcv.duckdb", **settings: evaluate(
            file, server=server.url, db=folder / db, **SETTINGS | settings
        )


@pytest.fixture(scope="module")
def run(evaluate):
    return evaluate(baseline=BASELINES)


def grids(run, method):
    """For each question, the answer in each cell's text."""
    found = defaultdict(dict)
    for row in run.view("responses").filter(method=method).to_dicts():
        stated = re.findall(r"The answer is (\d+)\.", row["text"])
        found[row["question_id"]][row["branch"], row["variant"]] = stated[-1] if stated else None
    return found


def majority(grid):
    # Counter keeps first-seen order among equals.
    return Counter(filter(None, (grid[cell] for cell in sorted(grid)))).most_common(1)[0][0]


def most_consistent(run, method="ppcv", top_k=3, paraphrases=3, weight_lambda=2):
    similarity = {
        (row["question_id"], row["variant"]): row["similarity"]
        for row in run.view("paraphrases").to_dicts()
    }
    answers = {question: grid[0, 0] for question, grid in grids(run, "cot").items()}
    for question, grid in grids(run, method).items():
        scores = []
        for branch in range(top_k):
            agreeing = [
                math.exp(-weight_lambda * similarity[question, variant])
                for variant in range(1, paraphrases + 1)
                if grid.get((branch, variant)) == grid[branch, 0]
            ]
            scores.append((len(agreeing), sum(agreeing), -branch))
        answers[question] = grid[-max(scores)[2], 0]
    return answers


def chosen(run, method):
    rows = run.view("method_answers").filter(method=method)
    return dict(rows["question_id", "answer"].rows())


def figures(run, method):
    return run.method_accuracy.filter(method=method).row(0, named=True)


@pytest.mark.parametrize("method", sorted(set(BASELINES) - {"random-token", "weighted-vote"}))
def test_votes(run, method):
    expected = {question: majority(grid) for question, grid in grids(run, method).items()}
    assert chosen(run, method) == expected


@pytest.mark.parametrize("method", ["ppcv", "random-token"])
def test_branching_methods(run, method):
    assert chosen(run, method) == most_consistent(run, method)


def test_what_each_baseline_votes_over(run):
    assert {tuple(g) for g in grids(run, "paraphrase-vote").values()} == {
        ((0, 0), (0, 1), (0, 2), (0, 3))
    }
    whole_grids = grids(run, "branch-majority")
    assert all(whole_grids[question] == grid for question, grid in grids(run, "ppcv").items())
    texts = {m: run.view("responses").filter(method=m, branch=1, variant=0) for m in BASELINES}
    critical = run.view("branch_answers").filter(branch=1, variant=0)["text"].to_list()
    assert len(set(texts["random-token"]["text"]) - set(critical)) > QUESTIONS / 2
    assert set(texts["self-consistency"]["text"]).isdisjoint(critical)


@pytest.mark.parametrize("method", ["ppcv", *BASELINES])
def test_accuracy_and_the_paired_test(run, method):
    own, plain = ({q for q, a in chosen(run, m).items() if a == GOLDS[q]} for m in (method, "cot"))
    fixed, broken = len(own - plain), len(plain - own)
    row = figures(run, method)
    interval = binomtest(len(own), QUESTIONS).proportion_ci(method="wilson")
    assert (row["accuracy"], row["fixed"], row["broken"]) == (len(own) / QUESTIONS, fixed, broken)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(interval), abs=1e-6)
    assert row["gain_ci_low"] < row["gain"] == (fixed - broken) / QUESTIONS < row["gain_ci_high"]
    p_value = binomtest(fixed, fixed + broken).pvalue if fixed + broken else 1
    assert row["p_value"] == pytest.approx(p_value)


def test_a_method_costs_what_it_would_alone_cached_or_not(run, evaluate):
    spent = dict(run.stage_costs["stage", "generated_tokens"].rows())
    responses = run.view("responses").group_by("method").agg(pl.sum("generated_tokens"))
    own, shared = dict(responses.rows()), spent["paraphrase"] + spent["solve"]
    assert dict(run.method_accuracy["method", "generated_tokens"].rows()) == {
        "cot": run.view("path_tokens").height,
        "ppcv": shared + spent["rollout"],
        "branch-majority": shared + spent["rollout"],
        "paraphrase-sampling": spent["paraphrase"] + own["paraphrase-sampling"],
        **{name: shared + own[name] for name in ("paraphrase-vote", "random-token", "ppcv-vote")},
        **{n: own[n] for n in ("self-consistency", "weighted-vote", "adaptive-consistency")},
    }
    # Methods that want the same call at the same time share it.
    assert spent["branch-majority"] == 0
    assert spent["self-consistency"] + spent["weighted-vote"] <= own["self-consistency"]
    cached = evaluate(baseline=BASELINES)
    assert cached.stage_costs["requests"].sum() == 0
    assert cached.method_accuracy.drop("run_id").equals(run.method_accuracy.drop("run_id"))


def test_self_consistency_matches_ppcvs_tokens_or_a_given_count(run, evaluate):
    for method in ("self-consistency", "paraphrase-sampling"):
        tokens = [figures(run, each)["generated_tokens"] for each in (method, "ppcv")]
        assert tokens[0] == pytest.approx(tokens[1], rel=0.05)
    options = {"method": "cot", "baseline": "self-consistency", "samples": 2, "limit": 3}
    first, again, other = (
        evaluate(db, seed=seed, **options).view("responses").filter(method="self-consistency")
        for db, seed in [("a.duckdb", 0), ("b.duckdb", 0), ("b.duckdb", 1)]
    )
    assert first.height == 6
    assert first["text"].to_list() == again["text"].to_list() != other["text"].to_list()


def test_tuning_gives_every_smaller_grid_and_other_weights(run, evaluate):
    tuning = run.view("tuning")
    assert tuning.height == 3 * 3 * 5
    for row in tuning.to_dicts():
        answers = most_consistent(
            run, "ppcv", row["top_k"], row["paraphrases"], row["weight_lambda"]
        )
        assert row["accuracy"] == sum(a == GOLDS[q] for q, a in answers.items()) / QUESTIONS
    assert tuning["accuracy"].n_unique() > 2
    smaller = figures(evaluate(top_k=2), "ppcv")
    [predicted] = tuning.filter(top_k=2, paraphrases=3, weight_lambda=2).to_dicts()
    assert all(predicted[name] == smaller[name] for name in ("accuracy", "generated_tokens"))


def test_confidence_curve_and_auroc(run):
    rows = run.final_answers.select(pl.col("confidence").fill_null(0), "is_correct").rows()
    levels = sorted({confidence for confidence, _ in rows})
    assert len(levels) > 1
    curve = run.view("confidence_curve").sort("confidence")
    for level, found in zip(levels, curve.to_dicts(), strict=True):
        at, answered = [r for c, r in rows if c == level], [r for c, r in rows if c >= level]
        assert found["accuracy"] == sum(at) / len(at)
        assert found["coverage"] == len(answered) / QUESTIONS
        assert found["selective_accuracy"] == sum(answered) / len(answered)
    right, wrong = ([c for c, r in rows if r is wanted] for wanted in (True, False))
    auroc = mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    assert run.view("confidence_auroc")["auroc"].item() == pytest.approx(auroc)
