"""Comparing tool calls with a gold as values, and checking them against their tools' schemas."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ppcv.core.model.errors import QuestionError
from ppcv.core.model.tool_calls import ToolCall
from ppcv.core.scoring.json_values import canonical

# In a gold, {"$any_of": [...]} accepts several values, and "$optional" also accepts none.
_ANY_OF, _OPTIONAL = "$any_of", "$optional"


def calls_as_answer(calls: Iterable[ToolCall]) -> str:
    """A JSON list that is the same for the same calls. Arguments that are no JSON stay text."""
    written = []
    for name, arguments in calls:
        value = canonical(arguments.strip() or "{}") or json.dumps(arguments)
        written.append(f'{{"name": {json.dumps(name)}, "arguments": {value}}}')
    return f"[{', '.join(sorted(written))}]"


def match_calls(answer: str, gold: str) -> bool:
    """Whether the calls pair one to one with the gold's, in any order."""
    calls, wanted = _read_calls(answer), _read_calls(gold)
    if wanted is None:
        raise QuestionError(f"The gold is no JSON list of calls: {gold!r:.80}. Correct it.")
    return calls is not None and len(calls) == len(wanted) and _can_pair(calls, wanted)


def are_valid(answer: str, tools: str | None) -> bool:
    """Whether every call names an offered tool, with arguments that its JSON Schema accepts."""
    calls, schemas = _read_calls(answer), schemas_of(tools)
    return calls is not None and all(
        call["name"] in schemas and _fits_schema(call["arguments"], schemas[call["name"]])
        for call in calls
    )


def schemas_of(tools: str | None) -> dict[str, dict[str, Any]]:
    """Each tool's JSON Schema, by the tool's name."""
    functions = (tool["function"] for tool in json.loads(tools or "[]"))
    return {each["name"]: each.get("parameters") or {} for each in functions}


def _read_calls(text: str) -> list[dict[str, Any]] | None:
    """The calls in a JSON list, or None if the text is anything else."""
    calls = json.loads(canonical(text) or "null")
    is_list = isinstance(calls, list) and all(
        isinstance(call, dict) and isinstance(call.get("name"), str) and "arguments" in call
        for call in calls
    )
    return calls if is_list else None


def _can_pair(calls: list[dict[str, Any]], wanted: list[dict[str, Any]]) -> bool:
    """Whether each wanted call can be matched with a different one of `calls`."""
    # Backtracks, since one call may fit two wanted calls that accept several values.
    return not wanted or any(
        _fits(call, wanted[0]) and _can_pair(calls[:n] + calls[n + 1 :], wanted[1:])
        for n, call in enumerate(calls)
        if call not in calls[:n]
    )


def _fits(value: Any, wanted: Any, *, is_loose: bool = False) -> bool:
    """Whether a JSON value is the wanted one. Under "$any_of", text is compared as BFCL does."""
    if isinstance(wanted, dict) and _ANY_OF in wanted:
        return any(_fits(value, each, is_loose=True) for each in wanted[_ANY_OF])
    if isinstance(value, dict) and isinstance(wanted, dict):
        return value.keys() <= wanted.keys() and all(
            _fits(value[key], each, is_loose=is_loose)
            if key in value
            else isinstance(each, dict) and each.get(_OPTIONAL)
            for key, each in wanted.items()
        )
    if isinstance(value, list) and isinstance(wanted, list):
        pairs = zip(value, wanted, strict=False)
        return len(value) == len(wanted) and all(_fits(*p, is_loose=is_loose) for p in pairs)
    if is_loose and isinstance(value, str) and isinstance(wanted, str):
        return _loose_form(value) == _loose_form(wanted)
    # The type keeps true apart from 1. `canonical` has already made 5.0 into 5.
    return type(value) is type(wanted) and value == wanted


def _loose_form(text: str) -> str:
    """The text without case, spaces and some punctuation, as BFCL compares it."""
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def _fits_schema(arguments: Any, schema: dict[str, Any]) -> bool:
    # Imported late, since no other kind needs them.
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = validators.validator_for(schema, default=Draft202012Validator)
    try:
        validator.check_schema(schema)
        # With a registry of its own, jsonschema fetches no URL that a "$ref" names.
        is_valid = validator(schema, registry=Registry()).is_valid(arguments)
    except (SchemaError, Unresolvable) as error:
        cause = str(error).splitlines()[0]
        raise QuestionError(f"A tool's JSON Schema is faulty: {cause}. Correct it.") from error
    return isinstance(arguments, dict) and is_valid
