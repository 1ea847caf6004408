"""The report's figures, each read from a file in sql/report."""

from dataclasses import dataclass

from ppcv.core.report.advice import read_advice
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.runs import find_run, is_alive
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql


@dataclass(frozen=True)
class Figures:
    run: Row
    methods: list[Row]
    robustness: Row | None
    fragile: list[Row]
    outcomes: list[Row]
    consistency: list[Row]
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
    def is_ppcv(self) -> bool:
        return bool(self.run["settings"]["method"] == "ppcv")


def read_figures(database: Database, run_id: str) -> Figures:
    run = find_run(database, run_id)
    # A killed run could not record its own end.
    if run["status"] == "running" and not is_alive(database, run["run_id"]):
        run["status"] = "interrupted"
    # One connection, so that the figures of a run under way agree with each other.
    with database.read() as connection:

        def read(name: str) -> list[Row]:
            query = read_sql(f"report/{name}.sql")
            return fetch_frame(connection, query, {"run_id": run["run_id"]}).to_dicts()

        return Figures(
            run=run,
            methods=read("methods"),
            robustness=next(iter(read("robustness")), None),
            fragile=read("fragile"),
            outcomes=read("outcomes"),
            consistency=read("consistency"),
            frontier=read("frontier"),
            lead=next(iter(read("lead")), None),
            advice=read_advice(connection, run["run_id"]),
            stages=read("stages"),
            nights=read("nights"),
            drift=read("drift"),
            questions=read("questions"),
        )
