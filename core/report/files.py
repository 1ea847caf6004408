"""Where pages lie, how they link to each other, and writing one whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.store import Database
from ppcv.core.store.tables import Row


@dataclass(frozen=True)
class Links:
    """From `page` to the pages in a suite's folder of reports; None where there is no such file."""

    page: Path
    folder: Path | None = None
    # The page of this night, which is written after its reports.
    night: tuple[str, Path] | None = None

    def to_report(self, tag: str | None) -> str | None:
        path = self.folder / f"{tag}.html" if self.folder and tag else None
        return self._address(path) if path and path.is_file() else None

    def to_night(self, verdict: Row) -> str | None:
        if self.night and self.night[0] == verdict["night"]:
            return self._address(self.night[1])
        return self.to_report(f"{verdict['suite']}/{verdict['night']}")

    def to_run(self, verdict: Row) -> str | None:
        return self.to_report(verdict["tag"]) or self.to_night(verdict)

    def _address(self, path: Path) -> str:
        return quote(Path(os.path.relpath(path, self.page.parent)).as_posix(), safe="/@")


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
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(page)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PpcvError(
            f"Cannot write {path}: {error.strerror}. Nothing was changed; choose another place."
        ) from error
