"""A stored run, scored again as another run was."""

import polars as pl
import pytest

from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.rescoring import rescore
from tests.conftest import write_questions
from tests.core.scoring.scripted import rows_of, run_cot


def run_ids(ask):
    return [run_id for (run_id,) in ask("select run_id from runs order by started_at")]


def test_under_its_own_grading_every_method_keeps_its_verdicts(server, ppcv, folder, ask):
    (folder / "first.sql").write_text("select question_id, '7' as answer from questions")
    flags = ("--baseline", "self-consistency", "--baseline", "all-wordings", "--rule", "first.sql")
    sizes = ("--samples", 3, "--paraphrases", 2, "--top-k", 3)
    file = write_questions(folder / "q.jsonl", 8)
    assert ppcv("run", file, "--server", server.url, *flags, *sizes).code == 0
    [run_id], database = run_ids(ask), Database(folder / "ppcv.duckdb")
    stored = database.query("from store.verdicts order by question_id, method")
    again = rescore(database, run_id, run_id)["verdicts"].sort("question_id", "method")
    assert set(stored["is_correct"]) == {True, False}
    assert again.to_dicts() == stored.to_dicts()


def test_it_takes_the_other_run_s_golds_and_scorer(ppcv, folder, ask):
    (folder / "mine.py").write_text("def near(row, said): return 1 / (1 + abs(row['answer'] - 5))")
    said = "The answer is 5."
    run_cot(ppcv, folder, rows_of((5, said), (6, said), (5, said)))
    run_cot(ppcv, folder, rows_of((4, said), (5, said)))
    run_cot(ppcv, folder, rows_of((4, said), (5, said)), "--scorer", "mine.py:near")
    base, *later = run_ids(ask)
    rescored = [rescore(Database(folder / "ppcv.duckdb"), base, like) for like in later]
    scores = [each["verdicts"].sort(pl.col("question_id"))["score"].to_list() for each in rescored]
    assert scores == [[0, 1], [0.5, 1]]


def test_another_rubric_cannot_be_repeated(ppcv, folder, judge, ask):
    for addition in ("", 'rubric = "Be strict."'):
        (folder / "ppcv.toml").write_text((folder / "ppcv.toml").read_text() + addition)
        run_cot(ppcv, folder, rows_of(("a goat", "I see a goat.")))
    database, (base, new) = Database(folder / "ppcv.duckdb"), run_ids(ask)
    assert rescore(database, base, base)["verdicts"]["verdict"].to_list() == ["correct"]
    with pytest.raises(InputError, match="--stage grade"):
        rescore(database, base, new)
