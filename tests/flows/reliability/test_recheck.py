"""Cached responses are reused only if the server still gives them, whatever the canaries say."""

import itertools
import re

import pytest

from ppcv.core.store.results import query
from tests.standins import ReplyingModel, StandIn, smol_tokenizer

ROWS = [
    {"question": f"Ann has {n} plums and buys 1. How many now?", "answer": n + 1} for n in range(9)
]


def adding(error=0, wording="So she has"):
    def respond(prompt):
        found = re.search(r"has (\d+) plums", prompt)
        return f"{wording} {int(found[1]) + 1 + error}." if found else "Yes"

    return ReplyingModel(smol_tokenizer(), respond)


def run(server, rows=ROWS, **settings):
    """The run's accuracy, the calls that it paid for, and those that were checks."""
    from ppcv.flows import evaluate

    server.requests.clear()
    done = evaluate(rows, server=server.url, model=server.model_id, method="cot", **settings)
    paid = done.stage_costs["requests"].sum()
    asked = sum("plums" in str(each.body) for each in server.requests)
    return done.method_accuracy["accuracy"].item(), paid, asked - paid


@pytest.fixture
def endpoint(serverless, folder):
    with StandIn(adding(), "chat", prefill_logprobs=False) as server:
        yield server


@pytest.mark.parametrize("kind", ["chat", "tgi"])
def test_another_model_that_answers_the_canaries_alike_gets_no_cache(
    serverless, folder, kind, caplog
):
    with StandIn(adding(), kind) as server:
        assert run(server) == (1, 9, 0)
        assert run(server) == (1, 0, 4)
        server.backend = adding(error=50)
        assert run(server) == (0, 9, 4)
        assert "now answers 4 of 4 cached questions differently" in caplog.text
        assert run(server) == (0, 0, 4)
    assert query("select distinct model_id from runs").height == 2


def test_a_steady_server_that_words_everything_otherwise_is_another_model(endpoint):
    run(endpoint)
    endpoint.backend = adding(wording="That makes")
    assert run(endpoint) == (1, 9, 5)


def test_a_noisy_server_keeps_its_cache(endpoint):
    """No response is ever repeated, and every fourth has another answer."""

    def blur(body, reply):
        if "plums" in str(body):
            message, count = reply["choices"][0]["message"], next(counts)
            wrong = " No, it is 77." * (count % 4 == 0 and count > 8)
            message["content"] = "Well, " * count + message["content"] + wrong
        return reply

    counts, endpoint.rewrite = itertools.count(), blur
    run(endpoint)
    assert run(endpoint) == (1, 0, 5)
    endpoint.backend = adding(error=50)
    assert run(endpoint)[:2] == (0, 9)


def test_a_fresh_run_of_another_model_does_not_poison_the_cache(endpoint):
    run(endpoint)
    endpoint.backend = adding(error=50)
    assert run(endpoint, ROWS[:4], fresh=True) == (0, 4, 0)
    endpoint.backend = adding()
    assert run(endpoint)[:2] == (1, 9)


def test_a_run_made_while_the_clock_was_ahead_does_not_stay_the_latest(endpoint):
    from ppcv.core.store import Database
    from ppcv.flows import load_run

    run(endpoint, ROWS[:1], tag="new")
    ahead = load_run()
    with Database(ahead.db).write() as connection:
        connection.execute("update store.runs set started_at = '2099-01-01'")
    run(endpoint, ROWS[:2], tag="new")
    assert load_run("latest") == load_run("new") != ahead


def test_when_every_call_fails_alike_the_error_has_the_provider_s_words(endpoint):
    from ppcv.flows import PpcvError

    def run_out_of_credit(body, reply):
        asked.extend(["question"] * ("plums" in str(body)))
        return (400, {"error": {"message": "Your credit balance is too low"}}) if asked else reply

    asked, endpoint.rewrite = [], run_out_of_credit
    with pytest.raises(PpcvError, match="credit balance is too low") as raised:
        run(endpoint)
    assert "canar" not in str(raised.value)
    assert query("select status, message from runs").rows() == [("failed", str(raised.value))]
