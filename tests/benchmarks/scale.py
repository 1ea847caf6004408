"""Time and memory at 1,319 and 13,190 questions, and the cost of queries on what that stores.

The model is simulated and called directly (see direct.py), so the time is nearly all ppcv's own.
With --folder, databases that are already there are kept, and only the queries are timed again.
"""

import argparse
import json
import shutil
import time
from pathlib import Path

from ppcv.core.store import Database
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from tests.benchmarks.commands import Usage, run_module, verdict, working_folder, write_questions
from tests.benchmarks.direct import SERVER

START_UP = 16
RUNS = 100
VIEWS = (
    *("method_accuracy", "final_answers", "stage_costs", "confidence_curve", "paraphrases"),
    *("critical_tokens", "branch_answers", "branch_consistency", "path_tokens", "probes"),
)
# A run's id and an attempt's id both start with a time.
_DAY_IN_ATTEMPT_IDS = 86_400 * 10**9 << 64


def build(folder, count):
    database, record = folder / f"{count}.duckdb", folder / f"{count}.json"
    if not record.exists():
        database.unlink(missing_ok=True)
        shutil.rmtree(f"{database}.pending", ignore_errors=True)
        arguments = ["run", write_questions(folder, count), "--server", SERVER, "--db", database]
        record.write_text(json.dumps(run_module("tests.benchmarks.direct", *arguments)))
    return database, Usage(*json.loads(record.read_text()))


def add_nights(source, target):
    """A copy of a database of one run, followed by 99 copies of that run, tokens included."""
    if target.exists():
        return target
    draft = Database(shutil.copy(source, target.with_suffix(".draft")))
    with draft.write() as connection:
        connection.execute(f"attach '{source}' as one (read_only)")
        connection.execute("set memory_limit = '2GB'")
        for night in range(1, RUNS):
            shift = f"{night * _DAY_IN_ATTEMPT_IDS}::uhugeint"
            changes = {
                "run_id": f"'z{night:07}'",
                "attempt_id": f"(attempt_id::uhugeint + {shift})::uuid",
                "started_at": f"started_at + to_days({night})",
            }
            for table in ("runs", "attempts", "tokens", *EVIDENCE, *DECISIONS):
                columns = connection.sql(f"from one.store.{table}").columns
                values = ", ".join(changes.get(column, f'"{column}"') for column in columns)
                connection.execute(
                    f"insert into store.{table} select {values} from one.store.{table}"
                )
            connection.commit()
            connection.begin()
    return draft.path.rename(target)


def time_query(path, view, run_id=None):
    """Wall and CPU seconds: the best of three, each on a new connection, with all rows fetched."""
    database, times = Database(path), []
    run_id = run_id or database.query("select run_id from runs").item()
    for _ in range(3):
        began, cpu_began = time.perf_counter(), time.process_time()
        assert database.query(f"select * from {view} where run_id = ?", [run_id]).height
        times.append((time.perf_counter() - began, time.process_time() - cpu_began))
    return [min(column) for column in zip(*times, strict=True)]


def time_show(path, run, question_id):
    usages = [run_module("ppcv.cli", "show", run, question_id, "--db", path) for _ in range(3)]
    return [min(column) for column in zip(*usages, strict=True)][:2]


def report_jobs(built):
    print("questions  seconds  CPU seconds  peak MB  database MB")
    for count, (path, usage) in built.items():
        print("{:9} {:8.1f} {:12.1f} {:8.0f} {:12.0f}".format(count, *usage, megabytes(path)))
    (_, fixed), (_, small), (_, large) = built.values()
    growth = (large.cpu_seconds - fixed.cpu_seconds) / (small.cpu_seconds - fixed.cpu_seconds)
    print(f"Start-up aside, 10 times the questions take {growth:.1f} times the CPU time.")
    print(f"Peak memory under 2 GB: {verdict(large.peak_megabytes < 2000)}\n")


def report_large(path, count):
    for name, (seconds, cpu_seconds), limit in (
        ("The accuracy query", time_query(path, "method_accuracy"), 2),
        ("ppcv show", time_show(path, "latest", f"box-{count // 2}"), 1),
    ):
        outcome = f"under {limit} s: {verdict(seconds < limit)}"
        print(f"{name} at {count} questions: {seconds:.2f} s ({cpu_seconds:.2f} CPU); {outcome}")


def report_many(alone, many):
    run_id = f"z{RUNS // 2:07}"
    times = {view: (time_query(alone, view), time_query(many, view, run_id)) for view in VIEWS}
    times["ppcv show"] = time_show(alone, "latest", "box-4"), time_show(many, run_id, "box-4")
    print(f"\nOne run's rows, alone and among {RUNS} runs ({megabytes(many):.0f} MB), in ms")
    print(f"{'':18}  alone   CPU  among   CPU  ratio of CPU")
    for name, (one, among) in times.items():
        figures = " ".join(f"{1000 * seconds:6.0f}" for seconds in (*one, *among))
        print(f"{name:18} {figures} {among[1] / one[1]:6.1f}")


def megabytes(path):
    return path.stat().st_size / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=1319, help="and then ten times as many")
    parser.add_argument("--folder", type=Path, help="keeps the databases for the next time")
    options = parser.parse_args()
    small, large = options.questions, 10 * options.questions
    with working_folder(options.folder) as folder:
        built = {count: build(folder, count) for count in (START_UP, small, large)}
        report_jobs(built)
        report_large(built[large][0], large)
        alone = built[small][0]
        report_many(alone, add_nights(alone, folder / f"{small}-by-{RUNS}.duckdb"))


if __name__ == "__main__":
    main()
