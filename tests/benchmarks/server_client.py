"""The server pool against a bare aiohttp client, on a stand-in TGI in another process."""

import argparse
import asyncio
import resource
import subprocess
import sys
import time

import aiohttp

from ppcv.core.engines.servers import Needs, connect
from ppcv.core.settings.model import ModelSettings
from tests.standins import simulated_questions

IN_FLIGHT = 128


async def measure(name, count, send):
    numbers = iter(range(count))

    async def work():
        for number in numbers:
            await send(number)

    began, cpu_began = time.perf_counter(), time.process_time()
    await asyncio.gather(*(work() for _ in range(IN_FLIGHT)))
    rate = count / (time.perf_counter() - began)
    cpu = (time.process_time() - cpu_began) / count * 1000
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}: {rate:.0f} requests/s, {cpu:.2f} ms of CPU each, peak memory {peak:.0f} MB")
    return rate


async def compare(url, count, rounds):
    pool = await connect(
        ModelSettings(server=url),
        needs=Needs(scores=True, top_tokens=10, max_tokens=1024),
        concurrency=IN_FLIGHT,
        request_timeout=600,
        outage_timeout=30,
        warn=print,
    )
    rollouts = []
    for question in simulated_questions(100):
        prompt = pool.tokenizer.chat_prompt([{"role": "user", "content": question["question"]}])
        prefix = tuple((await pool.generate(prompt, (), max_tokens=20)).token_ids)
        rollouts.append((prompt, prefix, prompt.text + pool.tokenizer.continuation_text(prefix)))

    async def through_pool(number):
        await pool.generate(*rollouts[number % 100][:2], max_tokens=1000)

    async def bare(number):
        parameters = {"details": True, "do_sample": False, "max_new_tokens": 1000}
        body = {"inputs": rollouts[number % 100][2], "parameters": parameters}
        async with session.post(f"{url}/generate", json=body, raise_for_status=True) as response:
            await response.json()

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        ceiling = await measure("bare", count, bare)
    for _ in range(rounds):
        print(f"ratio {await measure('pool', count, through_pool) / ceiling:.2f}")
    await pool.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=1, help="more show whether memory grows")
    parser.add_argument("--token-seconds", default="0.0034")
    options = parser.parse_args()
    command = [sys.executable, "-m", "tests.standins", "--length", "110", "410"]
    command += ["--token-seconds", options.token_seconds]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            asyncio.run(compare(server.stdout.readline().strip(), options.requests, options.rounds))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
