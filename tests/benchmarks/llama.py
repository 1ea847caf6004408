"""The embedded engine beside llama-server, on the stage solve of one plain run.

Each GGUF file holds the model below. A server is started for it with a slot for each question.
"""

import argparse
import socket
import statistics
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ppcv.core.store.results import load_run
from tests.benchmarks.commands import run_module, working_folder
from tests.contract.llama_server import _once_ready
from tests.standins import SMOL

QUESTIONS = 30
FLAGS = ("--limit", QUESTIONS, "--method", "cot", "--max-tokens", 40)


@contextmanager
def served(program, file):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = f"--host 127.0.0.1 --port {port} -np {QUESTIONS} -c {512 * QUESTIONS}".split()
    with subprocess.Popen([program, "-m", file, *words], stderr=subprocess.DEVNULL) as server:
        try:
            url = _once_ready(f"http://127.0.0.1:{port}", server)
            yield ("--server", url, "--tokenizer", SMOL)
        finally:
            server.kill()


def solve(dataset, engine):
    with working_folder(None) as folder, engine as flags:
        run_module("ppcv.cli", "run", dataset, *FLAGS, *flags, "--db", folder / "ppcv.duckdb")
        costs = load_run(db=folder / "ppcv.duckdb").stage_costs.filter(stage="solve")
        return costs["seconds", "generated_tokens"].row(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("program", help="the llama-server to run")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    found = {file: [] for file in (None, *options.files)}
    for _ in range(options.rounds):
        for file, own in found.items():
            engine = served(options.program, file) if file else nullcontext(("--model", SMOL))
            own.append(solve(options.dataset, engine))
    for file, own in found.items():
        seconds = statistics.median(seconds for seconds, _ in own)
        print(f"{file.name if file else 'embedded':24} {seconds:5.1f} s for {own[0][1]:,} tokens")


if __name__ == "__main__":
    main()
