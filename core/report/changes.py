"""What changed between runs and their baselines, question by question."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from ppcv.core.drift import drift_of_night
from ppcv.core.drift.explanations import EXPERIMENT, explanations_of
from ppcv.core.gate import Verdict, compare_runs
from ppcv.core.gate.baselines import target_of
from ppcv.core.model.drift import MovedToken
from ppcv.core.model.verdict import Difference, without_repeats
from ppcv.core.report.queries import grouped, read_by_run
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_runs
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

# What `trace_parts` adds to a question's trace.
CHANGE_PARTS = ("flips", "explanations")


@dataclass(frozen=True)
class Changes:
    """One run against its baseline."""

    differences: list[Difference]
    other_gold_ids: list[str]
    is_base_stored: bool
    # From sql/report/flips.sql.
    flips: list[Row]
    # Rows of the view breaking_tokens by question, and how they were found.
    explanations: dict[str, Row]
    summary: str | None
    # This run's tokens that moved most, if the model changed.
    moved: list[MovedToken]

    @property
    def broken(self) -> list[Row]:
        """A flip for each question that broke. Those whose breaking token is known come first."""
        gated = (row for row in self.flips if row["is_gated"] and row["flip"] == "broken")
        firsts = [rows[0] for rows in grouped(gated, "question_id").values()]
        known = {name for name, found in self.explanations.items() if not found["is_noise"]}
        return sorted(firsts, key=lambda row: row["question_id"] not in known)


def read_changes(database: Database, verdicts: Sequence[Verdict]) -> dict[str, Changes]:
    """By run, the changes behind these verdicts on one night's sets."""
    compared = [each for each in verdicts if each.baseline_run_id]
    stored = [each for each in compared if each.overlap]
    changes = {}
    if stored:
        wanted = {
            "suite": stored[0].suite,
            "night": stored[0].night,
            "run_ids": [e.run_id for e in stored],
        }
        flips = database.query(read_sql("report/stored_flips.sql"), wanted)
        changes = _changes(database, stored, flips)
    # Releases before 0.4 stored no flips, so their runs are compared again if both are left.
    for pair in ((str(e.baseline_run_id), str(e.run_id)) for e in compared if not e.overlap):
        if len(find_runs(database, pair)) == len(pair):
            changes[pair[1]] = compare_with(database, *pair)[1]
    return changes


def compare_with(database: Database, base: str, run_id: str) -> tuple[Verdict, Changes]:
    """The gate's verdict on any two runs, and the changes behind it."""
    comparison = compare_runs(database, base, run_id)
    [verdict] = comparison.verdicts
    return verdict, _changes(database, verdict.sets, comparison.flips)[run_id]


def trace_parts(changes: Iterable[Changes | None]) -> dict[str, pl.DataFrame]:
    """The flips and breaking tokens of these runs, to be shown with each question."""
    own = list(filter(None, changes))
    flips = [row for each in own for row in each.flips]
    explanations = [row for each in own for row in each.explanations.values()]
    parts = zip(CHANGE_PARTS, (flips, explanations), strict=True)
    return {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in parts if rows}


def _changes(
    database: Database, verdicts: Sequence[Verdict], flips: pl.DataFrame
) -> dict[str, Changes]:
    """Add the responses, breaking tokens and drift to the flips of these sets."""
    by_run = {str(each.run_id): each for each in verdicts}
    with database.read() as connection:
        connection.register("flips", flips.to_arrow())
        rows = fetch_rows(connection, read_sql("report/flips.sql")) if flips.height else []
    flips_of, explained = grouped(rows, "run_id"), read_by_run(database, "explained", list(by_run))
    bases = find_runs(database, [str(each.baseline_run_id) for each in verdicts])
    moved = _moved_tokens(database, verdicts)
    changes = {}
    for run_id, verdict in by_run.items():
        base_ids = {verdict.baseline_run_id, *(row["base_run_id"] for row in flips_of[run_id])}
        found = [
            explanations_of(database, row["base_run_id"], run_id)
            for row in explained[run_id]
            if row["base_run_id"] in base_ids
        ]
        changes[run_id] = Changes(
            without_repeats(verdict.differences),
            verdict.overlap["other_gold_ids"] if verdict.overlap else [],
            verdict.baseline_run_id in bases,
            flips_of[run_id],
            {row["question_id"]: row for each in found for row in each.to_dict()["explained"]},
            EXPERIMENT if found else None,
            [token for token in moved if token.run_id == run_id],
        )
    return changes


def _moved_tokens(database: Database, verdicts: Sequence[Verdict]) -> list[MovedToken]:
    """The tokens that moved most in each model that changed. A model's sets share one check."""
    changed = {
        target_of(each.entry): str(each.run_id) for each in verdicts if each.drift == "changed"
    }
    drifts = (drift_of_night(database, run_id) for run_id in changed.values())
    return [token for drift in drifts if drift for token in drift.worst.moved]
