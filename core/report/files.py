"""Where pages lie, how they link to each other, and writing one whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.whole_files import replacing
from ppcv.core.store import Database


class Links:
    """The addresses of a suite's pages, from the pages in one folder. None if there is no page."""

    def __init__(self, origin: Path, pages: Mapping[str, Path]) -> None:
        """`pages` has the file of each night, by its name, and of each run, by its tag."""
        self._addresses = {
            name: quote(Path(os.path.relpath(path, origin)).as_posix(), safe="/@")
            for name, path in pages.items()
        }

    def to(self, *names: str | None) -> str | None:
        """The address of the first of these nights or tags that has a page."""
        return next((self._addresses[name] for name in names if name in self._addresses), None)


def checked_target(database: Database, path: Path) -> Path:
    """The path that --out names, or an InputError if no page may be written there."""
    target = path.expanduser().resolve()
    if target == database.path:
        raise InputError(f"{path} is the database itself. Name another file for the report.")
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is not a plain file. Name a file for the report.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    return path.expanduser()


def write_page(path: Path, page: Iterable[str]) -> None:
    """Write the page to `path`, or leave what is there untouched."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(page)
    except OSError as error:
        raise PpcvError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed; choose another place."
        ) from error
