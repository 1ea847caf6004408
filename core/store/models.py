"""Model ids, issued by matching what an engine reports and how it answers the canaries."""

import json
import logging
import secrets
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from ppcv.core.engines.identity import Identity
from ppcv.core.engines.protocol import Served
from ppcv.core.store.database import Database

log = logging.getLogger(__name__)

_SAME_NAME = "[engine, name, revision, adapter, version] is not distinct from ?::varchar[]"


class Serving(NamedTuple):
    """The columns of `store.runs` that say how a run's model was served."""

    served: str
    canary_distance: float | None
    canary_tolerance: float


def find_model_id(connection: DuckDBPyConnection, identity: Identity) -> str | None:
    """The id of the closest known model of this name, if one is within the tolerance."""
    known = _models_with_same_name(connection, identity)
    return next((model_id for model_id, each in known.items() if identity.matches(each)), None)


def issue_model_id(connection: DuckDBPyConnection, identity: Identity) -> str:
    """The model's id. An unknown model is stored under a new one."""
    if model_id := find_model_id(connection, identity):
        return model_id
    if closest := next(iter(_models_with_same_name(connection, identity).values()), None):
        distance = identity.distance_to(closest.canaries)
        evidence = f"its log-probabilities on fixed test prompts moved by {distance:.2g}"
        if not identity.has_probabilities:
            evidence = "it answers fixed test prompts differently"
            if not identity.servers & closest.servers:
                evidence = "its URL is new, and without logprobs it cannot be recognised"
        log.warning(
            "%s counts as a new model, so no cached response is reused: %s.",
            identity.info.name,
            "; ".join([*_changes(closest.info.served, identity.info.served), evidence]),
        )
    model_id = secrets.token_hex(6)
    connection.execute(
        "insert into store.models (model_id, engine, name, revision, adapter, version, canaries,"
        " served, noise, servers, created_at) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, now())",
        [
            *(model_id, *_description(identity), json.dumps(identity.canaries)),
            *(json.dumps(asdict(identity.info.served)), identity.noise, sorted(identity.servers)),
        ],
    )
    return model_id


def retire_model(database: Database, model_id: str) -> None:
    """Never take a server for this model again: another one answers its canaries alike."""
    with database.write() as connection:
        connection.execute(
            "update store.models set is_retired = true where model_id = ?", [model_id]
        )


def is_model(connection: DuckDBPyConnection, model_id: str, identity: Identity) -> bool:
    """Whether `identity` has that stored model's name and canaries."""
    where = f"model_id = ? and {_SAME_NAME}"
    known = _known(connection, identity, where, [model_id, _description(identity)])
    return any(map(identity.matches, known.values()))


def stored_identity(database: Database, model_id: str, today: Identity) -> Identity:
    """A stored model's identity, in a form that can be compared with `today`."""
    with database.read() as connection:
        return _known(connection, today, "model_id = ?", [model_id])[model_id]


def compare_serving(connection: DuckDBPyConnection, identity: Identity, *, warns: bool) -> Serving:
    """Set today's model against the stored one that it matches, or else the closest of its name.

    If `warns`, log how a matching model's server is set up otherwise than in earlier runs.
    """
    known, today = _models_with_same_name(connection, identity), identity.info.served
    model_id = find_model_id(connection, identity)
    stored = known[model_id] if model_id else next(iter(known.values()), None)
    if model_id and warns:
        earlier = connection.execute(
            "select distinct served::varchar from store.runs"
            " where model_id = ? and served is not null order by all",
            [model_id],
        ).fetchall()
        changes = [
            each for (then,) in earlier for each in _changes(Served(**json.loads(then)), today)
        ]
        if changes:
            log.warning(
                "Calls cached for %s are reused, though it may have changed (%s). To ask it anew, "
                "add --fresh, or give it a --model-version of its own.",
                identity.info.name,
                "; ".join(dict.fromkeys(changes)),
            )
    return Serving(
        json.dumps(asdict(today)),
        identity.distance_to(stored.canaries) if stored else None,
        identity.tolerance_for(stored or identity),
    )


def _changes(before: Served, after: Served) -> Iterator[str]:
    """A phrase for each detail of the serving that both state and that differs."""
    for name, old in asdict(before).items():
        if old and (new := getattr(after, name)) and new != old:
            yield f"{name.replace('_', ' ')} {old!r} is now {new!r}"


def _description(identity: Identity) -> list[str | None]:
    """What an engine reports of its model, in the order of the columns of `store.models`."""
    info = identity.info
    return [info.engine, info.name, info.revision, info.adapter, identity.version]


def _models_with_same_name(
    connection: DuckDBPyConnection, identity: Identity
) -> dict[str, Identity]:
    """The known models that are reported as this one is, by id, the closest first."""
    # A model from a baseline file has no canaries.
    where = f"is_retired is not true and canaries::varchar != '[]' and {_SAME_NAME}"
    return _known(connection, identity, where, [_description(identity)])


def _known(
    connection: DuckDBPyConnection, identity: Identity, where: str, parameters: list[object]
) -> dict[str, Identity]:
    """The stored models that meet `where`, by id, the closest to `identity` first."""
    rows = connection.execute(
        "select model_id, canaries, coalesce(served, '{}'), coalesce(noise, 0), revision, servers"
        f" from store.models where {where}",
        parameters,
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
