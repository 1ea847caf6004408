"""The pages of a night of 57 sets: python -m tests.benchmarks.pages FOLDER [NIGHTS]

Each night has 1,319 planted responses of 100 tokens, of which 4% flip. The database is kept in
FOLDER and reused. The time includes compiling the templates, as in a night's own process.
"""

import random
import sys
import time
from datetime import date, timedelta
from pathlib import Path

from ppcv.core.report.site import find_night, write_night
from ppcv.core.store import Database
from tests.core.report.nights import add_night, answered

SETS, QUESTIONS, TOKENS, FLIPPED = 57, 1319, 100, 0.04


def build(database, nights):
    database.create()
    draws, first = random.Random(0), date(2026, 3, 1)
    for number in range(nights):
        sets = {}
        for place in range(SETS):
            size = len(range(place, QUESTIONS, SETS))
            wrong = [n for n in range(size) if (n % 3 == 0) != (draws.random() < FLIPPED / 2)]
            sets[f"set{place}"] = answered(f"set{place}", size, wrong=wrong)
            for question in sets[f"set{place}"]:
                words = ((f" {draws.randrange(1000)}", draws.random()) for _ in range(TOKENS))
                question["path"] = [*words, *question["path"]]
        baseline = str(first) if number else None
        add_night(database, str(first + timedelta(number)), sets, baseline=baseline)


def main(folder, nights=2):
    database = Database(Path(folder) / "nights.duckdb")
    if not database.path.exists():
        build(database, int(nights))
    night = find_night(database, "s").night
    start, cpu = time.perf_counter(), time.process_time()
    problems = write_night(database, "s", night, Path(folder))
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    size = sum(page.stat().st_size for page in Path(folder).glob(f"s/*{night}.html"))
    print(f"{seconds:.1f} s ({cpu:.1f} CPU s), {size / 1e6:.1f} MB", *problems)


if __name__ == "__main__":
    main(*sys.argv[1:])
