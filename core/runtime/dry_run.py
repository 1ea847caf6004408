"""What a run would reuse and what it would compute. Only the canaries reach the model."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ppcv.core.model.method import Method
from ppcv.core.model.stages import DECIDE, STAGES
from ppcv.core.runtime.job import Job
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store.cache import project_costs
from ppcv.core.store.models import find_model_id
from ppcv.core.store.pending import land_batches

_RUN_ID = "dry-run"
# No attempt is stored under this model id.
_NEW_MODEL = "new"


def project(spec: RunSpec, offered: Sequence[Method], work: Callable[[Job], None]) -> pl.DataFrame:
    """One row per stage: its cached calls, the questions with work left, and their cost.

    `work` takes the job's shards through the stages, as far as the cache takes each question.
    """
    with closing(Models()) as models, TemporaryDirectory(prefix="ppcv-dry-run-") as folder:
        spec = spec.opened_on(models, offered)
        if not spec.database.path.exists():
            empty = spec.settings.model_copy(update={"db": Path(folder, "empty.duckdb")})
            spec = replace(spec, settings=empty)
        spec.database.create()
        land_batches(spec.database)
        identities = {role: models.for_role(role, spec.settings).identity for role in spec.roles}
        with spec.database.read() as connection:
            model_ids = {
                role: find_model_id(connection, identity) or _NEW_MODEL
                for role, identity in identities.items()
            }
        stages = tuple(stage for stage in spec.stages if stage != DECIDE)
        counts = {name: Counter[str]() for name in STAGES}
        with closing(Session(models)) as session, Job(session, {_RUN_ID: (spec, model_ids)}) as job:
            session.grader_for(spec.settings)
            session.dry_counts = counts
            job.plans[_RUN_ID] = replace(job.plans[_RUN_ID], stages=stages)
            if stages:
                work(job)
        return project_costs(
            spec.database,
            _as_rows({stage.name: counts[stage.name] for stage in stages}),
            identities["solver"].info.name if spec.calls_model else None,
            spec.settings,
            spec.questions.height,
        )


def _as_rows(counts: dict[str, Counter[str]]) -> pl.DataFrame:
    """The counts as a row for each stage. A question stopped at one is to do in all later ones."""
    names = ("cached_calls", "cached_tokens", "known_misses")
    return pl.DataFrame(
        {
            "stage": list(counts),
            **{name: [each[name] for each in counts.values()] for name in names},
            "questions_to_do": accumulate(each["stopped"] for each in counts.values()),
        },
        {"stage": pl.String} | dict.fromkeys((*names, "questions_to_do"), pl.Int64),
    )
