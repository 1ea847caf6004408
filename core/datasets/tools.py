"""A row's tools and the calls that it expects, from OpenAI's layout or BFCL's.

Tools are stored in OpenAI's form, and a gold as a JSON list of {"name", "arguments"}. Where BFCL
accepts several values, the value is {"$any_of": [...]}, with "$optional" if it may be left out.
"""

import json
import re
from pathlib import Path
from typing import Any

from ppcv.core.datasets.cells import is_blank, parse_collection
from ppcv.core.datasets.columns import Column, Columns
from ppcv.core.datasets.export import json_text
from ppcv.core.datasets.formats import read_table
from ppcv.core.datasets.table import Reading, Row, Table, listed, quoted

TOOL_NAMES = ("tools", "functions", "function")

_CALL_KEYS = {"name", "arguments", "parameters", "args", "id", "type", "call_id"}
_NO_CALL = re.compile(r"(?i)no[ _-](?:tool[ _-])?calls?|none")
# BFCL names types as Python, Java and JavaScript do. Any other, such as "any", accepts all values.
_SCHEMA_TYPES = {
    name: names.split()[0]
    for names in (
        *("object dict hashmap hashtable", "array tuple list arraylist", "number float double"),
        *("integer int long", "string str char", "boolean bool", "null"),
    )
    for name in names.split()
}
_BFCL_ANSWERS = Reading({"id": ("id",)}, takes_flags=False)


def find_tools_column(columns: Columns, table: Table) -> Column:
    """The column of tool definitions to send. There is none unless the kind is tool."""
    if "tools" in table.reading.columns:
        column = columns.find_one("tools")
    else:
        # A column named `function` may as well hold code, or a topic.
        named = (c for c in columns.named(TOOL_NAMES) if _holds_tools(c, table))
        column = next(named, Column())
    if column and table.reading.kind not in (None, "tool"):
        table.note(f"the tools in {quoted(column.name)} are not sent, since the kind is not tool.")
        return Column()
    return column


def read_tools(value: Any, row: Row, table: Table) -> str:
    """A cell's tools as JSON text in OpenAI's form, or "" if it has none."""
    tools: list[dict[str, Any]] = []
    for function in _functions_in(_parse_cell(value, table), row, "tool"):
        schema = function.get("parameters") or {"type": "object", "properties": {}}
        schema = _json_schema(_parse_cell(schema, table))
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            schema = {}
        if not schema.keys() & {"type", "properties"}:
            raise row.error(
                f"the parameters of the tool {quoted(function['name'])} are not a JSON Schema. "
                'Write {"type": "object", "properties": {...}}.'
            )
        kept: dict[str, Any] = {
            k: function[k] for k in ("description", "strict") if function.get(k)
        }
        tools.append({"name": _api_name(function["name"]), **kept, "parameters": schema})
    return json_text([{"type": "function", "function": tool} for tool in tools]) if tools else ""


def read_calls(value: Any, tools: str, row: Row, table: Table) -> str | None:
    """A gold as JSON text of its calls: "[]" for no call, and None for no gold."""
    if value == [] or (isinstance(value, str) and _NO_CALL.fullmatch(value.strip())):
        return "[]"
    if is_blank(value):
        return None
    value = _parse_cell(value, table)
    if isinstance(value, dict) and "tool_calls" in value:
        value = value["tool_calls"]
    if isinstance(value, list) and value and all(map(_is_bfcl_call, value)):
        value = [
            {"name": name, "arguments": _with_alternatives(arguments)}
            for call in value
            for name, arguments in call.items()
        ]
    offered = [tool["function"]["name"] for tool in json.loads(tools or "[]")]
    calls = []
    for call in _functions_in(value, row, "gold"):
        given = call.get("arguments") or call.get("parameters") or call.get("args")
        name, arguments = _api_name(call["name"]), _parse_cell(given, table) or {}
        if not isinstance(arguments, dict) or (not arguments and call.keys() - _CALL_KEYS):
            raise row.error(
                f"the gold's call of {quoted(name)} has no object of arguments. "
                'Write {"name": "...", "arguments": {...}}.'
            )
        if offered and name not in offered:
            raise row.error(
                f"the gold calls {quoted(name)}, and the row's tools are {listed(offered)}. "
                "Correct the name, or add the tool."
            )
        calls.append({"name": name, "arguments": arguments})
    return json_text(calls)


