"""A run's report: its verdict, figures, charts and traces in one page."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ppcv.core.gate import Verdict, verdicts_of_night
from ppcv.core.gate.wording import check_cells
from ppcv.core.model.check import Check
from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.text import MISSES
from ppcv.core.report import words
from ppcv.core.report.changes import CHANGE_PARTS, Changes, compare_with, read_changes, trace_parts
from ppcv.core.report.charts import draw_charts
from ppcv.core.report.figures import Figures, read_figures
from ppcv.core.report.files import Links, write_page
from ppcv.core.report.formulas import formulas_in
from ppcv.core.report.history import read_history
from ppcv.core.report.queries import grouped, read_by_run, read_rows
from ppcv.core.report.templates import render
from ppcv.core.report.traces import PARTS, pack, packed_traces
from ppcv.core.store import Database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row

_SCRIPTS = (
    *("dom", "formula", "text", "labels", "tools", "wordings", "baseline", "votes", "path"),
    *("grid", "trace", "story", "filters", "list", "dialog"),
)
# The columns of sql/report/questions.sql and results.sql that the scripts read.
_OF_QUESTION = (
    *("question_id", "question", "kind", "choices", "labels", "gold"),
    *("outcome", "consistency", "paraphrases", "is_bound", "confidence"),
)
_OF_RESULT = ("method", "answer", "verdict", "is_correct", "scores", "effect")
_TRAITS = ("method", "title", "is_plain", "is_main", "has_grid")


@dataclass(frozen=True)
class Report:
    """What a run's page shows, but for its questions' traces."""

    figures: Figures
    verdict: Verdict | None = None
    changes: Changes | None = None
    # The nights of its suite entry.
    nights: list[Row] = field(default_factory=list)
    # Those of the night's checks that are about this run alone.
    checks: Sequence[Check] = ()

    @property
    def accuracy_check(self) -> Check | None:
        """The run's accuracy against its baseline's, if they were compared."""
        return next((each for each in self.checks if each.is_accuracy), None)


def checks_of(model: Verdict, own: Verdict) -> list[Check]:
    """Those of a model's checks that are about one of its sets."""
    return [check for check in model.checks if check.entry == own.entry]


def write_report(database: Database, run_id: str, path: Path, base: str | None = None) -> None:
    """Write a run's page. It is compared with `base`, or else with its night's baseline."""
    run = find_run(database, run_id)
    if base and find_run(database, base).run_id == run.run_id:
        raise InputError(f"--base {base} names run {run.run_id} itself. Name another run.")
    [figures] = read_figures(database, [run])
    report = Report(figures)
    if judged := _verdicts_on(database, run.run_id):
        model, own = judged
        changes = None if base else read_changes(database, [own]).get(run.run_id)
        nights = read_history(database, str(own.suite), str(own.night)).entries[own.entry]
        report = Report(figures, own, changes, nights, checks_of(model, own))
    if base:
        model, changes = compare_with(database, base, run.run_id)
        report = Report(figures, model.sets[0], changes, report.nights, model.checks)
    for page in report_pages(database, [report], lambda _: Links(path.parent, {})):
        write_page(path, page)


def _verdicts_on(database: Database, run_id: str) -> tuple[Verdict, Verdict] | None:
    """The verdict on a run's model and that on the run itself, if a night judged it."""
    nights = read_rows(database, "verdict", run_id=run_id)
    models = verdicts_of_night(database, **nights[0]) if nights else []
    pairs = ((model, own) for model in models for own in model.entries if own.run_id == run_id)
    return next(pairs, None)


def report_pages(
    database: Database,
    reports: Sequence[Report],
    links_of: Callable[[Report], Links],
    *,
    has_charts: bool = True,
) -> Iterator[Iterator[str]]:
    """Each report's page, in pieces, from one reading of them all. Use each before the next."""
    runs = [report.figures for report in reports]
    run_ids = [figures.run.run_id for figures in runs]
    results, slices = (read_by_run(database, n, run_ids) for n in ("results", "question_slices"))
    traces = packed_traces(database, runs, trace_parts(report.changes for report in reports))
    for report, run_id in zip(reports, run_ids, strict=True):
        own_traces = islice(traces, len(report.figures.questions))
        yield render(
            "report",
            _SCRIPTS,
            **vars(report),
            check=report.accuracy_check,
            check_cells=check_cells,
            run=report.figures.run,
            links=links_of(report),
            charts=draw_charts(report.figures, report.nights) if has_charts else {},
            traces=own_traces,
            data=_script_data(report, results[run_id], slices[run_id]),
        )
        # A page that could not be written must not leave its traces to the next.
        deque(own_traces, maxlen=0)


def _script_data(report: Report, results: list[Row], slices: list[Row]) -> Row:
    """What the page's scripts need in order to list, filter and search the questions."""
    figures, changes = report.figures, report.changes
    flips_of = grouped(changes.flips if changes else (), "question_id")
    other_golds = set(changes.other_gold_ids if changes else ())
    results_of, slices_of = grouped(results, "question_id"), grouped(slices, "question_id")
    # Many questions may share a passage, which is then stored once.
    contexts: dict[str, int] = {}
    questions = []
    for row in figures.questions:
        name = row["question_id"]
        own = {
            "context": contexts.setdefault(row["context"], len(contexts)),
            "has_other_gold": name in other_golds,
            "slices": {each["column_name"]: each["value"] for each in slices_of[name]},
            "results": {
                each["method"]: _picked(each, _OF_RESULT) | _flips(flips_of[name], each["method"])
                for each in results_of[name]
            },
        }
        questions.append(_picked(row, _OF_QUESTION) | own)
    settings = figures.run.settings
    return {
        "runId": figures.run.run_id,
        "methods": [_picked(row, _TRAITS) for row in figures.methods],
        "support": figures.support,
        "scorer": settings.get("scorer") and words.short_name(settings["scorer"]),
        "rubric": (settings.get("grader") or {}).get("rubric"),
        "scoreNames": list(dict.fromkeys(row["name"] for row in figures.named_scores)),
        "slices": sorted({(row["column_name"], row["value"]) for row in slices}),
        "questions": questions,
        "contexts": pack(json.dumps(list(contexts))),
        "broken": [row["question_id"] for row in changes.broken] if changes else [],
        "formulas": formulas_in(_listed_texts(figures.questions, results)),
        "misses": MISSES,
        "outcomes": words.OUTCOMES,
        "traceParts": [*PARTS, *CHANGE_PARTS],
        "anyOf": ANY_OF,
        "allOf": ALL_OF,
    }


def _flips(rows: list[Row], method: str) -> Row:
    """How a method's main score moved on one question, and which further scores fell."""
    flips = {row["score_name"]: row["flip"] for row in rows if row["method"] == method}
    fallen = [name for name, flip in flips.items() if name and flip == "broken"]
    return {"flip": flips.get(None), "fallen": fallen}


def _picked(row: Row, columns: Sequence[str]) -> Row:
    """The row with these columns alone."""
    return {name: row[name] for name in columns}


def _listed_texts(questions: list[Row], results: list[Row]) -> Iterable[str | None]:
    """The texts that the list of questions shows."""
    for row in questions:
        yield from (row["question"], row["gold"], *(row["choices"] or ()))
    yield from (row["answer"] for row in results)
