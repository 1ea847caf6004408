"""Opening the file. DuckDB admits one writer or any number of readers, so hold it only briefly."""

from __future__ import annotations

import logging
import random
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection
from filelock import FileLock

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.store import schema
from ppcv.core.store.damage import check_whole, explain_damage

if TYPE_CHECKING:
    import polars as pl

Parameters = Sequence[Any] | Mapping[str, Any] | None

log = logging.getLogger(__name__)

# DuckDB 2's own format does not open in 1.x tools.
_CREATION = {"storage_compatibility_version": "v1.2.0"}
_WRITER_MEMORY = "600MB"
_QUIET_WAIT_SECONDS = 3
_DISK_ERRORS = (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
# File locks do not keep the threads of one process apart.
_THREAD_LOCKS: dict[Path, threading.RLock] = {}


class LockedError(PpcvError):
    """Another connection holds the file."""

    def __init__(self, path: Path, holder: str) -> None:
        super().__init__(
            f"{path} is held by {holder}. Close that connection and run the command again; "
            "nothing is lost."
        )
        self.holder = holder


def fetch_frame(
    connection: DuckDBPyConnection, sql: str, parameters: Parameters = None
) -> pl.DataFrame:
    frame: pl.DataFrame = connection.sql(sql, params=parameters).pl()
    return frame


def fetch_rows(
    connection: DuckDBPyConnection, sql: str, parameters: Parameters = None
) -> list[dict[str, Any]]:
    """A query's rows as dictionaries. Unlike a frame, they need no import of Arrow and NumPy."""
    result = connection.execute(sql, parameters)
    names = [name for name, *_ in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


class Database:
    """A DuckDB file, opened for each `read` or `write` block and waited for if it is held.

    Blocks nest, each with its own transaction. Only the outermost pays for opening the file.
    """

    def __init__(self, path: str | Path, *, lock_timeout: float = 900) -> None:
        self.path = Path(path).expanduser().resolve()
        self.pending = self.path.with_name(self.path.name + ".pending")
        self._lock_timeout = lock_timeout
        self._thread_lock = _THREAD_LOCKS.setdefault(self.path, threading.RLock())
        self._is_checked = False

    def create(self) -> None:
        """Make the file unless it is there. It appears whole or not at all."""
        with self.explain_disk_errors():
            self.pending.mkdir(parents=True, exist_ok=True)
            with FileLock(self.pending / "create.lock"):
                if self.path.is_dir() or (self.path.exists() and self.path.stat().st_size):
                    return
                draft = self.pending / "draft.duckdb"
                for leftover in self.pending.glob("draft.duckdb*"):
                    leftover.unlink()
                with duckdb.connect(draft, config=dict(_CREATION)) as connection:
                    schema.upgrade(connection, self.path)
                    connection.execute("checkpoint")
                draft.replace(self.path)

    @contextmanager
    def read(self) -> Iterator[DuckDBPyConnection]:
        """A read-only connection. The first one checks the file, and upgrades an older format."""
        if not (self._is_checked or self.path.is_file()):
            raise InputError(
                f"There is no database at {self.path}. Check --db, or make one with `ppcv run`."
            )
        with self._open(read_only=True) as connection:
            if not self._is_checked:
                check_whole(connection, self.path)
            if self._is_checked or schema.is_current(connection, self.path):
                self._is_checked = True
                yield connection
                return
        with self.explain_disk_errors(), self._open(read_only=False) as connection:
            schema.upgrade(connection, self.path)
        self._is_checked = True
        with self._open(read_only=True) as connection:
            yield connection

    @contextmanager
    def write(self, *, timeout: float | None = None) -> Iterator[DuckDBPyConnection]:
        """A connection in a transaction, committed if the block ends well."""
        self._check()
        with self.explain_disk_errors(), self._open(read_only=False, timeout=timeout) as connection:
            connection.execute(f"set memory_limit = '{_WRITER_MEMORY}'")
            connection.begin()
            yield connection
            connection.commit()

    def query(self, sql: str, parameters: Parameters = None) -> pl.DataFrame:
        with self.read() as connection:
            return fetch_frame(connection, sql, parameters)

    @contextmanager
    def explain_disk_errors(self) -> Iterator[None]:
        """Turn a failure to write, such as a full disk, into a PpcvError with the remedy."""
        try:
            yield
        except (OSError, *_DISK_ERRORS) as error:
            raise PpcvError(
                f"Cannot write to {self.path}: {str(error).splitlines()[0].rstrip('.')}. Free some "
                "space or check --db, then run the same command; what was stored is kept."
            ) from error

    def _check(self) -> None:
        """Check and upgrade the file, unless a read has done so."""
        if not self._is_checked:
            with self.read():
                pass

    @contextmanager
    def _open(
        self, *, read_only: bool, timeout: float | None = None
    ) -> Iterator[DuckDBPyConnection]:
        """Connect, waiting up to `timeout` seconds for the file before raising LockedError."""
        limit = self._lock_timeout if timeout is None else timeout
        started, has_warned = time.monotonic(), False
        while True:
            with self._thread_lock:
                connection = self._connect(read_only)
                if isinstance(connection, DuckDBPyConnection):
                    with explain_damage(self.path), connection:
                        connection.execute("set enable_progress_bar = false")
                        yield connection
                    return
            waited = time.monotonic() - started
            if waited >= limit:
                raise LockedError(self.path, connection)
            if waited > _QUIET_WAIT_SECONDS and not has_warned:
                log.warning(
                    "Waiting up to %.0f s for %s, held by %s.", limit, self.path, connection
                )
                has_warned = True
            time.sleep(random.uniform(0.02, 0.15))

    def _connect(self, read_only: bool) -> DuckDBPyConnection | str:
        """A connection or, if the file is held, a description of who holds it."""
        try:
            with explain_damage(self.path):
                return duckdb.connect(self.path, read_only=read_only)
        except (duckdb.ConnectionException, duckdb.BinderException):
            if read_only:
                # A notebook's own open connection admits only others like it.
                with suppress(duckdb.ConnectionException, duckdb.BinderException):
                    return duckdb.connect(self.path)
            return "another connection in this process"
        except (duckdb.IOException, duckdb.SerializationException) as error:
            cause = str(error)
            if holder := re.search(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", cause):
                return holder[1]
            if "Could not set lock" in cause:
                return "another process"
            raise InputError(
                f"Cannot open {self.path}: {cause.splitlines()[0].rstrip('.')}. Check --db."
            ) from error
