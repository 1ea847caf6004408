"""Keeping a user's query from writing. A read-only connection guards the database, not files."""

import json
import re
from collections.abc import Iterator
from typing import Any

import duckdb

from ppcv.core.model.errors import InputError

_EXPLAIN = re.compile(r"\s*explain\s+(analy[sz]e\s+|\([^)]*\))?", re.IGNORECASE)
# These write logs or profiles, or run a text that cannot be inspected here.
_UNSAFE_FUNCTION = re.compile(r"enable_\w+|(force_)?checkpoint|query|json_execute_serialized_sql")


def require_reading(sql: str) -> None:
    """Raise InputError unless `sql` is one statement that only reads."""
    if not is_reading(sql):
        raise InputError(
            "Only one statement that reads is allowed, such as SELECT, DESCRIBE, or PIVOT with its "
            "values listed after IN. To write results to a file, use `ppcv export`."
        )


def is_reading(sql: str) -> bool:
    """Whether `sql` is one statement that only reads. Raises duckdb.Error if it does not parse."""
    # EXPLAIN ANALYZE runs its statement, so it is that statement which counts.
    explain = _EXPLAIN.match(sql)
    statement = sql[explain.end() :] if explain else sql
    with duckdb.connect() as connection:
        is_single = len(connection.extract_statements(statement)) == 1
        [(text,)] = connection.execute("select json_serialize_sql(?)", [statement]).fetchall()
    tree = json.loads(text)
    return is_single and not tree["error"] and not any(map(_has_side_effect, _nodes(tree)))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    """Every object in a parsed statement."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(child)


def _has_side_effect(node: dict[str, Any]) -> bool:
    # A WITH clause may hold COPY, INSERT, UPDATE or DELETE.
    if isinstance(node.get("type"), str) and node["type"].endswith("_QUERY_NODE"):
        return True
    return bool(_UNSAFE_FUNCTION.fullmatch(node.get("function_name", "").lower()))