def add_bfcl_golds(table: Table, path: Path) -> None:
    """Give BFCL's rows their `ground_truth`, which it keeps in possible_answer/ under one name."""
    if not all(row.values.keys() == {"id", "question", "function"} for row in table.rows):
        return
    answers = path.expanduser().parent / "possible_answer" / path.name
    golds = {}
    if answers.is_file():
        table.note(f"the golds are read from {answers}.")
        rows = read_table(answers, _BFCL_ANSWERS).rows
        golds = {str(row.values.get("id")): row.values.get("ground_truth") for row in rows}
    for row in table.rows:
        question_id = str(row.values["id"])
        # Its irrelevance sets have no file of answers: no tool fits the question.
        if question_id in golds or re.match("(?:live_)?irrelevance_", question_id):
            row.values["ground_truth"] = golds.get(question_id, [])


def _holds_tools(column: Column, table: Table) -> bool:
    cells = (_parse_cell(column.value(row), table) for row in table.rows)
    items = (item for cell in cells for item in (cell if isinstance(cell, list) else [cell]))
    return any(isinstance(item, dict) and item.keys() & {"name", "function"} for item in items)


def _parse_cell(value: Any, table: Table) -> Any:
    """A cell's value, parsed if it is JSON text, and without the nulls that Parquet pads with."""
    if isinstance(value, str):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return parse_collection(value.strip()) or value.strip()
    return _without_nulls(value) if table.pads_objects else value


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value


def _functions_in(value: Any, row: Row, what: str) -> list[dict[str, Any]]:
    """The named objects of a cell, each taken out of OpenAI's {"function": ...} wrapper."""
    items = value if isinstance(value, list) else [] if is_blank(value) else [value]
    functions = [item.get("function", item) if isinstance(item, dict) else item for item in items]
    for function in functions:
        if not (isinstance(function, dict) and isinstance(function.get("name"), str)):
            shape = '"parameters": {...}}]' if what == "tool" else '"arguments": {...}}], or []'
            raise row.error(
                f'the {what} {quoted(function)} names no function. Write [{{"name": "...", {shape}.'
            )
    return functions


def _api_name(name: str) -> str:
    """OpenAI's API refuses a dot in a function's name."""
    return name.replace(".", "_")


def _json_schema(schema: Any) -> Any:
    """The schema with BFCL's names for types replaced by JSON Schema's."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(written := schema.get("type"), str):
        schema["type"] = _SCHEMA_TYPES.get(written.lower())
        if schema["type"] is None:
            del schema["type"]
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    if isinstance(properties := schema.get("properties"), dict):
        schema["properties"] = {name: _json_schema(each) for name, each in properties.items()}
    return schema


def _is_bfcl_call(call: Any) -> bool:
    """Whether this is {function: {argument: [accepted values]}}."""
    return isinstance(call, dict) and len(call) == 1 and _lists_values(*call.values())


def _lists_values(value: Any) -> bool:
    """Whether this is a dict in which every value is a list."""
    return isinstance(value, dict) and all(isinstance(each, list) for each in value.values())


def _with_alternatives(value: Any) -> Any:
    """BFCL's accepted values, at any depth, as `$any_of`. It writes "" for "may be left out"."""
    if isinstance(value, list):
        return [*map(_with_alternatives, value)]
    if not _lists_values(value):
        return value
    return {
        key: {"$any_of": _with_alternatives(accepted)}
        | ({"$optional": True} if "" in accepted else {})
        for key, accepted in value.items()
    }
