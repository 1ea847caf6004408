"""`ppcv run` against a bare aiohttp client that replays its requests, on a stand-in TGI.

The bare client keeps every slot busy and waits for no result, as if it knew all the requests
beforehand. The job is timed from its run's started_at to its finished_at.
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
import psutil

from ppcv.core.common.environment import environment
from ppcv.core.settings import Settings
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
            yield server.stdout.readline().strip(), psutil.Process(server.pid)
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


def compare(folder, count, token_seconds):
    log, database = folder / "requests.jsonl", folder / "throughput.duckdb"
    for leftover in (log, database):
        leftover.unlink(missing_ok=True)
    with stand_in(token_seconds, log) as (url, server):
        questions, server_began = write_questions(folder, count), sum(server.cpu_times())
        command = run_module("ppcv.cli", "run", questions, "--server", url, "--db", database)
        server_cpu = sum(server.cpu_times()) - server_began
        bodies = [json.loads(line) for line in log.read_text().splitlines()]
        began, cpu_began = time.perf_counter(), time.process_time()
        asyncio.run(replay(url, bodies))
        bare, bare_cpu = time.perf_counter() - began, time.process_time() - cpu_began
    job, tokens = query(_SPAN, db=database).row(0)
    print(f"{count} questions, {len(bodies):,} requests, {tokens:,} generated tokens")
    print(f"{'':14} seconds  CPU seconds  share of the bare client's throughput")
    print(f"{'every slot':14} {tokens * token_seconds / SLOTS:7.1f}")
    print(f"{'bare client':14} {bare:7.1f} {bare_cpu:12.1f}")
    print(f"{'job':14} {job:7.1f} {'':12}  {bare / job:.1%}")
    seconds, cpu_seconds, peak = command
    print(f"{'whole command':14} {seconds:7.1f} {cpu_seconds:12.1f}  {bare / seconds:.1%}")
    print(f"Peak memory {peak:.0f} MB. The stand-in used {server_cpu:.1f} CPU seconds for the job.")
    print(f"The job keeps at least 90%: {verdict(bare / job >= 0.9)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1319)
    parser.add_argument("--token-seconds", type=float, default=0.025, help="for each slot")
    parser.add_argument("--folder", type=Path, help="keeps the database and the requests")
    parser.add_argument("--judge", action="append", help="[default: the rules, then the model]")
    options = parser.parse_args()
    with working_folder(options.folder) as folder:
        for judge in options.judge or ("rules", Settings.model_fields["judge"].default):
            print(f"Paraphrases vetted by {judge}")
            with environment({"PPCV_JUDGE": judge}):
                compare(folder, options.questions, options.token_seconds)


if __name__ == "__main__":
    main()
