"""A user's own functions, each named as "module:function" or "file.py:function"."""

import ast
import threading
from collections.abc import Iterator, Sequence
from numbers import Number
from pathlib import Path

from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import content_key
from ppcv.core.scoring.scorer_worker import LoadError, describe, load_function


class UserFunction:
    """A function that runs in this process, one call at a time. Any fault is an InputError."""

    def __init__(
        self, name: str, base_dir: Path, *, setting: str, parameters: Sequence[str]
    ) -> None:
        self.title, self._setting = f'The {setting} "{name}"', setting
        self._lock = threading.Lock()
        try:
            self._function, source = load_function(name, base_dir, parameters)
        except LoadError as error:
            raise InputError(f"{self.title} {error}") from error
        self.digest = source_digest(name, Path(source))

    def __call__(self, *arguments: object) -> object:
        try:
            with self._lock:
                return self._function(*arguments)
        except (Exception, SystemExit) as error:  # A user's code may raise anything.
            raise InputError(
                f"{self.title} failed: {describe(error)}. "
                f"Fix it, or remove the {self._setting} setting."
            ) from error


class UserExtractor:
    def __init__(self, name: str, base_dir: Path) -> None:
        parameters = ("response", "choices")
        self._function = UserFunction(name, base_dir, setting="extractor", parameters=parameters)
        self.digest = self._function.digest

    def __call__(self, response: str, choices: Sequence[str]) -> str | None:
        answer = self._function(response, list(choices) or None)
        if answer is not None and not isinstance(answer, str | Number):
            raise InputError(
                f"{self._function.title} returned a {type(answer).__name__}. "
                "Make it return a string, or None for no answer."
            )
        return None if answer is None else str(answer).strip()


def source_digest(name: str, source: Path) -> str:
    """A hash of a function's name, its whole file, and the files beside it that it imports."""
    files = [source] if source.is_file() else []
    for file in files:  # The list grows as imports are found.
        files += [each for each in _local_imports(file, source.parent) if each not in files]
    # Line ends differ between checkouts of the same file.
    contents = [file.read_bytes().replace(b"\r\n", b"\n").decode("latin-1") for file in files]
    return content_key(name.rpartition(":")[2], contents or name)[:12]


def _local_imports(file: Path, root: Path) -> Iterator[Path]:
    """The Python files under `root` that a file's import statements name."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # A compiled module, or a file that is never imported.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            folder, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            folder = file.parents[node.level - 1] if node.level else root
            names = [node.module or "", *(f"{node.module or ''}.{a.name}" for a in node.names)]
        else:
            continue
        for name in names:
            stem = folder.joinpath(*name.split("."))
            yield from filter(Path.is_file, (Path(f"{stem}.py"), stem / "__init__.py"))
