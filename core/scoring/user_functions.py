"""A user's own extractor and scorer, each named as "module:function" or "file.py:function"."""

import hashlib
import importlib
import inspect
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Number
from pathlib import Path
from types import ModuleType

from ppcv.core.model.errors import InputError


class UserFunction:
    def __init__(
        self, name: str, base_dir: Path, *, setting: str, parameters: Sequence[str]
    ) -> None:
        self._setting = setting
        self._title = title = f'The {self._setting} "{name}"'
        self._lock = threading.Lock()  # The function need not be thread-safe.
        location, _, function_name = name.rpartition(":")
        if not location or not function_name.isidentifier():
            raise InputError(
                f'{title} names no function. Write it as "module:function" or "file.py:function".'
            )
        path = base_dir / Path(location).expanduser()
        if not location.endswith(".py"):
            path = base_dir / f"{location.replace('.', '/')}.py"
        elif not path.is_file():
            raise InputError(f"{title} is not there: {path} is no file.")
        with self._blaming_the_user("could not be loaded"):
            module = _run_file(path) if path.is_file() else importlib.import_module(location)
        function = getattr(module, function_name, None)
        if not callable(function):
            raise InputError(f"{title} is not there: {location} has no function {function_name}.")
        with self._blaming_the_user(f"must take ({', '.join(parameters)})"):
            inspect.signature(function).bind(*parameters)
        self._function = function
        # The whole file counts, since the function may call others in it.
        source = Path(module.__file__ or "")
        content = source.read_bytes() if source.is_file() else location.encode()
        self.digest = hashlib.sha256(function_name.encode() + b":" + content).hexdigest()[:12]

    def __call__(self, *arguments: object) -> object:
        with self._lock, self._blaming_the_user("failed"):
            return self._function(*arguments)

    @contextmanager
    def _blaming_the_user(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # A user's code may raise anything.
            raise InputError(
                f"{self._title} {what}: {type(error).__name__}: {error}. "
                f"Fix it, or remove the {self._setting} setting."
            ) from error


class UserExtractor:
    def __init__(self, name: str, base_dir: Path) -> None:
        self._call = UserFunction(
            name, base_dir, setting="extractor", parameters=("response", "choices")
        )
        self.digest, self._title = self._call.digest, self._call._title

    def __call__(self, response: str, choices: Sequence[str]) -> str | None:
        answer = self._call(response, list(choices) or None)
        if answer is not None and not isinstance(answer, str | Number):
            raise InputError(
                f"{self._title} returned a {type(answer).__name__}. "
                "Make it return a string, or None for no answer."
            )
        return None if answer is None else str(answer)


class UserScorer:
    def __init__(self, name: str, base_dir: Path) -> None:
        self._call = UserFunction(name, base_dir, setting="scorer", parameters=("row", "response"))
        self.digest, self._title = self._call.digest, self._call._title

    def __call__(self, row: Mapping[str, object], response: str) -> bool:
        verdict = self._call(dict(row), response)
        # NumPy's has the name but not the type. A score or a forgotten return must not pass.
        if type(verdict).__name__ != "bool":
            raise InputError(
                f"{self._title} returned {verdict!r:.40}. Make it return True or False."
            )
        return bool(verdict)


def _run_file(path: Path) -> ModuleType:
    """Run the source itself: cached bytecode can miss an edit made within the same second."""
    module = ModuleType(f"ppcv_extractor_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # for the modules beside it
    try:
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    finally:
        sys.path.remove(str(path.parent))
    return module
