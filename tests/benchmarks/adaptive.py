"""Adaptive sampling against a vote of 40, on strong models' public samples.

python -m tests.benchmarks.adaptive FOLDER, which is boinf/jsonl of jkomiyama/BoInf-code-publish.
Each question's samples are shuffled 20 times. The stopping rule is the product's, and answers are
equal if those files give them the same text.
"""

import json
import random
import sys
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from ppcv.tasks.methods.sampling import USUAL_SAMPLES, votes_until_safe

SHUFFLES = 20
lacking = cache(votes_until_safe)


def tally(samples):
    return Counter(answer for answer, _ in samples if answer not in (None, "")).most_common(2)


def until_safe(samples):
    drawn, count = 0, lacking(0, 0)
    while count and drawn < len(samples):
        drawn += count
        count = lacking(*[*(votes for _, votes in tally(samples[:drawn])), 0, 0][:2])
    return samples[:drawn]


def main(folder):
    totals, draws = defaultdict(Counter), random.Random(0)
    for file in sorted(Path(folder).glob("analysis_*.jsonl")):
        for row in map(json.loads, file.read_text().splitlines()):
            if len(row["all_answers"]) < USUAL_SAMPLES:
                totals["all"]["left out"] += 1
                continue
            found = Counter(questions=1)
            for _ in range(SHUFFLES):
                samples = draws.sample(row["all_answers"], USUAL_SAMPLES)
                for name, own in (("vote", samples), ("adaptive", until_safe(samples))):
                    found[name] += [a for a, _ in tally(own)[:1]] == [row["gold_answer"]]
                    found[f"{name} tokens"] += sum(tokens for _, tokens in own)
            for group in (file.name.split("_")[1], "all"):
                totals[group].update(found)
    for group, own in totals.items():
        vote, adaptive = (own[name] / own["questions"] / SHUFFLES for name in ("vote", "adaptive"))
        print(
            f"{group}: {own['questions']} pairs of question and model, vote {vote:.2%}, adaptive "
            f"{adaptive:.2%}, {own['vote tokens'] / own['adaptive tokens']:.1f} times fewer tokens"
        )
    print(f"{totals['all']['left out']} had fewer than {USUAL_SAMPLES} samples.")


if __name__ == "__main__":
    main(*sys.argv[1:])
