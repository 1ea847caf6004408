"""Finished work waits as Parquet in a folder beside the database until the file is free."""

import logging
import os
import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path

import duckdb
import polars as pl

from ppcv.core.store.database import Database
from ppcv.core.store.views import identifier

log = logging.getLogger(__name__)

_BATCHES_PER_TRANSACTION = 200
_STALE_DRAFT_SECONDS = 3600
# What is wrong with a batch's own rows or files, and so would be wrong at every later try.
_BAD_BATCH = (
    duckdb.IntegrityError,
    duckdb.DataError,
    duckdb.ProgrammingError,
    pl.exceptions.PolarsError,
)


def write_batch(database: Database, frames: Mapping[str, pl.DataFrame]) -> None:
    """Put these tables' new rows on disk, all of them or none."""
    name = f"{time.time_ns()}-{secrets.token_hex(4)}"
    draft = database.pending / f"{name}.draft"
    with database.explain_disk_errors(), ExitStack() as on_failure:
        on_failure.callback(shutil.rmtree, draft, ignore_errors=True)
        draft.mkdir(parents=True)
        for table, frame in frames.items():
            if frame.height:
                content = BytesIO()
                frame.write_parquet(content, compression="lz4", statistics=False)
                with (draft / f"{table}.parquet").open("wb") as file:
                    file.write(content.getbuffer())
                    file.flush()
                    os.fsync(file.fileno())
        draft.rename(database.pending / f"{name}.batch")
        on_failure.pop_all()


def land_batches(database: Database, *, timeout: float | None = None) -> None:
    """Move every waiting batch into the database, whichever run left it, exactly once."""
    while _land_some(database, timeout):
        pass
    for draft in database.pending.glob("*.draft"):
        if time.time() - int(draft.name.partition("-")[0]) / 1e9 > _STALE_DRAFT_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)


def _land_some(database: Database, timeout: float | None) -> bool:
    """Move one transaction's worth of batches into the database. True if more may be waiting."""
    if not any(database.pending.glob("*.batch")):
        return False
    with database.write(timeout=timeout) as connection:
        # Listed under the lock, so that no other process is landing the same batches.
        batches = sorted(database.pending.glob("*.batch"))[:_BATCHES_PER_TRANSACTION]
        is_full = len(batches) == _BATCHES_PER_TRANSACTION
        landed = {name for (name,) in connection.sql("select batch from store.landed").fetchall()}
        new = [batch for batch in batches if batch.name not in landed]
        if _try_insert(connection, new):
            # No batch may block the others, so each is tried alone.
            for batch in new:
                if error := _try_insert(connection, [batch]):
                    _set_aside(batch, error)
                    batches.remove(batch)
                else:
                    _roll_back(connection)
            _insert(connection, [batch for batch in new if batch in batches])
        # The ledger covers a kill between the commit and the removal of the files.
        remaining = {name for name in landed if (database.pending / name).exists()}
        names = sorted(remaining | {batch.name for batch in batches})
        connection.execute("delete from store.landed")
        connection.execute("insert into store.landed select unnest(?::varchar[])", [names])
        connection.commit()
        for batch in batches:
            shutil.rmtree(batch)
        connection.begin()
    return is_full


def _insert(connection: duckdb.DuckDBPyConnection, batches: list[Path]) -> None:
    frames = defaultdict(list)
    for batch in batches:
        for file in batch.glob("*.parquet"):
            frames[file.stem].append(pl.read_parquet(file.read_bytes()))
    for table, parts in frames.items():
        # An earlier release's batches may lack columns.
        connection.register("arrivals", pl.concat(parts, how="diagonal_relaxed").to_arrow())
        connection.execute(f"insert into store.{identifier(table)} by name from arrivals")


def _try_insert(connection: duckdb.DuckDBPyConnection, batches: list[Path]) -> Exception | None:
    """Insert these batches, or roll back and return what is wrong with them."""
    try:
        _insert(connection, batches)
    except _BAD_BATCH as error:
        _roll_back(connection)
        return error
    return None


def _roll_back(connection: duckdb.DuckDBPyConnection) -> None:
    """Roll the transaction back, and begin another."""
    connection.rollback()
    connection.begin()


def _set_aside(batch: Path, error: Exception) -> None:
    """Rename a batch that cannot be stored, so that it blocks no other, and warn of it."""
    kept = batch.rename(batch.with_suffix(".rejected"))
    log.warning(
        "Some results cannot be stored (%s), and were set aside in %s, which may be deleted. "
        "Repeat the run's command to compute them again.",
        str(error).splitlines()[0],
        kept,
    )
