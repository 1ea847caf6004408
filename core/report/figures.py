"""A run's figures, each read from a file in sql/report."""

from dataclasses import dataclass, replace

from ppcv.core.datasets.logs import HARNESSES
from ppcv.core.model.run import RunInfo
from ppcv.core.report.advice import read_advice
from ppcv.core.report.words import support_name
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_run, is_alive
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

_BRIEF = ("progress", "methods", "robustness", "outcomes", "stages", "questions")


@dataclass(frozen=True)
class Figures:
    run: RunInfo
    verdict: Row | None
    progress: Row
    methods: list[Row]
    robustness: Row | None
    fragile: list[Row]
    outcomes: list[Row]
    confidence: list[Row]
    frontier: list[Row]
    lead: Row | None
    advice: str | None
    stages: list[Row]
    nights: list[Row]
    drift: list[Row]
    questions: list[Row]

    @property
    def has_golds(self) -> bool:
        return any(method["questions"] for method in self.methods)

    @property
    def plain(self) -> Row:
        return self.methods[0]

    @property
    def main(self) -> Row:
        return next(method for method in self.methods if method["is_main"])

    @property
    def support(self) -> str | None:
        return support_name(self.main["rule"]).capitalize() if self.confidence else None


def read_rows(database: Database, name: str, /, **parameters: object) -> list[Row]:
    with database.read() as connection:
        return fetch_rows(connection, read_sql(f"report/{name}.sql"), parameters)


def read_figures(database: Database, run_id: str, *, is_brief: bool = False) -> Figures:
    """`is_brief` leaves out what only a page shows."""
    run = find_run(database, run_id)
    # A killed run could not record its own end.
    if run.status == "running" and not is_alive(database, run.run_id):
        run = replace(run, status="interrupted")
    # Another harness's log holds neither ppcv's settings nor its stages.
    if run.engine in HARNESSES:
        run = replace(run, settings={})

    def read(name: str, *, when: object = True) -> list[Row]:
        is_wanted = when and (name in _BRIEF or not is_brief)
        return read_rows(database, name, run_id=run.run_id) if is_wanted else []

    # Held throughout, so that the figures of a run under way agree with each other.
    with database.read() as connection:
        methods, verdict = read("methods"), next(iter(read("verdict")), None)
        night = verdict and read_rows(database, "trend", suite=run.suite, night=verdict["night"])
        return Figures(
            run=run,
            verdict=verdict,
            progress=read("progress")[0],
            methods=methods,
            robustness=next(iter(read("robustness", when=methods[1:])), None),
            fragile=read("fragile", when=methods[1:]),
            outcomes=read("outcomes"),
            confidence=read("confidence"),
            frontier=read("frontier", when=methods[1:]),
            lead=next(iter(read("lead", when=methods[1:])), None),
            advice=read_advice(connection, run.run_id) if methods[1:] else None,
            stages=read("stages", when=run.settings),
            nights=[row for row in night or [] if row["entry"] == run.suite_entry],
            drift=read("drift", when=verdict),
            questions=read("questions"),
        )
