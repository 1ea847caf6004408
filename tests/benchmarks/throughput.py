"""`ppcv run` against a bare aiohttp client that replays its requests, on a stand-in TGI.

The bare client keeps every slot busy and waits for no result, as if it knew beforehand all the
requests that the run would use. The job is timed from its run's started_at to its finished_at.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from ppcv.core.model.environment import environment
from ppcv.core.model.settings import Settings
from ppcv.core.store.results import query
from tests.benchmarks.commands import (
    LENGTHS,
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


def compare(folder, count, token_seconds, judge):
    log, database = folder / "requests.jsonl", folder / "ppcv.duckdb"
    for leftover in (log, database):
        leftover.unlink(missing_ok=True)
    with stand_in(token_seconds, log) as url, environment({"PPCV_JUDGE": judge}):
        run = ("ppcv.cli", "run", write_questions(folder, count), "--server", url, "--db", database)
        seconds, cpu_seconds, peak = run_module(*run)
        bodies = [json.loads(line) for line in log.read_text().splitlines()]
        began = time.perf_counter()
        asyncio.run(replay(url, bodies))
        bare = time.perf_counter() - began
    job, tokens = query(_SPAN, db=database).row(0)
    print(f"{count} questions vetted by {judge}: {len(bodies):,} requests, {tokens:,} tokens")
    print(f"The bare client takes {bare:.1f} s. Shares are of its throughput.")
    print(f"The job: {job:.1f} s, {bare / job:.1%}; 90% is {verdict(bare / job >= 0.9)}")
    print(f"The command: {seconds:.1f} s, {bare / seconds:.1%}")
    print(f"It takes {cpu_seconds:.1f} CPU seconds, and {peak:.0f} MB at its peak.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1319)
    parser.add_argument("--token-seconds", type=float, default=0.025, help="for each slot")
    parser.add_argument("--folder", type=Path, help="keeps the database and the requests")
    parser.add_argument("--judge", default=Settings.model_fields["judge"].default)
    options = parser.parse_args()
    with working_folder(options.folder) as folder:
        compare(folder, options.questions, options.token_seconds, options.judge)


if __name__ == "__main__":
    main()
