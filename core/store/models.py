"""Model ids, issued by matching what an engine reports and how it answers the canaries."""

import json
import logging
import secrets
from collections.abc import Iterator
from dataclasses import asdict, replace

from duckdb import DuckDBPyConnection

from ppcv.core.engines.identity import STEADY_TOLERANCE, Identity
from ppcv.core.engines.protocol import Served
from ppcv.core.store.database import Database

log = logging.getLogger(__name__)

# A resumed run is among its own earlier runs, with what it was served before.
_EARLIER = """
select
    own.model_id,
    (own.settings ->> 'fresh') = 'true',
    count(*) filter (other.run_id != own.run_id or other.served is not null) > 0,
    coalesce(list(distinct other.served::varchar) filter (other.served is not null), [])
from store.runs as own
inner join store.runs as other using (model_id)
where own.run_id = ?
group by all
"""


def find_model_id(connection: DuckDBPyConnection, identity: Identity) -> str | None:
    """The id of the closest known model of this name, if one is within the tolerance."""
    namesakes = _namesakes(connection, identity)
    return next((key for key, known in namesakes.items() if identity.matches(known)), None)


def issue_model_id(connection: DuckDBPyConnection, identity: Identity) -> str:
    if model_id := find_model_id(connection, identity):
        return model_id
    if closest := next(iter(_namesakes(connection, identity).values()), None):
        distance = f"its canaries lie {identity.distance_to(closest.canaries):.2g} away"
        if not identity.has_probabilities and not identity.servers & closest.servers:
            distance = "it is on another server, and gives no logprobs to know it by"
        log.warning(
            "%s is not as it was (%s), so it counts as a new model and nothing cached for the "
            "old one is used.",
            identity.info.name,
            "; ".join([*_changes(closest.info.served, identity.info.served), distance]),
        )
    model_id = secrets.token_hex(6)
    connection.execute(
        "insert into store.models values (?, ?, ?, ?, ?, ?, ?, now(), ?, ?, ?)",
        [
            *(model_id, *_description(identity), json.dumps(identity.canaries)),
            *(json.dumps(asdict(identity.info.served)), identity.noise, sorted(identity.servers)),
        ],
    )
    return model_id


def stored_identity(database: Database, model_id: str, today: Identity) -> Identity:
    """That model's canaries, noise and serving, to be set against today's."""
    with database.read() as connection:
        return _known(connection, today, "model_id = ?", model_id)[model_id]


def record_serving(database: Database, run_id: str, identity: Identity | None) -> None:
    """Store what was served to a started run, and warn if its cache may be another model's.

    A run that calls no model has no identity, and takes its parent's record.
    """
    with database.write() as connection:
        if identity is None:
            connection.execute(
                "update store.runs as own set served = parent.served from store.runs as parent"
                " where own.run_id = ? and parent.run_id = own.parent_run_id",
                [run_id],
            )
            return
        [(model_id, is_fresh, is_known, earlier)] = connection.execute(
            _EARLIER, [run_id]
        ).fetchall()
        namesakes = _namesakes(connection, identity)
        if not is_known:
            del namesakes[model_id]
        stored = namesakes.get(model_id) or next(iter(namesakes.values()), None)
        connection.execute(
            "update store.runs set served = ?, canary_distance = ?, canary_tolerance = ?"
            " where run_id = ?",
            [
                json.dumps(asdict(identity.info.served)),
                stored and identity.distance_to(stored.canaries),
                identity.tolerance_for(stored or identity),
                run_id,
            ],
        )
    if (
        is_known
        and stored
        and not is_fresh
        and (doubts := list(_doubts(identity, stored, earlier)))
    ):
        log.warning(
            "Calls cached for %s are reused, though it may have changed (%s). To ask it anew, add "
            "--fresh, or give it a --model-version of its own.",
            identity.info.name,
            "; ".join(dict.fromkeys(doubts)),
        )


def _doubts(identity: Identity, stored: Identity, earlier: list[str]) -> Iterator[str]:
    for served in sorted(earlier):
        yield from _changes(Served(**json.loads(served)), identity.info.served)
    distance = identity.distance_to(stored.canaries)
    if not identity.has_probabilities:
        yield "the endpoint gives no logprobs to know it by"
    elif distance > max(2 * identity.noise, 2 * stored.noise, STEADY_TOLERANCE):
        yield f"its canaries lie {distance:.2g} from the stored ones"


def _changes(before: Served, after: Served) -> Iterator[str]:
    for name, old in asdict(before).items():
        if old and (new := getattr(after, name)) and new != old:
            yield f"{name.replace('_', ' ')} {old!r} is now {new!r}"


def _description(identity: Identity) -> list[str | None]:
    info = identity.info
    return [info.engine, info.name, info.revision, info.adapter, identity.version]


def _namesakes(connection: DuckDBPyConnection, identity: Identity) -> dict[str, Identity]:
    """The known models that are reported as this one is, by id, the closest first."""
    where = "[engine, name, revision, adapter, version] is not distinct from ?::varchar[]"
    where += " and canaries::varchar != '[]'"
    return _known(connection, identity, where, _description(identity))


def _known(
    connection: DuckDBPyConnection, identity: Identity, where: str, value: object
) -> dict[str, Identity]:
    rows = connection.execute(
        "select model_id, canaries, coalesce(served, '{}'), coalesce(noise, 0), revision, servers"
        f" from store.models where {where}",
        [value],
    ).fetchall()
    known = {
        model_id: replace(
            identity,
            info=replace(identity.info, revision=revision, served=Served(**json.loads(served))),
            canaries=json.loads(canaries),
            noise=noise,
            servers=frozenset(servers or ()),
        )
        for model_id, canaries, served, noise, revision, servers in rows
    }
    return dict(sorted(known.items(), key=lambda pair: identity.distance_to(pair[1].canaries)))
