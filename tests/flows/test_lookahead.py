"""Guesses take idle slots, and change nothing that a run reports."""

import pytest

from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.flows.common import computed
from tests.standins import SimulatedModel, StandIn, smol_tokenizer

REPORTED = ("final_answers", "branch_answers", "paraphrases", "branch_grid")
# How many rollouts were under way as the busiest of them ended.
OVERLAP = """
with spans as (
    select
        ('0x' || left(replace(attempt_id::varchar, '-', ''), 16))::bigint / 1e9 as ended,
        ended - latency as began
    from store.attempts
    where stage = 'rollout'
)
select max((select count(*) from spans where own.ended between began and ended)) from spans as own
"""


@pytest.fixture
def run_one(run_job, folder):
    """One question whose branches seldom hold, on a server slow enough to leave slots idle."""
    model = SimulatedModel(smol_tokenizer(), sound=0, length=20)
    file = write_questions(folder / "one.jsonl", 1)
    with StandIn(model, token_seconds=0.08) as slow:
        yield lambda **settings: run_job(file, server=slow.url, top_k=6, **settings)


def test_guesses_overlap_rollouts_and_leave_the_results_as_they_were(run_one):
    ahead, plain = run_one(db="ahead.duckdb"), run_one(db="plain.duckdb", run_budget=10**6)
    for name in REPORTED:
        assert ahead.view(name).drop("run_id").equals(plain.view(name).drop("run_id"))
    assert computed(ahead) == computed(plain)
    most_ahead, most_plain = (Database(run.db).query(OVERLAP).item() for run in (ahead, plain))
    assert most_ahead > most_plain


def test_a_cached_run_guesses_nothing(run_one):
    attempts = "select count(*) from store.attempts"
    database = Database(run_one(run_budget=10**6).db)
    before = database.query(attempts).item()
    assert computed(run_one()) == {}
    assert database.query(attempts).item() == before
