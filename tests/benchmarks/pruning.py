"""Rollout tokens of the full search, the pruned search and the cheaper modes, on a simulated model.

8 in 10 of its branches are sound; N = 4 and K = 10. The runs share one database, so that they
see the same rollouts, and each is charged for the cached ones too.
"""

import argparse

from ppcv.flows import evaluate
from tests.benchmarks.commands import verdict, working_folder, write_questions
from tests.benchmarks.direct import SERVER, direct_model

MODES = {
    "--search full": {"search": "full"},
    "--search pruned": {},
    "--min-candidate-probability 0.05": {"min_candidate_probability": 0.05},
    "--min-candidate-probability 0.1": {"min_candidate_probability": 0.1},
    "--question-budget 1000": {"question_budget": 1000},
    "--question-budget 500": {"question_budget": 500},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200)
    count = parser.parse_args().questions
    with working_folder(None) as folder, direct_model():
        questions = write_questions(folder, count)
        shared = {"server": SERVER, "db": folder / "runs.duckdb", "paraphrases": 4, "top_k": 10}
        runs = {mode: evaluate(questions, **shared, **own) for mode, own in MODES.items()}
        report(runs, count)


def report(runs, count):
    full, pruned = runs["--search full"], runs["--search pruned"]
    print(f"{'':33} rollout tokens  times fewer  accuracy  answers changed")
    for mode, run in runs.items():
        tokens, answers = rollout_tokens(run), run.final_answers
        changed = answers["final_answer"].ne_missing(full.final_answers["final_answer"]).sum()
        print(
            f"{mode:33} {tokens:14,} {rollout_tokens(full) / tokens:12.1f} "
            f"{answers['is_correct'].mean():9.1%} {changed:16}"
        )
    print(f"Plain decoding: {full.final_answers['is_initial_correct'].mean():.1%}")
    probe = full.stage_costs.filter(stage="probe")["requests"].item()
    print(f"The probe makes {probe / count:.1f} one-token calls a question, scoring included.")
    decided = ["branch", "final_answer", "consistency"]
    is_same = pruned.final_answers[decided].equals(full.final_answers[decided])
    is_cheap = rollout_tokens(full) >= 5 * rollout_tokens(pruned)
    print(f"Same decisions for at least 5 times fewer tokens: {verdict(is_same and is_cheap)}")


def rollout_tokens(run):
    [costs] = run.stage_costs.filter(stage="rollout").to_dicts()
    return costs["generated_tokens"] + costs["cached_tokens"]


if __name__ == "__main__":
    main()
