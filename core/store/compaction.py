"""Giving disk space back. DuckDB reuses deleted rows' space, but only a copy is smaller."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import duckdb
from filelock import FileLock

from ppcv.core.model.errors import PpcvError
from ppcv.core.store.database import Database

_LINGER_SECONDS = 0.5


def compact(database: Database) -> None:
    """Replace the file by a copy of itself. A kill or a full disk leaves the original."""
    path, draft = database.path, database.pending / "compact.duckdb"
    try:
        database.pending.mkdir(exist_ok=True)
        # A reader keeps writers out, and on closing touches no log of the file that replaced it.
        with FileLock(database.pending / "compact.lock"), database.read() as connection:
            if Path(f"{path}.wal").exists():
                raise OSError("another process left changes in its log")
            try:
                _copy(connection, draft)
                if draft.stat().st_size < path.stat().st_size:
                    _replace_file(path, draft)
            finally:
                _remove(draft)
    except (OSError, duckdb.IOException, duckdb.TransactionException) as error:
        raise PpcvError(
            f"The rows were dropped, but {path} could not be shrunk: "
            f"{str(error).splitlines()[0]}. That needs room for a copy of what is kept; run the "
            "command again when there is."
        ) from error


def _copy(connection: duckdb.DuckDBPyConnection, draft: Path) -> None:
    """Copy the database into a new file at `draft`."""
    _remove(draft)
    [(name,)] = connection.sql("select current_database()").fetchall()
    source, target = name.replace('"', '""'), str(draft).replace("'", "''")
    connection.execute(
        "set memory_limit = '600MB';"
        f"attach '{target}' as ppcv_compact_copy (read_write, storage_version 'v1.2.0');"
        f'copy from database "{source}" to ppcv_compact_copy;'
        "checkpoint ppcv_compact_copy; detach ppcv_compact_copy"
    )


def _replace_file(path: Path, draft: Path) -> None:
    """Put `draft` in place of the file at `path`, with that file's mode and owner."""
    shutil.copymode(path, draft)
    with suppress(PermissionError):
        os.chown(draft, path.stat().st_uid, path.stat().st_gid)
    draft.replace(path)
    # A writer that opened the old file an instant ago must still find it locked, and try again.
    time.sleep(_LINGER_SECONDS)


def _remove(draft: Path) -> None:
    for file in (draft, Path(f"{draft}.wal")):
        file.unlink(missing_ok=True)
