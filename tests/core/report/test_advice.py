"""Picking the best of many methods must not make chance look like a lead."""

import numpy as np
import polars as pl
import pytest

from ppcv.core.report.advice import advice_sentence
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.views import read_sql

QUESTIONS = 200
# Plain tables stand in for the views, so that hundreds of runs take seconds.
TABLES = """
create temp table budget_answers as select
    *, 'samples' as setting, 4 as budget, 10 as prompt_tokens,
    if(method = 'cot', 10, 50) as generated_tokens
from given order by run_id;
create or replace view shared.switched_off as select '' as run_id, '' as method;
create or replace table store.questions as
select distinct run_id, question_id, question_id as question_key from given;
create temp table methods as
select distinct run_id, method, method = 'cot' as is_plain, 'vote' as rule from given;
create or replace view shared.scores as
select run_id, method, question_id as question_key, is_correct::double as score from budget_answers;
create temp table method_accuracy as select
    run_id, method, count(*) as questions, count(*) filter (is_correct) as correct,
    avg(is_correct::double) as accuracy,
    sum(prompt_tokens) as prompt_tokens, sum(generated_tokens) as generated_tokens
from budget_answers group by all;
"""


@pytest.fixture
def plant(tmp_path):
    """Runs in which each method is right with its chance, the questions differing in difficulty."""
    database = Database(tmp_path / "ppcv.duckdb")
    database.create()

    def planted(runs, chances, questions=QUESTIONS):
        draws = np.random.default_rng(0)
        ease = draws.uniform(-0.2, 0.2, (runs, questions, 1)) + list(chances.values())
        is_correct = draws.random(ease.shape) < ease
        run, question, method = np.indices(ease.shape).reshape(3, -1)
        columns = {"run_id": run, "question_id": question, "method": np.array([*chances])[method]}
        given = pl.DataFrame(columns).cast(pl.String).with_columns(is_correct=is_correct.ravel())
        connection.register("given", given.to_arrow())
        connection.execute(TABLES)
        return connection

    with database.write() as connection:
        yield planted


def read(connection, name, runs=1):
    rows = fetch_rows(
        connection, read_sql(f"report/{name}.sql"), {"run_ids": list(map(str, range(runs)))}
    )
    assert len(rows) == runs
    return rows


def test_among_equal_methods_a_winner_is_seldom_named(plant):
    connection = plant(150, dict.fromkeys(["cot", *"abcdefgh"], 0.5))
    picks = read(connection, "advice", 150)
    assert sum(pick["does_pay"] for pick in picks) <= 7
    assert abs(np.mean([pick["gain"] for pick in picks])) < 0.015
    assert sum(lead["is_significant"] for lead in read(connection, "lead", 150)) <= 7


def test_a_real_lead_is_found_and_tested_against_the_closest_rival(plant):
    connection = plant(1, {"cot": 0.25, "self-consistency": 0.8, "weighted-vote": 0.6})
    [lead] = read(connection, "lead")
    assert (lead["method"], lead["rival"]) == ("self-consistency", "weighted-vote")
    assert lead["is_significant"]
    advice = advice_sentence(*read(connection, "advice"))
    assert advice.startswith("Use --method self-consistency --samples 4. ")
    assert "measured on 100 questions that played no part in choosing it" in advice
    assert "3.0 times the tokens sent and generated" in advice


def test_two_questions_support_no_advice(plant):
    assert advice_sentence(*read(plant(1, {"cot": -1, "ppcv": 2}, questions=2), "advice")) is None


def test_with_nothing_to_pick_every_question_is_scored(plant):
    assert read(plant(1, {"cot": 0.5, "ppcv": 0.5}), "advice")[0]["questions"] == QUESTIONS
