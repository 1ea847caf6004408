"""The worked queries, against values worked out in Python from the views' rows."""

import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean

import pytest

from ppcv.core.store.views import list_sql, public_views, read_sql
from tests.stored_runs import change, database, make_nights, rows_of

__all__ = ["database"]

MANUAL = Path(__file__).parents[2] / "docs" / "schema.md"


@pytest.fixture
def ask(database, ppcv):
    """Run a query as the manual says to, with the run `full` as the latest."""
    change(database, "update store.runs set run_number = 1000 where tag = 'full'")

    def run(name):
        outcome = ppcv("sql", read_sql(f"queries/{name}.sql"), "--format", "json")
        assert outcome.code == 0, outcome.err
        rows = [tuple(row.values()) for row in json.loads(outcome.out)]
        assert rows
        return rows

    return run


@pytest.fixture
def finals(database):
    return sorted(rows_of(database, "final_answers", "full"), key=lambda row: row["question_id"])


def accuracy(database, tag, method):
    answers = rows_of(database, "method_answers", tag)
    return mean(row["is_correct"] for row in answers if row["method"] == method)


def test_the_manual_lists_each_query():
    assert sorted(re.findall(r"^\| \[(\w+)\]", MANUAL.read_text(), re.M)) == list_sql("queries")


def test_the_manual_lists_each_public_view():
    section = MANUAL.read_text().partition("## The views")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"^\| `(\w+)` \|", section, re.M)) == public_views()


@pytest.mark.parametrize("name", list_sql("queries"))
def test_each_query_is_tested_and_reads_only_public_views(name):
    elsewhere = ("core/scoring/test_runs.py", "nightly/test_verdicts.py")
    others = "".join((Path(__file__).parents[1] / file).read_text() for file in elsewhere)
    assert f"test_{name}" in globals() or name in others
    assert not re.search(r"\b(store|rule|stats)\.", read_sql(f"queries/{name}.sql"))


def test_accuracy_table(database, ask):
    methods = ("cot", "paraphrase-vote", "ppcv", "self-consistency")
    assert [row[2:5] for row in ask("accuracy_table")] == [
        (method, 12, pytest.approx(accuracy(database, "full", method))) for method in methods
    ]


def test_fixed_and_broken(database, ask, finals):
    change(
        database,
        "update store.verdicts set is_correct = method = 'cot' where question_id = 'box-2'",
    )
    winners = {
        r["question_id"]: r["token"]
        for r in rows_of(database, "branch_consistency", "full")
        if r["is_winner"]
    }
    fixed = [
        r["question_id"] for r in finals if r["initial_answer"] != r["final_answer"] == r["gold"]
    ]
    assert [(row[0], row[1], row[-1]) for row in ask("fixed_and_broken")] == [
        ("box-2", "broken", winners["box-2"]),
        *((question_id, "fixed", winners[question_id]) for question_id in fixed),
    ]


def test_answers_to_review(ask, finals):
    doubtful = sorted(
        (r["consistency"] / 4, r["question_id"]) for r in finals if r["consistency"] < 4
    )
    assert [(row[3], row[0]) for row in ask("answers_to_review")] == doubtful


def test_consistently_wrong(ask, finals):
    assert [row[:3] for row in ask("consistently_wrong")] == [
        (row["question_id"], row["final_answer"], row["gold"])
        for row in finals
        if row["consistency"] == 4 and row["final_answer"] != row["gold"]
    ]


def test_accuracy_by_subject(ask, finals):
    def shares(remainder):
        rows = [row for row in finals if int(row["question_id"][4:]) % 3 == remainder]
        return [
            mean(r[name] == r["gold"] for r in rows) for name in ("initial_answer", "final_answer")
        ]

    assert ask("accuracy_by_subject") == [
        (subject, 4, *shares(remainder))
        for subject, remainder in (("boxes", 0), ("pencils", 2), ("pens", 1))
    ]


def test_common_critical_tokens(database, ask, finals):
    change(database, "update store.forks set token = if(question_id < 'box-5', 'so', 'the')")
    deltas = {r["question_id"]: r["delta"] for r in rows_of(database, "critical_tokens", "full")}
    groups = {"so": finals[:7], "the": finals[7:]}
    assert ask("common_critical_tokens") == [
        (
            token,
            len(rows),
            pytest.approx(mean(deltas[row["question_id"]] for row in rows)),
            sum(row["initial_answer"] != row["final_answer"] for row in rows),
        )
        for token, rows in groups.items()
    ]


def test_rejected_paraphrases(database, ask):
    fates = Counter(row["rejection"] or "kept" for row in rows_of(database, "paraphrases", "full"))
    assert fates["kept"] == 48
    assert set(ask("rejected_paraphrases")) == {(f, n, n / fates.total()) for f, n in fates.items()}


def test_cheaper_settings(database, ask):
    options = [row for row in rows_of(database, "tuning", "full") if row["weight_lambda"] == 2]
    points = {(row["accuracy"], row["generated_tokens"]) for row in options}
    unbeaten = [
        (score, cost)
        for score, cost in points
        if not any(s >= score and c <= cost for s, c in points - {(score, cost)})
    ]
    assert 1 < len(unbeaten) < len(points)
    assert [row[2:] for row in ask("cheaper_settings")] == sorted(unbeaten)


def test_nightly_trend(database, ask):
    make_nights(database)
    first, last = accuracy(database, "full", "cot"), accuracy(database, "cot", "cot")
    assert [row[1:] for row in ask("nightly_trend")] == [
        ("cot", "full", first, None),
        ("cot", "cot", last, pytest.approx(last - first)),
        ("ppcv", "full", accuracy(database, "full", "ppcv"), None),
    ]


def test_cache_savings(database, ask):
    # The run `cot` shares four questions and a model with the run before it.
    def path_lengths(tag):
        return len(rows_of(database, "path_tokens", tag))

    reused = path_lengths("no-golds")
    savings = {row[1]: row[2:4] for row in ask("cache_savings")}
    assert savings["cot"] == (path_lengths("cot") - reused, reused)
    assert savings["full"][1] == 0
