"""What a run does not know is never read as zero, as agreement or as the first response."""

from itertools import combinations
from statistics import mean

import polars as pl
import pytest
from scipy.stats import mannwhitneyu

from ppcv.core.model.method import Method
from ppcv.core.store.results import query
from ppcv.core.store.views import read_sql
from ppcv.tasks.methods import METHODS
from ppcv.tasks.methods.sampling import sample
from tests.conftest import write_questions
from tests.flows.common import say
from tests.standins import ScriptedModel, SimulatedModel, simulated_questions, smol_tokenizer

VOTE = {"method": "self-consistency", "samples": 5}


@pytest.fixture
def voted(run_job, server, folder):
    server.backend = SimulatedModel(smol_tokenizer(), sound=0.6, length=3, fragile=0)
    return run_job(write_questions(folder / "many.jsonl", 24), **VOTE)


def samples_of(run):
    responses = run.view("responses").filter(method=VOTE["method"])
    return dict(responses.group_by("question_id").agg("answer").rows())


def test_a_method_whose_rule_picks_nothing_has_no_answer(run_job, folder, monkeypatch):
    rule = folder / "never.sql"
    rule.write_text(
        "select run_id, question_id, method, branch, variant from store.responses where false"
    )
    monkeypatch.setitem(METHODS, "never", Method("never", (), rule, sample))
    run = run_job(method="never", samples=2)
    assert run.view("responses").filter(method="never")["is_correct"].any()
    assert set(run.final_answers["final_answer", "is_correct", "outcome"].rows()) == {
        (None, False, "no_answer")
    }


def test_a_votes_confidence_is_its_winning_share(voted):
    shares = {
        question: max(map(answers.count, answers)) / len(answers)
        for question, answers in samples_of(voted).items()
    }
    finals = voted.final_answers
    assert dict(finals["question_id", "confidence"].rows()) == pytest.approx(shares)
    assert set(finals["outcome"]) == {"voted"}

    right, wrong = (finals.filter(is_correct=wanted)["confidence"] for wanted in (True, False))
    auroc = mannwhitneyu(right, wrong).statistic / (len(right) * len(wrong))
    assert voted.view("confidence_auroc")["auroc"].item() == pytest.approx(auroc) != 0.5

    doubtful = {question for question, share in shares.items() if share < 1}
    assert set(query(read_sql("queries/answers_to_review.sql"))["question_id"]) == doubtful
    assert 0 < len(doubtful) < len(shares)


def test_pass_at_k_counts_the_draws_of_k_samples(voted):
    golds = dict(voted.view("questions")["question_id", "gold"].rows())
    marks = [[a == golds[q] for a in answers] for q, answers in samples_of(voted).items()]
    expected = [
        (k, *(mean(test(c) for m in marks for c in combinations(m, k)) for test in (any, all)))
        for k in range(1, VOTE["samples"] + 1)
    ]
    found = voted.view("pass_at_k").sort("k")["k", "pass_at_k", "pass_all_k"].rows()
    assert found == [pytest.approx(row) for row in expected]


def test_plain_decoding_has_no_confidence_and_claims_no_check(run_job):
    run = run_job(method="cot")
    assert set(run.final_answers["outcome", "confidence"].rows()) == {("plain", None)}
    assert run.view("confidence_auroc").is_empty()


def test_an_answer_that_no_paraphrase_gives_is_unconfirmed(run_job, server, folder):
    def differs_under_the_paraphrase(prompt, response):
        if "Reworded" in prompt and response == "We":
            return {" take": 0.5, " add": 0.4}
        return say(f"We add. The answer is {8 if 'Reworded' in prompt else 7}.", response)

    server.backend = ScriptedModel(smol_tokenizer(), differs_under_the_paraphrase)
    row = {"question": "What is 3 plus 4?", "paraphrases": ["Reworded, what do 3 and 4 make?"]}
    run = run_job(write_questions(folder / "one.jsonl", [row]), top_k=1, fork_before_answer=True)
    found = run.final_answers["final_answer", "outcome", "consistency"].row(0)
    assert found == ("7", "unconfirmed", 0)


def test_tuning_tries_no_more_paraphrases_than_a_set_with_options_has(run_job, folder):
    rows = [row | {"choices": [row["answer"], "1", "2"]} for row in simulated_questions(3)]
    run = run_job(write_questions(folder / "options.jsonl", rows), paraphrases=None, search="full")
    assert set(run.view("tuning")["paraphrases"]) == {1, 2, 3}


def test_repeats_of_a_question_do_not_narrow_its_interval(run_job, folder):
    rows = simulated_questions(5)
    repeats = [row | {"id": f"{row['id']}-{n}"} for row in rows for n in range(8)]
    once, often = (
        run_job(write_questions(folder / f"{len(each)}.jsonl", each)).method_accuracy
        for each in (rows, repeats)
    )
    figures = pl.col("method", "accuracy", "ci_low", "ci_high", "p_value", "gain_ci_low")
    assert often.select(figures).sort("method").equals(once.select(figures).sort("method"))
