"""Whole jobs against stand-in servers that fail."""

import pytest

from ppcv.core.store.results import load_run, query
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command, model
from tests.flows.reliability.processes import job_calls
from tests.standins import StandIn, simulated_questions

pytestmark = pytest.mark.usefixtures("no_recheck")


@pytest.fixture
def server(serverless, folder):
    write_questions(folder / "questions.jsonl", 3)
    with StandIn(model()) as stand_in:
        yield stand_in


def test_one_call_in_five_failing_changes_no_answer(ppcv, server, folder, clean):
    write_questions(folder / "questions.jsonl", 30)
    server.fail_rate = 0.2
    assert ppcv(*command(server)).code == 0
    assert answers() == clean
    assert server.failures > len(server.requests) / 6


def test_a_question_too_long_is_an_error_and_is_all_that_is_done_again(ppcv, server, folder, clean):
    questions = simulated_questions(3)
    questions[1]["question"] += " Count with care." * 100
    questions[1]["paraphrases"] = ["Inside box 2 you will find some pencils. How many?"]
    write_questions(folder / "questions.jsonl", questions)
    server.max_input_tokens = 400
    first = ppcv(*command(server))
    assert first.code == 1
    assert "partial: 1 of 3 questions failed" in first.err
    assert answers()[::2] == clean[:3:2]
    assert "at most 400 tokens" in load_run().final_answers.filter(outcome="error")["error"].item()

    server.max_input_tokens = 8191
    server.requests.clear()
    assert ppcv(*command(server)).code == 0
    calls = job_calls(server.requests)
    assert calls and all("ox 2 " in call for call in calls)
    assert query("select status from runs").rows() == [("complete",)]
    assert answers()[1][1] == clean[1][1]


def test_a_server_that_stays_down_ends_the_run_which_then_resumes(ppcv, server, clean, monkeypatch):
    monkeypatch.setenv("PPCV_OUTAGE_TIMEOUT", "0.5")
    server.fault = lambda body: "reset" if job_calls(server.requests).total() >= 12 else None
    down = ppcv(*command(server, "--concurrency", 1))
    assert down.code == 1
    assert "No server has answered for 0.5 s" in down.err
    assert "same command" in down.err
    assert load_run().status == "failed"

    server.fault = None
    assert ppcv(*command(server)).code == 0
    assert answers() == clean[:3]
    assert set(job_calls(server.requests).values()) == {1}
    assert query("select status from runs").rows() == [("complete",)]


def test_plain_decoding_needs_no_launch_flags(ppcv, server, clean):
    server.prefill_logprobs, server.max_top_tokens = False, 5
    refused = ppcv(*command(server))
    assert refused.code == 2
    assert "--enable-prefill-logprobs" in refused.err
    assert not job_calls(server.requests)

    assert ppcv("run", "questions.jsonl", "--server", server.url, "--method", "cot").code == 0
    assert [row[2] for row in answers()] == [row[1] for row in clean[:3]]
    assert job_calls(server.requests).total() == 3


@pytest.mark.parametrize("kind", ["vllm", "sglang"])
def test_the_other_servers_probe_in_one_call(ppcv, server, clean, kind):
    with StandIn(model(), kind) as other:
        assert ppcv(*command(other)).code == 0
    assert answers() == clean[:3]
    assert load_run().stage_costs.filter(stage="probe")["requests"].item() == 3 * 2
