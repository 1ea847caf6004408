"""The report's figures, each read from a file in sql/report."""

from dataclasses import dataclass
from typing import Any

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
    fewer_branches: list[Row]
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
    tuned = {name: run["settings"][name] for name in ("paraphrases", "weight_lambda")}
    # One connection, so that the figures of a run under way agree with each other.
    with database.read() as connection:

        def read(name: str, **parameters: Any) -> list[Row]:
            parameters["run_id"] = run["run_id"]
            return fetch_frame(connection, read_sql(f"report/{name}.sql"), parameters).to_dicts()

        return Figures(
            run=run,
            methods=read("methods"),
            robustness=next(iter(read("robustness")), None),
            fragile=read("fragile"),
            outcomes=read("outcomes"),
            consistency=read("consistency"),
            fewer_branches=read("fewer_branches", **tuned),
            stages=read("stages"),
            nights=read("nights"),
            drift=read("drift"),
            questions=read("questions"),
        )
