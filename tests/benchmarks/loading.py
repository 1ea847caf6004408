"""Time and memory to load 25,000 and 100,000 questions: python -m tests.benchmarks.loading

Each load has a new process. Time is its CPU time, which other work on the machine disturbs
less than the clock. A reader that is linear in the file gives ratios near 4.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ppcv.core.datasets import load_dataset
from tests.core.datasets.writers import save

SIZES = (25_000, 100_000)
SUFFIXES = ("jsonl", "json", "csv", "parquet", "xlsx")


def write(path, count):
    """Word problems of about 230 characters, every fourth with options."""
    rows = [
        {
            "question": f"A shop starts the week with {n} crates of pears and sells {n % 97} on "
            f"Monday. On Tuesday it receives {n % 89} more, and on Wednesday it sells half as "
            "many as it received the day before. How many crates of pears are left on Thursday?",
            "answer": "B" if n % 4 == 0 else f"{n * 7:,}.5",
            "choices": json.dumps([f"{n + k} crates" for k in range(4)]) if n % 4 == 0 else None,
            "subject": "arithmetic",
            "level": n % 5,
        }
        for n in range(count)
    ]
    save(path, rows)


def peak_megabytes():
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def measure(path, warm_up, count):
    load_dataset(warm_up)
    memory, start = peak_megabytes(), time.process_time()
    assert load_dataset(path).questions.height == count
    return time.process_time() - start, peak_megabytes() - memory


def main():
    print("format   file MB  CPU seconds  ratio  added MB  ratio")
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool,
    ):
        for suffix in SUFFIXES:
            path, warm_up = Path(folder, f"large.{suffix}"), Path(folder, f"small.{suffix}")
            write(warm_up, 8)
            results = []
            for count in SIZES:
                pool.submit(write, path, count).result()
                results.append(pool.submit(measure, path, warm_up, count).result())
            (few_seconds, few_megabytes), (seconds, megabytes) = results
            print(
                f"{suffix:8} {path.stat().st_size / 1e6:7.1f} {seconds:12.1f} "
                f"{seconds / few_seconds:6.1f} {megabytes:9.0f} {megabytes / few_megabytes:6.1f}"
            )


if __name__ == "__main__":
    main()
