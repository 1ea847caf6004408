"""The embedded job against the plain paper: python -m tests.benchmarks.embedded SVAMP.json FOLDER

Runs the job with each search, in databases of their own, then the plain implementation on the
job's paraphrases. The job's time is that of the whole command, Prefect's server and the model's
loading included; the plain one's starts once its model is loaded. Finished parts are kept in
FOLDER, so the same command resumes.
"""

import json
import math
import resource
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import torch

from ppcv.core.engines.embedded.linear import LaidOutLinear
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings
from ppcv.core.store.results import load_run
from tests.benchmarks.plain_paper import PlainPaper

OPTIONS = {"limit": 8, "paraphrases": 4, "top_k": 10, "max_tokens": 200}


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measured(file, work, *arguments):
    """What `work` returns, with its time, computed only if `file` does not hold it yet."""
    if not file.exists():
        wall, cpu = time.perf_counter(), cpu_seconds()
        found = work(*arguments)
        times = {"wall": time.perf_counter() - wall, "cpu": cpu_seconds() - cpu}
        file.write_text(json.dumps(found | times))
    return json.loads(file.read_text())


def run_job(dataset, db, search):
    if db.exists():
        sys.exit(f"{db} holds an unfinished run, whose cache would flatter the time. Delete it.")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
    command = [sys.executable, "-m", "ppcv.cli", "run", dataset, f"--db={db}", f"--search={search}"]
    subprocess.run([*command, *flags], check=True, stdout=sys.stderr)
    costs = load_run(db=db).stage_costs
    return {
        "tokens": costs["generated_tokens"].sum(),
        "rollout_tokens": costs.filter(stage="rollout")["generated_tokens"].sum(),
    }


@cache
def plain_paper():
    return PlainPaper(Settings(**OPTIONS))


def run_plain(run, row):
    plain, question = plain_paper(), Question(row["question_id"], row["question"])
    usable = run.view("paraphrases").filter(question_id=question.question_id).drop_nulls("variant")
    weights = [math.exp(-plain.settings.weight_lambda * s) for s in usable["similarity"]]
    written = sum(map(len, plain.write_paraphrases(question)))
    result = plain.answer(question, usable["text"].to_list(), weights)
    return result._asdict() | {"tokens": written + result.generated_tokens}


@torch.inference_mode()
def ceiling():
    """GFLOP/s of a large float32 product, and the tokens/s that it would allow this model."""
    inputs, usual = torch.randn(1024, 2048), torch.nn.Linear(2048, 2048, bias=False)
    layers = [usual, LaidOutLinear(usual)] if torch.backends.mkldnn.is_available() else [usual]
    flops = 0
    for layer in layers * 100:
        start = time.perf_counter()
        layer(inputs)
        flops = max(flops, 2 * 1024 * 2048 * 2048 / (time.perf_counter() - start))
    return flops / 1e9, flops / (2 * plain_paper().model.num_parameters())


def main(dataset, folder):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    results, runs = {}, {}
    for search in ("pruned", "full"):
        db = folder / f"{search}.duckdb"
        results[search] = measured(folder / f"{search}.json", run_job, dataset, db, search)
        runs[search] = load_run(db=db)
    answers = runs["pruned"].final_answers
    gigaflops, most_tokens = ceiling()
    plain = [
        measured(folder / f"plain-{number}.json", run_plain, runs["pruned"], row)
        for number, row in enumerate(answers.to_dicts())
    ]
    results["plain"] = {name: sum(p[name] for p in plain) for name in ("tokens", "wall", "cpu")}

    threads = torch.get_num_threads()
    print(f"{threads} threads: {gigaflops:.0f} GFLOP/s, a ceiling of {most_tokens:.0f} tokens/s")
    for name, result in results.items():
        ratios = {clock: results["plain"][clock] / result[clock] for clock in ("wall", "cpu")}
        print(
            f"{name}: {result['tokens']:,} tokens, {result['wall']:.0f} s ({ratios['wall']:.2f}x), "
            f"{result['cpu']:.0f} CPU s ({ratios['cpu']:.2f}x), "
            f"{result['tokens'] / result['wall']:.1f} tokens/s"
        )
    print("Rollout tokens:", {search: results[search]["rollout_tokens"] for search in runs})
    decided = ["branch", "final_answer", "consistency"]
    same = zip(*(run.final_answers.select(decided).rows() for run in runs.values()), strict=True)
    print(f"Pruned and full decide alike on {sum(a == b for a, b in same)} of {answers.height}.")
    positions = dict(runs["pruned"].view("critical_tokens")["question_id", "position"].rows())
    alike = sum(
        (own["position"], own["answer"]) == (positions.get(row["question_id"]), row["final_answer"])
        for own, row in zip(plain, answers.to_dicts(), strict=True)
    )
    print(f"The plain one finds the job's critical token and answer on {alike}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
