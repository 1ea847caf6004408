"""When a night may stop asking: an anytime-valid test on the questions answered so far."""

import random
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal

import duckdb
import polars as pl

from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.views import read_sql

# If the questions run out, the usual gate decides, so the two divide the error rates between them.
GATE_SHARE_OF_ALPHA = 0.8
# The usual gate's 95% interval is two-sided, and so uses the other half of 5%.
_PASS_LEVEL = 0.025

_QUESTION = ["entry", "question_key"]


def asking_order(sizes: Mapping[str, int], seed: str) -> list[tuple[str, int]]:
    """Shuffle the questions of sets with these sizes. Returns each one's set and place in it.

    Every stretch of the order holds the sets in proportion to their sizes.
    """
    draws = random.Random(seed)
    spread = [
        ((rank + draws.random()) / size, name, place)
        for name, size in sorted(sizes.items())
        for rank, place in enumerate(draws.sample(range(size), size))
    ]
    return [(name, place) for _, name, place in sorted(spread)]


def settled_nights(changes: pl.DataFrame, *, series: int, alpha: float) -> pl.DataFrame:
    """Run sql/stopping/test.sql, which describes `changes` and the result."""
    levels = {"pass_level": _PASS_LEVEL, "regression_level": (1 - GATE_SHARE_OF_ALPHA) * alpha}
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("changes", changes.to_arrow())
        return fetch_frame(connection, read_sql("stopping/test.sql"), levels | {"series": series})


class StoppingRule:
    """Takes a night's scores as they arrive, and tells when they settle it.

    `order` has each question's entry and key, as they will be asked. Each of `references` is the
    runs of one baseline. `own_margins` has the entries that must pass by themselves.
    """

    def __init__(
        self,
        database: Database,
        order: Sequence[tuple[str, str]],
        references: Sequence[Sequence[str]],
        *,
        alpha: float,
        margin: float,
        own_margins: Mapping[str, float] = MappingProxyType({}),
    ) -> None:
        self._alpha = alpha
        turns = pl.DataFrame(order, _QUESTION, orient="row").unique(maintain_order=True)
        self._turns = turns.with_row_index("turn")
        # A question that stands in two sets is one piece of evidence.
        claims = [self._turns.unique("question_key", keep="first").with_columns(margin=margin)]
        claims += [
            self._turns.filter(entry=entry).with_columns(margin=own)
            for entry, own in own_margins.items()
        ]
        baselines = [
            database.query(read_sql("stopping/baseline.sql"), {"run_ids": list(run_ids)})
            for run_ids in references
        ]
        self._baselines = pl.concat(
            claim.join(baseline, "question_key").with_columns(
                series=pl.concat_str(pl.lit(f"{number} {reference} "), "is_plain"),
                margin=pl.col("margin") * pl.col("margin_share"),
            )
            for number, claim in enumerate(claims)
            for reference, baseline in enumerate(baselines)
        )
        self._scores: list[pl.DataFrame] = []

    def observe(self, scores: pl.DataFrame) -> Literal["pass", "regression"] | None:
        """Add finished questions, and return the verdict if it is now certain.

        `scores` has a row for each question and gated method: entry, question_key, is_plain, and
        the main `score`, which is null if the question failed.
        """
        self._scores.append(scores.select(*_QUESTION, "is_plain", pl.col("score").cast(float)))
        tonight = pl.concat(self._scores).unique([*_QUESTION, "is_plain"], keep="first")
        # Short responses arrive first and are no fair sample, so nothing beyond a gap counts.
        gap = self._turns.join(tonight, _QUESTION, "anti")["turn"].min()
        changes = (
            self._baselines.filter(pl.col("turn") < (self._turns.height if gap is None else gap))
            .join(tonight, [*_QUESTION, "is_plain"])
            .with_columns(
                night=0,
                worst_change=pl.col("score").fill_null(0) - pl.col("base_score"),
                best_change=pl.col("score").fill_null(1) - pl.col("base_score"),
            )
        )
        series = self._baselines.join(tonight, "is_plain", "semi")["series"].n_unique()
        if changes.is_empty():
            return None
        found = settled_nights(changes, series=series, alpha=self._alpha)
        verdict: Literal["pass", "regression"] | None = found["verdict"].item()
        return verdict
