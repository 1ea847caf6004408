"""The verdicts of nights. Of an entry's the newest counts, and a model's replaces the last."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from ppcv.core.datasets.export import json_text
from ppcv.core.model.check import Check
from ppcv.core.store.database import Database, fetch_rows
from ppcv.core.store.tables import Row, frame_of

_AS_JSON = ("methods", "evidence", "meta", "baseline_meta", "overlap", "differences")
_STAMPS = ("suite", "night", "decided_at")
_OF_NIGHT = "where suite = $suite and night = $night"
_FIELDS = "* exclude (decided_at, headline, position)"
_ENTRIES = f"""
select {_FIELDS} from store.night_verdicts {_OF_NIGHT}
qualify row_number() over (partition by entry order by decided_at desc, rowid desc) = 1
order by decided_at, position
"""
_MODELS = f"select {_FIELDS} from store.model_verdicts {_OF_NIGHT} order by decided_at, position"
_CHECKS = f"select * exclude (suite, night) from store.checks {_OF_NIGHT} order by position"


class StoredVerdicts(NamedTuple):
    """A night's verdicts, each as the fields of a Verdict. The two dicts are by target."""

    models: list[Row]
    entries: dict[str | None, list[Row]]
    checks: dict[str, list[Check]]


def store_verdicts(
    database: Database,
    suite: str,
    night: str,
    *,
    entries: Sequence[Row],
    models: Sequence[Row],
    checks: Sequence[Row],
    flips: Sequence[pl.DataFrame],
) -> None:
    """Add these rows in one transaction. Keys that are no column of their table are ignored."""
    place = {"suite": suite, "night": night}
    arrivals = [
        ("night_verdicts", frame_of("night_verdicts", _encoded(entries))),
        ("model_verdicts", frame_of("model_verdicts", _encoded(models))),
        ("checks", frame_of("checks", checks)),
        *(("flips", frame) for frame in flips),
    ]
    replaced = [("model_verdicts", "entry", models), ("checks", "model", models)]
    with database.write() as connection:
        for table, column, rows in (*replaced, ("flips", "entry", entries)):
            connection.execute(
                f"delete from store.{table} {_OF_NIGHT} and list_contains($names, {column})",
                place | {"names": [row["entry"] for row in rows]},
            )
        for table, frame in arrivals:
            stamps = "$suite as suite, $night as night"
            stamps += ", now() as decided_at" * ("decided_at" in frame.columns)
            connection.register("arrivals", frame.drop(_STAMPS, strict=False).to_arrow())
            connection.execute(
                f"insert into store.{table} by name select *, {stamps} from arrivals", place
            )


def read_verdicts(database: Database, suite: str, night: str) -> StoredVerdicts:
    stored = StoredVerdicts([], defaultdict(list), defaultdict(list))
    names = {"suite": suite, "night": night}
    with database.read() as connection:
        stored.models.extend(map(_decoded, fetch_rows(connection, _MODELS, names)))
        for row in fetch_rows(connection, _ENTRIES, names):
            stored.entries[row["target"]].append(_decoded(row))
        for row in fetch_rows(connection, _CHECKS, names):
            model = row.pop("model")
            stored.checks[model].append(Check(**row))
    return stored


def _encoded(rows: Sequence[Row]) -> Iterator[Row]:
    """The rows as they are stored: numbered, and with their nested fields as JSON."""
    for position, row in enumerate(rows):
        yield row | {name: json_text(row[name]) for name in _AS_JSON} | {"position": position}


def _decoded(row: Row) -> Row:
    """The fields that are set. Rows of earlier releases lack some."""
    return {
        name: json.loads(value) if name in _AS_JSON else value
        for name, value in row.items()
        if value is not None and name != "target"
    }
