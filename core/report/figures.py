"""The figures of runs, each read for all the runs at once from a file in sql/report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ppcv.core.datasets.logs import HARNESSES
from ppcv.core.model.run import RunInfo
from ppcv.core.report.advice import advice_sentence
from ppcv.core.report.queries import read_by_run
from ppcv.core.report.words import support_name
from ppcv.core.store import Database
from ppcv.core.store.runs import is_alive
from ppcv.core.store.tables import Row

_ONLY_ON_PAGES = ("fragile", "confidence", "frontier", "lead", "slices", "confusion")


@dataclass(frozen=True)
class Figures:
    """One run's figures. Each field but the first is from the SQL file of its name."""

    run: RunInfo
    progress: Row
    methods: list[Row]
    questions: list[Row]
    scores: list[Row]
    outcomes: list[Row]
    stages: list[Row]
    slices: list[Row]
    confusion: list[Row]
    confidence: list[Row]
    fragile: list[Row]
    frontier: list[Row]
    robustness: Row | None
    lead: Row | None
    advice: str | None

    @property
    def has_golds(self) -> bool:
        return any(method["questions"] for method in self.methods)

    @property
    def main(self) -> Row:
        """The run's own method."""
        return next(method for method in self.methods if method["is_main"])

    @property
    def against_plain(self) -> list[Row]:
        """The methods that are compared with plain decoding: none, if that was switched off."""
        return self.methods[1:] if self.methods[0]["is_plain"] else []

    @property
    def named_scores(self) -> list[Row]:
        """The mean of each method's scores, if the run has more than its main one."""
        return self.scores if any(not row["is_main"] for row in self.scores) else []

    @property
    def support(self) -> str | None:
        """What the main method's confidence is called, if it has one."""
        return support_name(self.main["rule"]).capitalize() if self.confidence else None


def read_figures(
    database: Database, runs: Sequence[RunInfo], *, is_brief: bool = False
) -> list[Figures]:
    """The figures of each run. `is_brief` leaves out those that only a page shows."""

    def read(name: str, run_ids: Iterable[str]) -> dict[str, list[Row]]:
        is_skipped = is_brief and name in _ONLY_ON_PAGES
        return read_by_run(database, name, [] if is_skipped else list(run_ids))

    def having(name: str, column: str) -> set[str]:
        """The runs with a row of that file in which the column is not null."""
        rows = (row for own in lists[name].values() for row in own)
        return {row["run_id"] for row in rows if row[column] is not None}

    every = [run.run_id for run in runs]
    # Held throughout, so that the figures of a run under way agree with each other.
    with database.read():
        names = ("methods", "questions", "scores", "outcomes", "slices")
        lists = {name: read(name, every) for name in names}
        compared = [run_id for run_id in every if lists["methods"][run_id][1:]]
        lists |= {
            "stages": read("stages", (run.run_id for run in runs if run.engine not in HARNESSES)),
            "confusion": read("confusion", having("questions", "labels")),
            "confidence": read("confidence", having("outcomes", "confidence")),
            "fragile": read("fragile", compared),
            "frontier": read("frontier", compared),
        }
        progress = read("progress", every)
        robustness, lead, advice = (read(n, compared) for n in ("robustness", "lead", "advice"))
    return [
        Figures(
            run=_as_shown(database, run),
            progress=progress[run.run_id][0],
            robustness=next(iter(robustness[run.run_id]), None),
            lead=next(iter(lead[run.run_id]), None),
            advice=next(map(advice_sentence, advice[run.run_id]), None),
            **{name: rows[run.run_id] for name, rows in lists.items()},
        )
        for run in runs
    ]


def _as_shown(database: Database, run: RunInfo) -> RunInfo:
    """The run, marked as interrupted if it was killed, and without settings if it was imported."""
    if run.status == "running" and not is_alive(database, run.run_id):
        run = replace(run, status="interrupted")
    return replace(run, settings={}) if run.engine in HARNESSES else run
