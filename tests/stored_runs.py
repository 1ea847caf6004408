"""One database of varied runs on a simulated model, for the tests that only read."""

import json
import shutil
from pathlib import Path

import pytest

from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

QUESTIONS = 12
FAILING_BOX = 5
_built: list[Path] = []


def build(folder):
    """Runs tagged full, partial, no-golds and cot. The last two are of another model."""
    from ppcv.flows import evaluate

    rows = [
        {**row, "subject": ("pens", "pencils", "boxes")[number % 3]}
        for number, row in enumerate(simulated_questions(QUESTIONS))
    ]
    graded = write_questions(folder / "graded.jsonl", rows)
    ungraded = write_questions(
        folder / "bare.jsonl", [{"question": r["question"]} for r in rows[:4]]
    )
    database = folder / "runs.duckdb"

    def run(tag, dataset, **settings):
        evaluate(dataset, server=server.url, db=database, tag=tag, top_k=3, **settings)

    def refuse_one(body):
        return 422 if f"ox {FAILING_BOX} " in json.dumps(body) else None

    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12)) as server:
        baselines = ["self-consistency", "paraphrase-vote"]
        run("full", graded, search="full", baseline=baselines, samples=3)
        server.fault = refuse_one
        run("partial", graded, critical_tokens=2, limit=8, seed=1, max_tokens=200)
    with StandIn(SimulatedModel(smol_tokenizer(), sound=0.4, length=12, weights=1)) as server:
        run("no-golds", ungraded)
        run("cot", graded, method="cot")
    return database


@pytest.fixture
def database(serverless, tmp_path_factory, folder):
    """A copy of those runs that the test may change, as the working folder's ppcv.duckdb."""
    if not _built:
        _built.append(build(tmp_path_factory.mktemp("stored-runs")))
    return Database(shutil.copy(_built[0], folder / "ppcv.duckdb"))


def change(database, *statements, parameters=None):
    with database.write() as connection:
        for statement in statements:
            connection.execute(statement, parameters)


def rows_of(database, view, tag):
    query = f"select * from {view} where run_id = (select run_id from runs where tag = ?)"
    return database.query(query, [tag]).to_dicts()


def make_nights(database):
    """Turn the runs full, partial and cot into three nights of one suite entry."""
    change(
        database,
        """
        update store.runs set
            suite = 'math',
            suite_entry = 'math/graded',
            run_number = 2000 + list_position(['full', 'partial', 'cot'], tag),
            started_at = '2026-03-01 12:00Z'::timestamptz
                + to_days(list_position(['full', 'partial', 'cot'], tag))
        where tag != 'no-golds'
        """,
    )
