"""The attempts that a run may reuse, copied out once so that the run never waits for the file."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ppcv.core.model.trace import Attempt
from ppcv.core.store.attempts import read_attempts, with_token_lists
from ppcv.core.store.database import Database

_QUESTIONS_PER_READ = 256

# For each key: the run's own attempt if it is being resumed, and otherwise the newest allowed.
_REUSABLE = """
create temp table reusable as
select attempts.*, wanted.shard
from store.attempts
inner join wanted using (question_key)
where
    cache_key is not null
    and list_contains($model_ids, model_id)
    and (
        run_id = $run_id
        or case
            when $parent_run_id is not null then
                stage != $rerun_stage
                and attempt_id in (select attempt_id from store.calls where run_id = $parent_run_id)
            else not $is_fresh or stage = 'paraphrase'
        end
    )
qualify row_number() over (
    partition by wanted.shard, question_key, cache_key
    order by run_id = $run_id desc, attempt_id desc
) = 1
"""


@dataclass(frozen=True)
class CachePolicy:
    run_id: str
    model_ids: list[str]
    is_fresh: bool = False
    parent_run_id: str | None = None
    rerun_stage: str | None = None


class CacheSnapshot:
    """One Parquet file per shard, so that memory does not grow with the dataset."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fill(self, database: Database, policy: CachePolicy, wanted: pl.DataFrame) -> None:
        """`wanted` has a row of shard and question_key for each question."""
        shard_count = wanted["shard"].n_unique()
        step = max(1, _QUESTIONS_PER_READ * shard_count // max(1, wanted.height))
        with database.read() as connection, database.explain_disk_errors():
            connection.execute("set memory_limit = '600MB'")
            connection.register("wanted", wanted.unique().to_arrow())
            connection.execute(_REUSABLE, vars(policy))
            for first in range(0, shard_count, step):
                chosen = f"from reusable where shard >= {first} and shard < {first + step}"
                attempts = connection.sql(f"select * {chosen}").pl()
                if attempts.is_empty():
                    continue
                tokens = connection.sql(
                    f"select * from store.tokens where attempt_id in (select attempt_id {chosen})"
                ).pl()
                for (shard,), frame in with_token_lists(attempts, tokens).group_by("shard"):
                    frame.write_parquet(self._folder / f"{shard}.parquet", compression="lz4")

    def take(self, shard: int) -> list[Attempt]:
        file = self._folder / f"{shard}.parquet"
        if not file.exists():
            return []
        attempts = read_attempts(pl.read_parquet(file.read_bytes()))
        file.unlink()
        return attempts
