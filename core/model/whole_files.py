"""Replacing a file so that a reader sees the old one or the new one, never a part."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path to write to. If the block succeeds, the draft becomes `path`.

    The file keeps its permissions, and a symbolic link is written through.
    """
    path = path.resolve()
    draft = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists():
            draft.touch(mode=path.stat().st_mode & 0o777 | 0o200)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
