"""A run's report: its verdict, figures, charts and traces in one page."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ppcv.core.report import words
from ppcv.core.report.changes import read_changes, verdict_against
from ppcv.core.report.charts import draw_charts
from ppcv.core.report.figures import read_figures
from ppcv.core.report.files import Links, write_page
from ppcv.core.report.formulas import formulas_in
from ppcv.core.report.templates import render
from ppcv.core.report.traces import packed_traces
from ppcv.core.store import Database

_SCRIPTS = ("labels", "wordings", "baseline", "votes", "path", "grid", "trace", "story", "list")
_TRAITS = ("method", "title", "is_plain", "is_main", "has_grid")
_LISTED = ("question", "initial_answer", "final_answer", "gold")


def write_report(database: Database, run_id: str, path: Path, base: str | None = None) -> None:
    write_page(path, report_page(database, run_id, Links(path), base))


def report_page(
    database: Database, run_id: str, links: Links, base: str | None = None
) -> Iterator[str]:
    figures = read_figures(database, run_id)
    run, questions = figures.run, figures.questions
    verdict = verdict_against(database, base, run.run_id) if base else figures.verdict
    changes = read_changes(database, verdict)
    parts = {}
    if changes:
        parts["flips"] = changes.flips
        if changes.explanations:
            rows = list(changes.explanations.values())
            parts["explanations"] = pl.DataFrame(rows, infer_schema_length=None)
        flips, other_golds = changes.by_question, set(changes.overlap["other_gold_ids"])
        for row in questions:
            row["flip"] = flips.get(row["question_id"], {}).get("flip")
            row["has_other_gold"] = row["question_id"] in other_golds
    texts = (
        text for row in questions for text in (*map(row.get, _LISTED), *(row["choices"] or ()))
    )
    return render(
        "report",
        (*_SCRIPTS, "dialog"),
        figures=figures,
        run=run,
        verdict=verdict,
        changes=changes,
        links=links,
        charts=draw_charts(figures),
        traces=packed_traces(
            database, run.run_id, [row["question_id"] for row in questions], parts
        ),
        data={
            "runId": run.run_id,
            "methods": [{name: row[name] for name in _TRAITS} for row in figures.methods],
            "support": figures.support,
            "misses": words.MISSES,
            "outcomes": words.OUTCOMES,
            "questions": questions,
            "broken": changes and [row["question_id"] for row in changes.broken],
            "formulas": formulas_in(texts),
        },
    )
