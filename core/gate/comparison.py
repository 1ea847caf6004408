"""Running the files in sql/compare, which give the figures and the gate's verdict."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

Gate = Literal["pass", "regression", "inconclusive", "incomplete", "incomparable"]

DEFAULT_ALPHA = 0.05
GREATEST_ALPHA = 0.5
DEFAULT_MARGIN = 0.05
# The share of the base's questions that a pass needs compared, and asked anew.
NEARLY_ALL = 0.95

_STEPS = ("pairs", "scored", "partings", "overlap", "figures", "flips", "differences", "decision")


@dataclass(frozen=True)
class Comparison:
    """`base` and `new` are rows of the view `runs`. docs/nightly.md describes the rest."""

    base: RunInfo
    new: RunInfo
    alpha: float
    margin: float
    decision: Row
    overlap: Row
    methods: pl.DataFrame
    flips: pl.DataFrame
    differences: pl.DataFrame

    @property
    def gate(self) -> Gate:
        gate: Gate = self.decision["gate"]
        return gate

    def to_dict(self) -> Row:
        return {
            "base_run_id": self.base.run_id,
            "new_run_id": self.new.run_id,
            **self.decision,
            "alpha": self.alpha,
            "margin": self.margin,
            "overlap": self.overlap,
            "methods": self.methods.to_dicts(),
            "differences": self.differences.to_dicts(),
            "flips": self.flips.to_dicts(),
        }


def compare(
    base: str,
    new: str,
    *,
    alpha: float = DEFAULT_ALPHA,
    margin: float = DEFAULT_MARGIN,
    db: str | Path | None = None,
) -> Comparison:
    """Compare two stored runs, each named by an id, a tag, a suite entry or `latest`."""
    return compare_runs(open_database(db), base, new, alpha=alpha, margin=margin)


def compare_runs(
    database: Database,
    base: str,
    new: str,
    *,
    alpha: float = DEFAULT_ALPHA,
    margin: float = DEFAULT_MARGIN,
) -> Comparison:
    if not 0 < alpha <= GREATEST_ALPHA:
        raise InputError(f"--alpha is {alpha}. Give a level above 0 and up to 0.5, such as 0.05.")
    if not 0 < margin < 1:
        raise InputError(f"--margin is {margin}. Give a share above 0 and below 1, such as 0.05.")
    runs = {"base": find_run(database, base), "new": find_run(database, new)}
    variables: dict[str, object] = {side: run.run_id for side, run in runs.items()}
    variables |= {"alpha": alpha, "margin": margin, "nearly_all": NEARLY_ALL}
    variables["defaults"] = Settings.model_validate({}).model_dump_json()
    with database.read() as connection:
        for name, value in variables.items():
            connection.execute(f"set variable {name} = ?", [value])
        connection.execute(
            f"create temp table scores as from ({read_sql('gate/question_scores.sql')})"
            " where run_id in (getvariable('base'), getvariable('new'));"
            "create temp table compared as"
            " select getvariable('base') as base_run, getvariable('new') as new_run"
        )
        for step in _STEPS:
            connection.execute(f"create temp table {step} as {read_sql(f'gate/{step}.sql')}")
        [decision] = fetch_rows(connection, "from decision")
        [overlap] = fetch_rows(connection, "from overlap")
        frames = [connection.table(step).pl() for step in ("figures", "flips", "differences")]
    return Comparison(runs["base"], runs["new"], alpha, margin, decision, overlap, *frames)
