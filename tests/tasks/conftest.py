"""Stages with no Prefect server and no HTTP, on a simulated model that is called directly."""

from contextlib import closing

import polars as pl
import pytest

from ppcv.core.model.errors import QuestionError
from ppcv.core.model.method import PPCV, stages_of
from ppcv.core.model.question import Question
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.plan import Plan
from ppcv.core.runtime.session import Session
from ppcv.core.runtime.shard import Shard
from ppcv.tasks.methods import methods_of
from tests.benchmarks.direct import SERVER, SharedWords, direct_model
from tests.standins import simulated_questions

[ROW] = simulated_questions(1)
NEW = Trace(Question(ROW["id"], ROW["question"]))


@pytest.fixture(scope="session")
def models():
    with closing(Models()) as opened:
        with direct_model():
            opened.open(Settings(server=SERVER), [PPCV])
        yield opened


@pytest.fixture
def take(models, monkeypatch):
    """Take a trace through these stages' modules, as `take(trace, probe, top_k=3)`.

    Gives the new trace or, after decide, the rows for the store.
    """
    monkeypatch.setattr("ppcv.tasks.paraphrase.load_embedder", lambda name: SharedWords())

    def run(trace, *stages, **settings):
        chosen = Settings(
            server=SERVER, judge="rules", **{"paraphrases": 2, "top_k": 3, **settings}
        )
        methods, ids = tuple(methods_of(chosen)), {"solver": "model", "paraphraser": "model"}
        plan = Plan("", chosen, methods, tuple(stages_of(methods)), ids)
        row = {"run_id": "", "question_id": ROW["id"], "gold": ROW["answer"], "question": "?"}
        with closing(Session(models)) as session:
            shard = Shard(session, 0, {"": plan}, [trace], pl.DataFrame([row]), {})
            for stage in stages:
                stage.task.fn(shard)
        return shard.rows if "verdicts" in shard.rows else shard.traces[0]

    return run


@pytest.fixture
def refuse(models, monkeypatch):
    """Make the model refuse each generation for which `is_refused(prompt, prefix, sampling)`."""
    engine = models.solver.engine
    generate = engine.generate

    def arrange(is_refused):
        async def choosy(prompt, prefix, *, sampling=None, **options):
            if is_refused(prompt, prefix, sampling):
                raise QuestionError("refused on purpose")
            return await generate(prompt, prefix, sampling=sampling, **options)

        monkeypatch.setattr(engine, "generate", choosy)

    return arrange
