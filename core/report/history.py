"""A suite's nights around one of them, for the trends and the links between nights."""

import json
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from ppcv.core.report.queries import grouped, read_rows
from ppcv.core.store import Database
from ppcv.core.store.tables import Row

_NIGHTS_SHOWN = 60
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class History:
    """The rows of sql/report/trend.sql by entry and by model, and this night's place among them."""

    nights: list[str]
    entries: dict[str, list[Row]]
    models: dict[str, list[Row]]
    ended_at: datetime
    previous: str | None
    following: str | None
    # The age in seconds at which the next night is overdue.
    stale_after: float


def read_history(database: Database, suite: str, night: str) -> History:
    """The nights nearest to this one, which must have a verdict."""
    nights = read_rows(database, "nights", suite=suite)
    names = [row["night"] for row in nights]
    place = names.index(night)
    first = max(0, min(place - _NIGHTS_SHOWN // 2, len(names) - _NIGHTS_SHOWN))
    shown = names[first : first + _NIGHTS_SHOWN]
    rows = read_rows(database, "trend", suite=suite, nights=shown)
    for row in rows:
        labels = json.loads(row["meta"] or "{}") | {"model_version": row["model_version"]}
        row["meta"] = {name: value for name, value in labels.items() if value is not None}
    usual_gap = median([row["seconds"] for row in nights[1:][-7:]] or [0])
    return History(
        nights=shown,
        entries=grouped((row for row in rows if not row["is_model"]), "entry"),
        models=grouped((row for row in rows if row["is_model"]), "entry"),
        ended_at=nights[place]["ended_at"],
        previous=names[place - 1] if place else None,
        following=next(iter(names[place + 1 :]), None),
        stale_after=1.5 * max(usual_gap, _DAY_SECONDS),
    )
