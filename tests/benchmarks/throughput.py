"""`ppcv run` against a bare aiohttp client that replays its requests, on a stand-in TGI.

The bare client keeps every slot busy and waits for no result, as if it knew beforehand all the
requests that the run would use. The job is timed from its run's started_at to its finished_at.
The first release, which has no judge, runs beside the job that has none.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from ppcv.core.model.environment import environment
from ppcv.core.model.settings import Settings
from ppcv.core.store.results import query
from tests.benchmarks.commands import (
    LENGTHS,
    first_release,
    run_module,
    verdict,
    working_folder,
    write_questions,
)

SLOTS = 128
_SPAN = """
select
    (select epoch(finished_at) from runs) - (select epoch(started_at) from runs) as seconds,
    (select sum(generated_tokens)::bigint from stage_costs) as tokens
"""
_USED = """
select prompt from store.attempts where attempt_id in (select attempt_id from store.calls)
"""


@contextmanager
def stand_in(token_seconds, log):
    options = ["--slots", SLOTS, "--token-seconds", token_seconds, "--length", *LENGTHS]
    command = [sys.executable, "-m", "tests.standins", "--log", log, *options]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


async def replay(url, bodies):
    unsent = iter(bodies)

    async def fill_a_slot():
        for body in unsent:
            async with session.post(f"{url}/generate", json=body) as response:
                await response.json()

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
        await asyncio.gather(*(fill_a_slot() for _ in range(SLOTS)))


def used_among(bodies, database):
    """Without the calls that only filled idle slots."""
    left = Counter(query(_USED, db=database)["prompt"])
    for body in bodies:
        left[body["inputs"]] -= 1
        if left[body["inputs"]] >= 0:
            yield body
    assert not +left, "The bare client lacks requests that the run used."


def compare(folder, count, token_seconds, judge):
    log, database = folder / "requests.jsonl", folder / "now.duckdb"
    for leftover in (log, *folder.glob("*.duckdb")):
        leftover.unlink(missing_ok=True)
    with stand_in(token_seconds, log) as url:
        run = ("ppcv.cli", "run", write_questions(folder, count), "--server", url, "--db")
        with environment({"PPCV_JUDGE": judge}):
            usages = {"now": run_module(*run, database)}
        sent = [json.loads(line) for line in log.read_text().splitlines()]
        bodies = list(used_among(sent, database))
        began = time.perf_counter()
        asyncio.run(replay(url, bodies))
        bare = time.perf_counter() - began
        if judge == "rules":
            with environment(first_release(folder)):
                usages["release"] = run_module(*run, folder / "release.duckdb")
    print(f"{count} questions vetted by {judge}: {len(bodies):,} requests used of {len(sent):,}")
    print(f"The bare client takes {bare:.1f} s. Shares are of its throughput.")
    print("            tokens  job, s   share  command, s   share  CPU seconds  peak MB")
    for name, (seconds, cpu_seconds, peak) in usages.items():
        job, tokens = query(_SPAN, db=folder / f"{name}.duckdb").row(0)
        print(
            f"{name:8} {tokens:9,} {job:7.1f} {bare / job:7.1%} {seconds:11.1f} "
            f"{bare / seconds:7.1%} {cpu_seconds:12.1f} {peak:8.0f}  "
            f"97% and 94%: {verdict(bare / job >= 0.97 and bare / seconds >= 0.94)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1319)
    parser.add_argument("--token-seconds", type=float, default=0.025, help="for each slot")
    parser.add_argument("--folder", type=Path, help="keeps the database and the requests")
    parser.add_argument("--judge", action="append", help="[default: the rules, then the model]")
    options = parser.parse_args()
    with working_folder(options.folder) as folder:
        for judge in options.judge or ("rules", Settings.model_fields["judge"].default):
            compare(folder, options.questions, options.token_seconds, judge)


if __name__ == "__main__":
    main()
