"""How often a drift check flags the model that is named here, against a stored run.

Each of the run's questions is read once. The verdict is then worked out, wave by wave, on random
samples of them. With --weight-noise, the embedded model's matrices are perturbed first.
"""

import argparse
import random
import time
from collections import Counter
from contextlib import closing
from statistics import median
from tempfile import TemporaryDirectory

from ppcv.core.model.settings import Settings, validate
from ppcv.core.monitoring.drift.check import WAVE, settings_to_check
from ppcv.core.monitoring.drift.readings import Reader, noise_range
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.models import Models
from ppcv.core.store.drift import judged_rows, read_paths
from ppcv.core.store.models import stored_identity
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run


def perturbed(name, size, folder):
    from tests.benchmarks.canaries import Checkpoint

    checkpoint = Checkpoint(name)
    checkpoint.perturb(size, seed=0)
    checkpoint.model.save_pretrained(folder)
    return {"model": folder, "tokenizer": name}


def verdict(measured, noise):
    for count in range(WAVE, len(measured) + WAVE, WAVE):
        rows = judged_rows("check", measured[:count], noise=noise)
        if rows["drift_verdicts"]["is_settled"].item():
            break
    return rows["drift_verdicts"].row(0, named=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("--server")
    parser.add_argument("--concurrency", type=int)
    parser.add_argument("--weight-noise", type=float)
    parser.add_argument("--config")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--questions", type=int, default=20)
    options = parser.parse_args()
    database = open_database(config=options.config)
    base = find_run(database, options.base)
    flags = {"server": options.server, "concurrency": options.concurrency}
    with TemporaryDirectory() as folder, closing(Models()) as models:
        if options.weight_noise:
            flags |= perturbed(base["model"], options.weight_noise, folder)
        settings = settings_to_check(base, options.config, flags)
        models.open(settings)
        today = models.solver.identity
        noise = noise_range(stored_identity(database, base["model_id"], today), today)
        reader = Reader(models.solver, settings, validate(Settings, base["settings"]), True)
        paths, began = read_paths(database, base["run_id"], None, 10**6), time.monotonic()
        measured = models.submit(together(map(reader.measure, paths))).result()
        seconds = time.monotonic() - began
    whole = judged_rows("check", measured, noise=noise)["drift_verdicts"].row(0, named=True)
    print(f"All {len(paths)} questions, in {seconds:.0f} s, with noise in {noise}: {whole}")
    draws = random.Random(0)
    found = [
        verdict(draws.sample(measured, options.questions), noise) for _ in range(options.samples)
    ]
    print(
        f"Flagged in {sum(each['is_changed'] for each in found)} of {options.samples} samples, "
        f"after a median of {median(each['questions'] for each in found):g} questions.",
        f"Causes: {dict(Counter(each['cause'] for each in found))}",
    )


if __name__ == "__main__":
    main()
