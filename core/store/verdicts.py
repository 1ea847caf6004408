"""The verdicts of nights. They are only ever added to, and of an entry's the newest counts."""

import json
from collections.abc import Iterable

from ppcv.core.datasets.export import json_text
from ppcv.core.store.database import Database, fetch_rows
from ppcv.core.store.tables import Row

_AS_JSON = ("methods", "evidence")


def store_verdicts(database: Database, rows: Iterable[Row]) -> None:
    with database.write() as connection:
        for row in rows:
            values = row | {name: json_text(row[name]) for name in _AS_JSON}
            connection.execute(
                f"insert into store.night_verdicts ({', '.join(values)}, decided_at)"
                f" values ({', '.join('?' * len(values))}, now())",
                list(values.values()),
            )


def read_verdicts(database: Database, suite: str, night: str) -> list[Row]:
    with database.read() as connection:
        rows = fetch_rows(
            connection,
            "select * exclude (decided_at, headline) from store.night_verdicts"
            " where suite = ? and night = ?"
            " qualify row_number() over (partition by entry order by decided_at desc) = 1"
            " order by decided_at",
            [suite, night],
        )
    return [row | {name: json.loads(row[name]) for name in _AS_JSON} for row in rows]
