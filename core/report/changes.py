"""What changed between a run and its baseline."""

from dataclasses import dataclass

import polars as pl

from ppcv.core.drift import Drift, drift_of_night
from ppcv.core.drift.explanations import explanations_of
from ppcv.core.gate import compare_runs
from ppcv.core.gate.findings import gate_verdict
from ppcv.core.model.drift import MovedToken
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql


@dataclass(frozen=True)
class Changes:
    overlap: Row
    differences: list[Row]
    # From sql/report/flips.sql: the broken ones come first.
    flips: pl.DataFrame
    drift: Drift | None
    # Rows of the view breaking_tokens by question, and what they have in common.
    explanations: dict[str, Row]
    summary: str | None

    @property
    def by_question(self) -> dict[str, Row]:
        first = self.flips.unique("question_id", keep="first", maintain_order=True)
        return {row["question_id"]: row for row in first.to_dicts()}

    @property
    def broken(self) -> list[Row]:
        """Those whose breaking token is known come first."""
        rows = [row for row in self.by_question.values() if row["flip"] == "broken"]
        known = {name for name, found in self.explanations.items() if not found["is_noise"]}
        return sorted(rows, key=lambda row: row["question_id"] not in known)

    @property
    def moved(self) -> list[MovedToken]:
        return self.drift.worst.moved if self.drift and self.drift.is_changed else []


def verdict_against(database: Database, base: str, run_id: str) -> Row:
    """The gate's verdict on any two runs, shaped as a row of the view verdicts."""
    verdict = gate_verdict(compare_runs(database, base, run_id))
    figures = next((row for row in verdict.methods if row["is_main"]), {"difference": None})
    return figures | vars(verdict) | {"headline": verdict.headline}


def read_changes(database: Database, verdict: Row | None) -> Changes | None:
    """None unless the verdict compared two runs that are both still stored."""
    if verdict is None:
        return None
    base, new = verdict["baseline_run_id"], verdict["run_id"]
    with database.read() as connection:
        if database.query("from runs where run_id in (?, ?)", [base, new]).height < 2:
            return None
        comparison = compare_runs(database, base, new)
        connection.register("flips", comparison.flips.to_arrow())
        flips = fetch_frame(connection, read_sql("report/flips.sql"), {"base": base, "new": new})
        found = explanations_of(database, base, new)
        return Changes(
            comparison.overlap,
            comparison.differences.to_dicts(),
            flips,
            drift_of_night(database, new, base),
            {row["question_id"]: row for row in found.to_dict()["explained"]},
            found.summary if found else None,
        )
