"""Finished work waits as Parquet in a folder beside the database until the file is free."""

import os
import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack
from io import BytesIO

import polars as pl

from ppcv.core.store.database import Database
from ppcv.core.store.tables import schema_of

_BATCHES_PER_TRANSACTION = 200
_STALE_DRAFT_SECONDS = 3600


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
    while _land_some(database, timeout) == _BATCHES_PER_TRANSACTION:
        pass
    for draft in database.pending.glob("*.draft"):
        if time.time() - int(draft.name.partition("-")[0]) / 1e9 > _STALE_DRAFT_SECONDS:
            shutil.rmtree(draft, ignore_errors=True)


def _land_some(database: Database, timeout: float | None) -> int:
    if not any(database.pending.glob("*.batch")):
        return 0
    with database.write(timeout=timeout) as connection:
        # Listed under the lock, so that no other process is landing the same batches.
        batches = sorted(database.pending.glob("*.batch"))[:_BATCHES_PER_TRANSACTION]
        landed = {name for (name,) in connection.sql("select batch from store.landed").fetchall()}
        frames = defaultdict(list)
        for batch in batches:
            if batch.name not in landed:
                for file in batch.iterdir():
                    frames[file.stem].append(pl.read_parquet(file.read_bytes()))
        for table in frames:
            schema_of(table)  # Only a known table's name may reach the statement.
            connection.register("arrivals", pl.concat(frames[table]).to_arrow())
            connection.execute(f"insert into store.{table} by name select * from arrivals")
        # The ledger covers a kill between the commit and the removal of the files.
        remaining = {name for name in landed if (database.pending / name).exists()}
        names = sorted(remaining | {batch.name for batch in batches})
        connection.execute("delete from store.landed")
        connection.execute("insert into store.landed select unnest(?::varchar[])", [names])
        connection.commit()
        for batch in batches:
            shutil.rmtree(batch)
        connection.begin()
    return len(batches)
