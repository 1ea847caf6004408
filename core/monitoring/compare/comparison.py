"""Running the files in sql/compare, and the gate's verdict on what they give."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

Gate = Literal["pass", "regression", "incomplete", "incomparable"]

DEFAULT_ALPHA = 0.05
LEAST_ALPHA, GREATEST_ALPHA = 1e-6, 0.5


@dataclass(frozen=True)
class Comparison:
    """`base` and `new` are rows of the view `runs`. docs/compare.md describes the rest."""

    base: Row
    new: Row
    alpha: float
    overlap: Row
    methods: pl.DataFrame
    flips: pl.DataFrame
    differences: pl.DataFrame

    @property
    def gate(self) -> Gate:
        # Failed questions count as misses, so an outage would otherwise pass for a regression.
        if any(run["status"] != "complete" or run["is_mixed"] for run in (self.base, self.new)):
            return "incomplete"
        gated = self.methods.filter("is_gated")
        if gated.is_empty():
            return "incomparable"
        return "regression" if gated["is_significant_drop"].any() else "pass"

    @property
    def could_fail(self) -> bool:
        """False where even the loss of every correct answer would not be significant."""
        return self.methods.filter("is_gated")["broken_to_fail"].count() > 0

    def to_dict(self) -> Row:
        return {
            "base_run_id": self.base["run_id"],
            "new_run_id": self.new["run_id"],
            "gate": self.gate,
            "could_fail": self.could_fail,
            "alpha": self.alpha,
            "overlap": self.overlap,
            "methods": self.methods.to_dicts(),
            "differences": self.differences.to_dicts(),
            "flips": self.flips.to_dicts(),
        }


def compare(
    base: str, new: str, *, alpha: float = DEFAULT_ALPHA, db: str | Path | None = None
) -> Comparison:
    """Compare two stored runs, each named by an id, a tag, a suite entry or `latest`."""
    return compare_runs(open_database(db), base, new, alpha=alpha)


def compare_runs(database: Database, base: str, new: str, *, alpha: float) -> Comparison:
    if not LEAST_ALPHA <= alpha <= GREATEST_ALPHA:
        raise InputError(f"--alpha is {alpha}. Give a level from 0.000001 to 0.5, such as 0.05.")
    runs = {"base": find_run(database, base), "new": find_run(database, new)}
    variables = {side: run["run_id"] for side, run in runs.items()} | {"alpha": alpha}
    with database.read() as connection:
        for name, value in variables.items():
            connection.execute(f"set variable {name} = ?", [value])
        for step in ("pairs", "scored", "partings"):
            connection.execute(f"create temp table {step} as {read_sql(f'compare/{step}.sql')}")
        overlap, methods, flips, differences = (
            connection.sql(read_sql(f"compare/{name}.sql")).pl()
            for name in ("overlap", "methods", "flips", "differences")
        )
    return Comparison(
        runs["base"], runs["new"], alpha, overlap.row(0, named=True), methods, flips, differences
    )
