"""Model ids, issued by matching what an engine reports and how it answers the canaries."""

import json
import logging
import secrets

from duckdb import DuckDBPyConnection

from ppcv.core.engines.identity import Identity

log = logging.getLogger(__name__)


def find_model_id(connection: DuckDBPyConnection, identity: Identity) -> str | None:
    """The id of the closest known model of this name, if one is within the tolerance."""
    distances = {
        model_id: identity.distance_to(json.loads(canaries))
        for model_id, canaries in _namesakes(connection, identity)
    }
    closest = min(distances, key=distances.__getitem__, default=None)
    return closest if closest and distances[closest] <= identity.tolerance else None


def issue_model_id(connection: DuckDBPyConnection, identity: Identity) -> str:
    if model_id := find_model_id(connection, identity):
        return model_id
    info = identity.info
    if _namesakes(connection, identity):
        log.warning(
            "%s answers the canary calls differently from before, so it counts as a new model "
            "and nothing cached for the old one is used.",
            info.name,
        )
    model_id = secrets.token_hex(6)
    connection.execute(
        "insert into store.models values (?, ?, ?, ?, ?, ?, ?, now())",
        [model_id, *_description(identity), json.dumps(identity.canaries)],
    )
    return model_id


def _description(identity: Identity) -> list[str | None]:
    info = identity.info
    return [info.engine, info.name, info.revision, info.adapter, identity.version]


def _namesakes(connection: DuckDBPyConnection, identity: Identity) -> list[tuple[str, str]]:
    return connection.execute(
        "select model_id, canaries from store.models"
        " where [engine, name, revision, adapter, version] is not distinct from ?::varchar[]",
        [_description(identity)],
    ).fetchall()
