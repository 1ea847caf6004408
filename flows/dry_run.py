"""What a run would reuse and what it would compute. Only the canaries reach the model."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ppcv.core.answers import Grader
from ppcv.core.model.stages import STAGES
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.orders import Order
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Plan
from ppcv.core.runtime.sharding import Shards
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_frame
from ppcv.core.store.models import find_model_id
from ppcv.core.store.pending import land_batches
from ppcv.core.store.views import read_sql
from ppcv.flows.evaluate import recipe_for

_UNKNOWN = "unknown"


def dry_run(order: Order) -> pl.DataFrame:
    """One row per stage: its cached calls, the questions with work left, and that work's cost."""
    database, stages = order.database, [stage.name for stage in order.stages[:-1]]
    with ExitStack() as resources:
        folder = Path(resources.enter_context(TemporaryDirectory(prefix="ppcv-cache-")))
        if not database.path.exists():
            database = Database(folder / "empty.duckdb")
            database.create()
        land_batches(database)
        counts: dict[str, Counter[str]] = {stage: Counter() for stage in stages}
        model = _count_calls(order, database, folder, resources, counts) if stages else _UNKNOWN
        names = ("cached_calls", "cached_tokens", "known_misses", "questions_to_do")
        planned = pl.DataFrame(
            [(stage, *(counts[stage][name] for name in names)) for stage in stages],
            schema={"stage": pl.String} | dict.fromkeys(names, pl.Int64),
            orient="row",
        )
        with database.read() as connection:
            connection.register("planned", planned.with_row_index("step").to_arrow())
            parameters = {
                "model": model,
                "questions": len(order.questions),
                "stages": list(STAGES),
                "settings": order.settings.model_dump_json(),
            }
            return fetch_frame(connection, read_sql("projection.sql"), parameters)


def _count_calls(
    order: Order,
    database: Database,
    folder: Path,
    resources: ExitStack,
    counts: dict[str, Counter[str]],
) -> str:
    """Walk the stages as far as the cache takes each question. Returns the model's name."""
    models = Models()
    resources.callback(models.close)
    order = replace(order, settings=models.open(order.settings))
    with database.read() as connection:
        model_id, paraphraser_id = (
            find_model_id(connection, model.identity) or _UNKNOWN
            for model in (models.solver, models.paraphraser)
        )
    plan = Plan("dry-run", order.settings, model_id, paraphraser_id)
    session = Session(plan, models, Grader(order.settings.extractor))
    resources.callback(session.close)
    shards = Shards(order, plan, order.questions, models.solver.capacity)
    shards.read_store(database, folder)
    for shard in shards:
        questions = len(shard.traces)
        for task in recipe_for(order)[:-1]:
            session.dry_counts = counts[task.name]
            task.fn(shard)
            counts[task.name]["questions_to_do"] += questions - len(shard.traces)
    return models.solver.identity.info.name
