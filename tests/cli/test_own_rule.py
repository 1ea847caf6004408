"""A user's own decision rule, through the command."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from ppcv.core.store.results import load_run
from ppcv.flows import rerun
from tests.stored_runs import QUESTIONS, change, database, rows_of

__all__ = ["database"]

MANUAL = Path(__file__).parents[2] / "docs" / "tuning.md"
[DOCUMENTED] = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.S)


@pytest.fixture
def follow(database, folder, ppcv):
    def run(query, name="mine.sql", encoding="utf-8"):
        (folder / name).write_bytes(query.encode(encoding))
        return ppcv("rerun", "full", "--stage", "decide", "--rule", name, "--json")

    return run


def test_its_answers_are_scored_under_its_name(database, follow, ppcv):
    outcome = follow(f"-- Zoë's\n{DOCUMENTED};".replace("\n", "\r\n"), "it's mine.sql", "utf-16")
    assert outcome.code == 0, outcome.err
    run, expected = load_run(), {}
    for question in rows_of(database, "questions", "full"):
        own = run.view("branch_answers").filter(question_id=question["question_id"])
        votes = Counter(own["answer"].drop_nulls())
        answer = min(votes, key=lambda answer: (-votes[answer], answer), default=None)
        expected[question["question_id"]] = (answer, answer == question["gold"])
    answers = run.view("method_answers").filter(method="it's mine")
    assert {
        row[0]: row[1:] for row in answers["question_id", "answer", "is_correct"].rows()
    } == expected
    scores = {row["method"]: row for row in json.loads(outcome.out)["method_accuracy"]}
    correct = sum(is_correct for _, is_correct in expected.values())
    assert 0 < scores["it's mine"]["accuracy"] == correct / QUESTIONS
    spent = sum(row["generated_tokens"] for row in rows_of(database, "stage_costs", "full"))
    assert scores["it's mine"]["generated_tokens"] == spent
    assert "Zoë" in run.view("runs")["rule"].item()
    assert ppcv("report", "latest", "--out", "report.html").code == 0
    assert "it&#39;s mine" in Path("report.html").read_text()


def test_no_column_that_it_can_read_depends_on_the_golds(database, follow):
    views = (
        follow("from nowhere").err.replace("\n", " ").rpartition(": ")[2].strip(" .").split(", ")
    )
    assert len(views) > 10
    rows = " union all ".join(
        f"select question_id, (select own from (select * exclude (run_id) from (select {view}.*))"
        f" as own)::varchar as seen from {view}"
        for view in views
    )
    digest = "md5(string_agg(seen order by seen))"
    query = f"select question_id, {digest} as answer from ({rows}) group by all"

    def seen():
        outcome = follow(query)
        assert outcome.code == 0, outcome.err
        return load_run().view("method_answers").filter(method="mine")["answer"].to_list()

    before = seen()
    change(database, """update store.questions set file_gold = '1', extra = '{"solution": 1}'""")
    assert seen() == before


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select question_id, gold as answer from questions", "less their columns of golds"),
        ("select question_id, answer from responses where is_correct", "is_correct"),
        ("select question_id, gold as answer from store.questions", "It may read these views"),
        ("select 1 as question_id, content as answer from read_text('mine.sql')", "disabled"),
        ("copy (select 1) to 'written.csv'", "must be one SELECT"),
        ("attach 'ppcv.duckdb'; select 1", "must be one SELECT"),
        ("", "must be one SELECT"),
        ("selec 1", "is not valid SQL"),
        ("select question_id from questions", "question_id and answer"),
        ("select question_id, answer from responses", "several answers"),
        ("select question as question_id, 1 as answer from questions", "as an id"),
    ],
)
def test_a_bad_rule_is_explained_and_leaves_the_latest_run(follow, folder, query, message):
    latest = load_run().run_id
    outcome = follow(query)
    assert (outcome.code, message in " ".join(outcome.err.split())) == (2, True), outcome.err
    assert not (folder / "written.csv").exists()
    assert load_run().run_id == latest


def test_a_rule_cannot_take_a_methods_name(follow):
    assert "Rename" in follow(DOCUMENTED, "ppcv.sql").err


def test_deciding_again_starts_no_prefect_server(database, monkeypatch):
    def refuse():
        raise AssertionError("a server was started")

    for module in ("cli.launching", "flows.runtime.prefect_api"):
        monkeypatch.setattr(f"ppcv.{module}.LocalServer", refuse)
    monkeypatch.setattr("ppcv.flows.runtime.prefect_api.is_recorded", lambda: False)
    assert rerun("full").status == "complete"
