"""How many labelled paraphrases the checks keep, by source and kind, and the CPU that they take.

Reads ParaQD's CSV files and GSM-Plus's JSON Lines. docs/paraphrases.md says which of them the
checks were tuned on.
"""

import argparse
import csv
import json
import time
from collections import Counter, defaultdict
from pathlib import Path

from ppcv.core.model.settings import Settings
from ppcv.core.paraphrases.checks import find_rejection
from ppcv.core.paraphrases.judge import load_judge, vet


def labelled_pairs(path):
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            for row in csv.DictReader(file):
                kind = "valid" if float(row.get("final_label") or row["label"]) else "invalid"
                yield kind, row["question"], row.get("augmented") or row["paraphrase"]
        else:
            for row in map(json.loads, file):
                yield row["perturbation_type"], row["seed_question"], row["question"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--judge", default=Settings.model_fields["judge"].default)
    options = parser.parse_args()
    load_judge(options.judge)
    for path in options.files:
        kinds, seconds, judged = defaultdict(Counter), [], []
        for kind, question, text in labelled_pairs(path):
            began = time.process_time()
            vetting = vet(options.judge, question, text)
            seconds.append(time.process_time() - began)
            judged += seconds[-1:] * bool(vetting.score)
            kinds[kind].update(
                pairs=1,
                copies=vetting.rejection == "copy of the original",
                form=find_rejection(text, question) is None,
                rules=vet("rules", question, text).rejection is None,
                kept=vetting.rejection is None,
            )
        print(f"{path.name}: {sum(seconds) / len(seconds):.3f} CPU seconds a pair", end="")
        print(f", and {sum(judged) / len(judged):.3f} where the model is asked" if judged else "")
        for kind, n in sorted(kinds.items()):
            print(
                f"  {kind}: {n['pairs']} pairs, {n['copies']} of them copies. Kept by the checks "
                f"of form {n['form']}, by all rules {n['rules']}, with the model {n['kept']}",
                flush=True,
            )


if __name__ == "__main__":
    main()
