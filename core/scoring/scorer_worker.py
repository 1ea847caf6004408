"""The process in which a user's scorer runs, and how a user's function is loaded.

It imports nothing of ppcv, so that it starts quickly. Each request and reply is a line of JSON.
"""

import faulthandler
import hashlib
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any


class LoadError(Exception):
    """Why a function cannot be used, as the rest of a sentence that starts with its name."""


def load_function(
    name: str, folder: Path, parameters: Sequence[str]
) -> tuple[Callable[..., object], str]:
    """The function named "module:function" or "file.py:function", and its source file's path."""
    location, _, function_name = name.rpartition(":")
    if not location or not function_name.isidentifier():
        raise LoadError('names no function. Write it as "module:function" or "file.py:function".')
    path = folder / Path(location).expanduser()
    if not location.endswith(".py"):
        path = folder / f"{location.replace('.', '/')}.py"
    elif not path.is_file():
        raise LoadError(f"is not there: {path} is no file.")
    try:
        module = _run_file(path) if path.is_file() else importlib.import_module(location)
    except (Exception, SystemExit) as error:  # A user's code may raise anything.
        raise LoadError(f"could not be loaded: {describe(error)}. Fix it.") from error
    function = getattr(module, function_name, None)
    if not callable(function):
        raise LoadError(f"is not there: {location} has no function {function_name}.")
    try:
        inspect.signature(function).bind(*parameters)
    except (TypeError, ValueError) as error:
        raise LoadError(f"must take ({', '.join(parameters)}).") from error
    return function, getattr(module, "__file__", None) or ""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _run_file(path: Path) -> ModuleType:
    """Run a source file as a module. Cached bytecode could miss an edit of the same second."""
    module = ModuleType(f"ppcv_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # for the modules beside it
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    finally:
        sys.path.remove(str(path.parent))
    return module


def _call(scorer: Callable[..., object], row: object, response: str) -> dict[str, Any]:
    """The reply to one request: `scores` as pairs of name and value, or an `error`."""
    try:
        result = scorer(row, response)
    except (Exception, SystemExit) as error:  # noqa: BLE001 (a user's code may raise anything)
        return {"error": f"raised {describe(error):.500}"}
    is_named = isinstance(result, Mapping) and all(isinstance(key, str) and key for key in result)
    named: Any = result if is_named else {None: result}
    if named and all(map(_is_score, named.values())):
        return {"scores": [(name, float(value)) for name, value in named.items()]}
    wanted = "True, False, a number from 0 to 1, or a dict of such values by name"
    return {"error": f"returned {result!r:.80}, which is not {wanted}"}


def _is_score(value: Any) -> bool:
    # NumPy's bool has the name but is no Number.
    is_number = isinstance(value, Number) or type(value).__name__ == "bool"
    return is_number and not isinstance(value, complex) and 0 <= float(value) <= 1


def _serve() -> None:
    """Load the scorer that the first request names, then answer each later request with it."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # The scorer and its children must not read the requests or print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def send(reply: Mapping[str, object]) -> None:
        sys.stdout.flush()
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    name, folder, sys.path[:], timeout = json.loads(requests.readline())
    try:
        scorer, source = load_function(name, Path(folder), ("row", "response"))
    except LoadError as error:
        return send({"error": str(error)})
    send({"source": source})
    for request in requests:
        # ppcv enforces the time limit. This ends a hung scorer if ppcv itself has been killed.
        faulthandler.dump_traceback_later(timeout + 10, exit=True)
        reply = _call(scorer, *json.loads(request))
        faulthandler.cancel_dump_traceback_later()
        send(reply)


if __name__ == "__main__":
    _serve()
