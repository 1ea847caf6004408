"""The attempts that a run may reuse, copied out once so that the run never waits for the file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import STAGES
from ppcv.core.model.trace import Attempt
from ppcv.core.store.attempts import read_attempts, with_token_lists
from ppcv.core.store.database import Database, fetch_frame
from ppcv.core.store.views import read_sql

# By the id of the run that uses it, its question's key and its cache key.
AttemptsByCall = dict[tuple[str, str, str], Attempt]

_QUESTIONS_PER_READ = 256

# For each call: the run's own attempt if it is being resumed, and otherwise the newest allowed.
_REUSABLE = """
create temp table reusable as
select attempts.*, wanted.shard, wanted.run_id as for_run_id
from wanted
inner join policies using (run_id)
inner join store.attempts using (question_key)
left join store.runs on runs.run_id = attempts.run_id
where
    cache_key is not null
    and list_contains(policies.model_ids, attempts.model_id)
    and (
        attempts.run_id = wanted.run_id
        or case
            when policies.parent_run_id is not null then
                stage != policies.rerun_stage
                and attempt_id in (select attempt_id from store.calls where run_id = $parent_run_id)
            else not policies.is_fresh or stage = 'paraphrase'
        end
    )
qualify row_number() over (
    partition by wanted.shard, wanted.run_id, question_key, cache_key
    order by attempts.run_id = wanted.run_id desc, runs.run_number desc, attempt_id desc
) = 1
"""
_POLICY_COLUMNS: dict[str, Any] = {
    "run_id": pl.String,
    "model_ids": pl.List(pl.String),
    "is_fresh": pl.Boolean,
    "parent_run_id": pl.String,
    "rerun_stage": pl.String,
}
# The greedy responses that would be reused, taking turns among the runs that made them. A fresh
# run reuses only those of an earlier start of itself.
_REUSED_PATHS = """
with newest as (
    select asked.*, attempt_id::varchar as attempt_id, cache_key, runs.run_number
    from asked
    inner join store.attempts using (question_key)
    inner join store.runs using (run_id)
    where
        attempts.model_id = $model_id and stage = 'solve' and cache_key is not null
        and (
            not asked.is_fresh
            or (
                (runs.settings ->> 'tag') is not distinct from asked.tag
                and (runs.suite_entry is not null or runs.status != 'complete')
            )
        )
    qualify row_number() over (partition by cache_key order by runs.run_number desc) = 1
)

select *
from newest
order by row_number() over (partition by run_number order by cache_key), run_number desc
"""


class CachePolicy(NamedTuple):
    """Which stored attempts one run may reuse."""

    run_id: str
    model_ids: list[str]
    is_fresh: bool
    parent_run_id: str | None
    rerun_stage: str | None


class CacheSnapshot:
    """One Parquet file per shard, so that memory does not grow with the dataset."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fill(
        self, database: Database, policies: Sequence[CachePolicy], wanted: pl.DataFrame
    ) -> None:
        """Copy out the attempts. `wanted` has each question's shard, run_id and question_key."""
        shard_count = wanted["shard"].n_unique()
        step = max(1, _QUESTIONS_PER_READ * shard_count // max(1, wanted.height))
        table = pl.DataFrame(policies, _POLICY_COLUMNS, orient="row")
        with database.read() as connection, database.explain_disk_errors():
            connection.execute("set memory_limit = '600MB'")
            connection.register("wanted", wanted.unique().to_arrow())
            connection.register("policies", table.to_arrow())
            # A rerun is always the only run of its job.
            connection.execute(_REUSABLE, {"parent_run_id": policies[0].parent_run_id})
            groups = connection.sql(f"select distinct shard // {step} from reusable").fetchall()
            for (group,) in groups:
                chosen = f"from reusable where shard // {step} = {group}"
                attempts = connection.sql(f"select * {chosen}").pl()
                tokens = connection.sql(
                    f"select * from store.tokens where attempt_id in (select attempt_id {chosen})"
                ).pl()
                for (shard,), frame in with_token_lists(attempts, tokens).group_by("shard"):
                    frame.write_parquet(self._folder / f"{shard}.parquet", compression="lz4")

    def take(self, shard: int) -> AttemptsByCall:
        """One shard's attempts. Each shard can be taken once."""
        file = self._folder / f"{shard}.parquet"
        if not file.exists():
            return {}
        frame = pl.read_parquet(file.read_bytes())
        file.unlink()
        calls = frame.select("for_run_id", "question_key", "cache_key").rows()
        return dict(zip(calls, read_attempts(frame), strict=True))


def reused_paths(database: Database, model_id: str, asked: pl.DataFrame) -> pl.DataFrame:
    """The rows of `asked` that have a stored greedy response, with its attempt_id and cache_key.

    `asked` has each question's question_key, and its run's tag and is_fresh.
    """
    with database.read() as connection:
        connection.register("asked", asked.to_arrow())
        return fetch_frame(connection, _REUSED_PATHS, {"model_id": model_id})


def project_costs(
    database: Database, stages: pl.DataFrame, model: str | None, settings: Settings, questions: int
) -> pl.DataFrame:
    """A dry run's counts for each stage, with the cost that the model's earlier runs suggest."""
    parameters = {
        "model": model,
        "questions": questions,
        "stages": list(STAGES),
        "settings": settings.model_dump_json(),
    }
    with database.read() as connection:
        connection.register("planned", stages.with_row_index("step").to_arrow())
        return fetch_frame(connection, read_sql("projection.sql"), parameters)
