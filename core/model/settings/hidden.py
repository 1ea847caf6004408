"""Keeping the values of `extra_body`, any of which may be a secret, out of the settings.

Settings hold a placeholder with a short hash of each value, so they can be stored, shown and
compared. The values stay in this process's memory until a request needs them.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ppcv.core.model.errors import InputError

# Smaller whole numbers are settings, such as top_k. Larger ones may be an account's or a PIN.
_LEAST_HIDDEN_NUMBER = 100_000
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_PLACEHOLDER = re.compile(r"\[(?:hidden [0-9a-f]{8}|unset (\w+))\]")

_values: dict[str, str | int] = {}


def hide(value: Any) -> Any:
    """A copy of a JSON value, with a placeholder for each text and each large whole number.

    "${NAME}" in a text is first replaced with that environment variable.
    """
    if isinstance(value, Mapping):
        return {key: hide(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(hide, value))
    if isinstance(value, int) and abs(value) >= _LEAST_HIDDEN_NUMBER:
        return remember(value)
    if not isinstance(value, str) or _PLACEHOLDER.fullmatch(value):
        return value
    if unset := [name for name in _VARIABLE.findall(value) if not os.environ.get(name)]:
        # No error yet: commands that send no request must work without it.
        return f"[unset {unset[0]}]"
    return remember(_VARIABLE.sub(lambda found: os.environ[found[1]].strip(), value))


def hide_extra_bodies(values: Any) -> Any:
    """A copy of unvalidated settings, in which `hide` is applied to every `extra_body`."""
    if not isinstance(values, Mapping):
        return list(map(hide_extra_bodies, values)) if isinstance(values, list) else values
    return {
        name: hide(value) if name == "extra_body" else hide_extra_bodies(value)
        for name, value in values.items()
    }


def reveal(value: Any, name: str = "extra_body") -> Any:
    """Undo `hide`. Raises InputError for a stored placeholder whose value was not given again."""
    if isinstance(value, dict):
        return {key: reveal(each, f"{name}.{key}") for key, each in value.items()}
    if isinstance(value, list):
        return [reveal(each, name) for each in value]
    if not isinstance(value, str) or not (found := _PLACEHOLDER.fullmatch(value)):
        return value
    if variable := found[1]:
        raise InputError(f"{name} takes the variable {variable}, which is not set. Set it.")
    if value not in _values:
        raise InputError(
            f"The run was made with a value of {name} that is never stored, since it may be a "
            "secret. Give that value again in ppcv.toml, or start a new run."
        )
    return _values[value]


def hidden_values(value: Any) -> Iterator[str | int]:
    """The known values behind the placeholders in a JSON value."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from hidden_values(each)
    elif isinstance(value, str) and value in _values:
        yield _values[value]


def remember(value: str | int) -> str:
    """Keep a value for `reveal`, and return its placeholder. Migration 021 makes the same."""
    digest = hashlib.sha256(json.dumps(value, ensure_ascii=False).encode()).hexdigest()
    _values[placeholder := f"[hidden {digest[:8]}]"] = value
    return placeholder


def lacks_variable(value: Any) -> bool:
    """Whether hidden settings name a variable that is not set, so that a value is unknown."""
    return any(found[1] for found in _PLACEHOLDER.finditer(json.dumps(value, default=str)))
