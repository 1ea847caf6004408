"""The frontier is replayed from one run. Each point must be what a real run at its budget gives."""

import random

import pytest

from ppcv.tasks.methods import baseline_names
from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, smol_tokenizer

POINT = ("question_id", "answer", "is_correct", "prompt_tokens", "generated_tokens")


@pytest.mark.parametrize("seed", [0, 1])
def test_a_point_equals_a_real_run_at_its_budget(serverless, folder, seed):
    from ppcv.flows import evaluate

    draws = random.Random(seed)
    # Long responses are cut off, and so have no answer.
    model = SimulatedModel(smol_tokenizer(), sound=draws.uniform(0.3, 0.6), length=(6, 16))
    most = {"samples": 9, "top_k": 4, "paraphrases": 3}
    shared = {
        "seed": seed,
        "max_tokens": 22,
        "search": "full",
        "critical_tokens": 1 + seed,
        "paraphrase_attempts": 2 - seed,
        "paraphrase_temperature": 0.02,
        "sample_temperature": draws.uniform(0.3, 0.9),
    }
    file = write_questions(folder / "questions.jsonl", 8)
    with StandIn(model, "vllm") as server:

        def run(baselines, **budgets):
            return evaluate(file, server=server.url, baseline=baselines, **shared | most | budgets)

        whole = run(baseline_names())
        budgets = [
            {"samples": 1 + seed, "top_k": 1 + seed},
            {"samples": draws.randint(5, 8), "top_k": 3},
        ]
        smaller = [(run(baseline_names(), **each), each) for each in budgets]
        smaller.append((run("paraphrase-vote", paraphrases=2 - seed), {"paraphrases": 2 - seed}))

    replayed, frontier, compared = whole.view("budget_answers"), whole.view("frontier"), set()
    for real, budgets in [(whole, most), *smaller]:
        answers, scores = real.view("method_answers"), real.method_accuracy
        for setting, budget in budgets.items():
            points = replayed.filter(setting=setting, budget=budget)
            for method in points["method"].unique():
                own = answers.filter(method=method)
                assert points.filter(method=method)[POINT].rows() == own[POINT].rows(), method
                compared.add(method)
                [point] = frontier.filter(method=method, budget=budget).drop("run_id").to_dicts()
                [score] = scores.filter(method=method).to_dicts()
                assert all(point[name] == score[name] for name in point.keys() & score)
    assert compared == {"ppcv", *baseline_names()}
    # The budgets do matter here.
    assert replayed.group_by("method", "question_id").n_unique()["answer"].max() > 2
    assert whole.view("paraphrases")["rejection"].count()


def test_a_pruned_search_and_matched_samples_give_the_runs_own_point(server, folder):
    from ppcv.flows import evaluate

    run = evaluate(
        write_questions(folder / "q.jsonl", 6),
        server=server.url,
        top_k=4,
        max_tokens=64,
        baseline="self-consistency",
    )
    frontier, scores = run.view("frontier"), run.method_accuracy
    assert frontier.filter(method="ppcv")["budget"].to_list() == [4]
    samples = run.view("responses").filter(method="self-consistency")["question_id"].value_counts()
    budgets = frontier.filter(method="self-consistency")["budget"].to_list()
    assert budgets == [*range(1, samples["count"].min() + 1), None]
    own = frontier.group_by("method", maintain_order=True).last()
    names = ("method", "accuracy", "prompt_tokens", "generated_tokens")
    assert own[names].rows() == scores[names].rows()
