"""Writing and opening a report of 1,319 questions: python -m tests.benchmarks.report FOLDER

A run of 12 questions on the simulated model, with paths of 200 to 300 tokens and all 50 rollouts
each, is copied in SQL until it is as large as GSM8K's test set. Each trace is compressed by
itself, so the copies save no space. The database is kept in FOLDER and reused.
"""

import statistics
import sys
import time
from pathlib import Path

from ppcv.core.report.page import write_report
from ppcv.core.store import Database
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from tests.browser import chromium, open_page
from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, smol_tokenizer

QUESTIONS, ORIGINALS, OPENINGS = 1319, 12, 3


def build(database):
    from ppcv.flows import evaluate

    dataset = write_questions(database.path.with_suffix(".jsonl"), ORIGINALS)
    model = SimulatedModel(smol_tokenizer(), sound=0.3, accuracy=0.6, length=(200, 300))
    with StandIn(model) as server:
        evaluate(dataset, server=server.url, db=database.path, search="full")
    with database.write() as connection:
        connection.execute(f"""
            create temp table copies as
            select question_id, copy, ordinal + copy * {ORIGINALS} as place
            from store.questions, range(1, {QUESTIONS}) as numbers (copy)
            where place < {QUESTIONS};
            create temp macro copied(attempt_id, copy) as md5(attempt_id::text || copy)::uuid;
            insert into store.tokens
            select tokens.* replace (copied(attempt_id, copy) as attempt_id)
            from store.tokens join store.calls using (attempt_id) join copies using (question_id);
            update store.runs set question_count = {QUESTIONS};
        """)
        renamed = {
            "questions": ", place as ordinal",
            "calls": ", copied(attempt_id, copy) as attempt_id",
        }
        for table in (*EVIDENCE, *DECISIONS):
            connection.execute(f"""
                insert into store.{table}
                select own.* replace ((place + 1)::text as question_id {renamed.get(table, "")})
                from store.{table} as own join copies using (question_id)
            """)


def time_opening(browser, path):
    """Seconds until the list shows, the page's CPU seconds by then, and seconds to open a trace."""
    with open_page(browser, path) as page:
        page.wait_for_selector("a.entry")
        opened = page.evaluate("new Promise(requestAnimationFrame)") / 1000
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        start = time.perf_counter()
        page.evaluate(f"location.hash = '#q={QUESTIONS}'")
        page.wait_for_selector("table.grid")
        return opened, metrics["ProcessTime"], time.perf_counter() - start


def main(folder):
    folder.mkdir(exist_ok=True)
    database, path = Database(folder / "large.duckdb"), folder / "large.html"
    if not database.path.exists():
        build(database)
    counts = "select (select count(*) from final_answers), (select count(*) from branch_answers)"
    print("{:,} questions, {:,} rollouts".format(*database.query(counts).row(0)))
    start, cpu = time.perf_counter(), time.process_time()
    write_report(database, "latest", path)
    print(
        f"writing: {time.perf_counter() - start:.1f} s ({time.process_time() - cpu:.1f} CPU s), "
        f"{path.stat().st_size / 1e6:.1f} MB"
    )
    with chromium() as browser:
        timings = [time_opening(browser, path) for _ in range(OPENINGS)]
    opened, page_cpu, trace = map(statistics.median, zip(*timings, strict=True))
    print(f"opening, median of {OPENINGS}: {opened:.2f} s ({page_cpu:.2f} CPU s in the renderer)")
    print(f"opening a question: {trace:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
