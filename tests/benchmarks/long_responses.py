"""What a token costs ppcv in responses of 16,000 tokens, against responses of 1,600.

Both jobs generate about as many tokens, on a stand-in server in this process, whose own time is
not counted. A job with short responses gives the cost of starting, which is taken off.
"""

import argparse
from pathlib import Path

from ppcv.core.store import Database
from tests.benchmarks.commands import run_module, verdict, working_folder, write_questions
from tests.standins import SimulatedModel, StandIn, smol_tokenizer


def measure(folder, kind, length, questions):
    """Tokens stored; then CPU seconds, peak megabytes and the database's megabytes."""
    database = folder / f"{kind}-{length}.duckdb"
    limits = {"max_input_tokens": 32_767, "max_total_tokens": 32_768}
    with StandIn(SimulatedModel(smol_tokenizer(), length=length), kind, **limits) as server:
        usage = run_module(
            *("ppcv.cli", "run", write_questions(folder, questions), "--server", server.url),
            *("--db", database, "--max-tokens", length + 20, "--top-k", 3, "--paraphrases", 3),
        )
    tokens = Database(database).query("select count(*) from store.tokens").item()
    return tokens, usage.cpu_seconds, usage.peak_megabytes, database.stat().st_size / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=8, help="at 16,000; ten times at 1,600")
    parser.add_argument("--kind", default="vllm")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    jobs = ((16, 1), (1600, 10 * options.questions), (16_000, options.questions))
    with working_folder(options.folder) as folder:
        fixed, short, long = (measure(folder, options.kind, *job) for job in jobs)
    print(f"Tokens stored: {short[0]:,} and {long[0]:,}. For each million, at 1,600 and at 16,000:")
    for index, name in enumerate(("CPU seconds", "peak MB", "database MB"), 1):
        low, high = (1e6 * (job[index] - fixed[index]) / job[0] for job in (short, long))
        print(f"{name:12} {low:7.1f} {high:7.1f}  x{high / low:.2f}  {verdict(high < 1.5 * low)}")


if __name__ == "__main__":
    main()
