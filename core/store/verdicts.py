"""The verdicts of nights. Of an entry's the newest counts, and a model's replaces the last."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ppcv.core.datasets.export import json_text
from ppcv.core.model.check import Check
from ppcv.core.model.verdict import Verdict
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


def save_verdicts(database: Database, suite: str, night: str, verdicts: Sequence[Verdict]) -> None:
    """Store the verdicts of models, with their sets and checks, and those of lone entries."""

    def row(verdict: Verdict, target: str | None) -> Row:
        return vars(verdict) | {"headline": verdict.headline, "target": target}

    of_models = [verdict for verdict in verdicts if verdict.sets]
    models = [row(model, model.entry) for model in of_models]
    entries = [
        row(own, each.entry if each.sets else None) for each in verdicts for own in each.entries
    ]
    checks = [vars(check) | {"model": model.entry} for model in of_models for check in model.checks]
    flips = [model.flips for model in of_models if model.flips is not None]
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


def verdicts_of_night(database: Database, suite: str, night: str) -> list[Verdict]:
    """A night's verdicts as they were saved: those of models, then those of lone entries."""
    names = {"suite": suite, "night": night}
    sets, checks = defaultdict(list), defaultdict(list)
    with database.read() as connection:
        models = fetch_rows(connection, _MODELS, names)
        for row in fetch_rows(connection, _ENTRIES, names):
            sets[row["target"]].append(Verdict(**_decoded(row)))
        for row in fetch_rows(connection, _CHECKS, names):
            model = row.pop("model")
            checks[model].append(Check(**row))
    with_sets = (
        Verdict(**_decoded(row), sets=tuple(sets[name]), checks=tuple(checks[name]))
        for row in models
        if sets[name := row["entry"]]
    )
    return [*with_sets, *sets[None]]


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
