import json

import pytest

from ppcv.core.datasets import load_dataset
from ppcv.core.datasets.question_file import write_questions as write_question_file
from ppcv.core.model.settings import Settings
from ppcv.core.paraphrases import judge
from ppcv.core.store import Database
from tests.conftest import write_questions
from tests.standins import simulated_questions
from tests.stored_runs import change

ROWS = [{**row, "shelf": number % 2} for number, row in enumerate(simulated_questions(3))]


@pytest.fixture
def vetted(monkeypatch):
    """The texts that the checks were run on."""
    texts = []

    def vet(name, original, text, choices):
        texts.append(text)
        return judge.vet(name, original, text, choices)

    monkeypatch.setattr("ppcv.tasks.paraphrase.vet", vet)
    return texts


def test_the_file_is_reused_with_no_call_and_no_vetting(ppcv, server, folder, vetted, monkeypatch):
    monkeypatch.setenv("PPCV_JUDGE", Settings.model_fields["judge"].default)
    write_questions(folder / "q.jsonl", ROWS)
    flags = ("--server", server.url, "--paraphrases", 2)
    outcome = ppcv("paraphrase", "q.jsonl", "--out", "out.csv", *flags)
    assert "Wrote 3 questions to out.csv, with 2.0 paraphrases each" in outcome.err
    store, written = Database(folder / "ppcv.duckdb"), (folder / "out.csv").read_text()
    counts = "select (select count(*) from store.attempts), (select count(*) from store.vettings)"
    before, checks = store.query(counts).row(0), len(vetted)
    assert before[1] == checks >= 6

    assert ppcv("paraphrase", "q.jsonl", "--out", "out.csv", *flags).code == 0
    assert (store.query(counts).row(0), (folder / "out.csv").read_text()) == (before, written)
    assert store.query("from runs").is_empty()

    outcome = ppcv("run", "out.csv", "--method", "paraphrase-vote", *flags)
    assert "A paraphrase changes the answer to" in outcome.out
    assert len(vetted) == checks
    used = store.query("select source, flag, score > 0.1 from paraphrases").rows()
    assert used == [("file", None, True)] * 6
    board = json.loads(ppcv("leaderboard", "--by", "shelf", "--format", "json").out)
    assert [(row["value"], row["reworded_questions"]) for row in board] == [("0", 2), ("1", 1)]
    assert ppcv("report", "latest", "--out", "r.html").code == 0
    assert "Correct in every wording" in (folder / "r.html").read_text()


def test_a_pruned_run_takes_along_the_verdicts_that_no_kept_run_shares(ppcv, server, folder):
    store, flags = Database(folder / "ppcv.duckdb"), ("--server", server.url, "--method")
    for tag, count in (("kept", 1), ("dropped", 2)):
        write_questions(folder / "q.jsonl", ROWS[:count])
        ppcv("run", "q.jsonl", *flags, "paraphrase-vote", "--tag", tag)
    vetted = "select distinct question_key from store.vettings"
    assert store.query(vetted).height == 2
    assert ppcv("prune", "dropped", "--whole").code == 0
    assert store.query(vetted).equals(store.query("select question_key from store.questions"))


def test_a_rerun_of_a_later_stage_keeps_what_newer_checks_would_reject(ppcv, server, folder):
    write_questions(folder / "q.jsonl", ROWS[:1])
    ppcv("run", "q.jsonl", "--server", server.url, "--method", "paraphrase-vote", "--tag", "old")
    store = Database(folder / "ppcv.duckdb")
    change(store, "update store.vettings set rejection = 'meaning changed'")
    assert ppcv("rerun", "old", "--stage", "solve").code == 0
    kept = store.query("select list(text order by variant) from paraphrases group by run_id")
    assert (kept.height, kept.n_unique()) == (2, 1)


def test_a_failed_question_writes_nothing(ppcv, server, folder):
    write_questions(folder / "q.jsonl", ROWS)
    server.fault = lambda body: 422 if "Box 2 " in json.dumps(body) else None
    outcome = ppcv("paraphrase", "q.jsonl", "--out", "out.jsonl", "--server", server.url)
    assert outcome.code == 1
    assert "1 question failed, so out.jsonl was not written. The first is box-2" in outcome.err
    assert not (folder / "out.jsonl").exists()


@pytest.mark.parametrize(
    ("out", "message"),
    [("q.jsonl", "is the dataset itself"), ("q.txt", "End it in"), ("no/q.csv", "no folder no")],
)
def test_a_bad_target_is_refused_before_any_work(ppcv, folder, out, message):
    write_questions(folder / "q.jsonl", ROWS)
    outcome = ppcv("paraphrase", "q.jsonl", "--out", out)
    assert outcome.code == 2
    assert message in outcome.err
    assert [path.name for path in folder.iterdir()] == ["q.jsonl"]


@pytest.mark.parametrize(("suffix", "altered"), [("jsonl", []), ("parquet", []), ("csv", ["b"])])
def test_a_question_file_reads_back_the_same_or_says_so(folder, suffix, altered):
    choices = {"label": ["1", "2"], "text": ["two", "one"]}
    rows = [
        {"id": "007", "ask": "Which is even?", "choices": choices, "answer": "1", "context": "x"},
        {"id": "b", "ask": "-3 is added to |5|.\nResult?", "paraphrases": ["Add -3 | 5", "Or?"]},
    ]
    read = load_dataset(write_questions(folder / "q.jsonl", rows), columns={"question": "ask"})
    assert write_question_file(read.questions, folder / f"out.{suffix}") == altered
