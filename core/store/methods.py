"""A run's methods as rows, so that SQL goes by their traits."""

from collections.abc import Sequence

import polars as pl

from ppcv.core.model.method import COT, Method
from ppcv.core.model.stages import ROLLOUT, STAGES
from ppcv.core.store.tables import Row, frame_of


def method_rows(methods: Sequence[Method], main: str, user_rule: str | None = None) -> pl.DataFrame:
    """Rows for the table `methods`, with a user's rule as one more. `run_id` is left blank."""
    rows: list[Row] = [
        {
            "method": method.name,
            "rule": method.rule.name.removesuffix(".sql"),
            "budget": method.budget,
            "stages": [stage.name for stage in method.needs],
            "is_plain": method == COT,
            "has_grid": ROLLOUT in method.needs,
            "stops_early": method.stops_early,
        }
        for method in methods
    ]
    if user_rule:
        traits = dict.fromkeys(("is_plain", "has_grid", "stops_early"), False)
        rows.append({"method": user_rule, "rule": "user", "stages": list(STAGES)} | traits)
    return frame_of("methods", (r | {"run_id": "", "is_main": r["method"] == main} for r in rows))
