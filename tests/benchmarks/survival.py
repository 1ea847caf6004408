"""A run with failing calls and one killed at random moments, each against a clean run.

Set PREFECT_API_URL to save starting a Prefect server for each life of the run.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command, model
from tests.flows.reliability.processes import Command, job_calls
from tests.standins import StandIn


class TimedList(list):
    def __init__(self):
        self.times = []

    def append(self, item):
        self.times.append(time.monotonic())
        super().append(item)


def measure(server, folder, options):
    arguments = command(server, "--concurrency", options.concurrency)
    with Command(folder / "log", *arguments, "--db", "clean.duckdb") as job:
        assert job.wait() == 0, job.output
    clean, draws, lives = job_calls(server.requests), random.Random(0), []
    server.fail_rate = 0.2
    with Command(folder / "log", *command(server, "--db", "flaky.duckdb")) as job:
        assert job.wait() == 0, job.output
    is_same = answers("flaky.duckdb") == answers("clean.duckdb")
    print(f"{server.failures} calls failed; same answers: {is_same}", flush=True)
    server.fail_rate = 0
    for _ in range(options.kills):
        served = server.requests = TimedList()
        calls = draws.uniform(0.2, 1) * clean.total() / options.kills
        with Command(folder / "log", *arguments) as job:
            job.until(lambda served=served, calls=calls: len(served) >= calls)
            killed_at = time.monotonic()
        recent = sum(moment > killed_at - 1 for moment in served.times)
        lives.append((job_calls(served), options.concurrency + recent))
    server.requests = []
    with Command(folder / "log", *arguments) as job:
        assert job.wait() == 0, job.output

    later = job_calls(server.requests)
    rows = []
    for calls, allowed in reversed(lives):
        # A call that the clean run makes twice is not a repeat.
        repeats = Counter({body: 1 for body in calls & later if clean[body] == 1})
        rows.append(f"{calls.total()} | {repeats.total()} | {allowed}")
        later += calls
    print("calls served | made again | in flight + last second", *reversed(rows), sep="\n")
    print(f"{clean.total()} calls in the clean run, {later.total()} with the kills")
    print("same answers:", answers() == answers("clean.duckdb"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--concurrency", type=int, default=8)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        StandIn(model(), token_seconds=0.02) as server,
    ):
        write_questions(Path("questions.jsonl"), options.questions)
        measure(server, Path(folder), options)


if __name__ == "__main__":
    main()
