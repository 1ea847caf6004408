"""Whole jobs on llama.cpp and on a chat endpoint, as stand-ins."""

import pytest

from ppcv.core.store.results import load_run
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command, model
from tests.standins import SMOL, StandIn


@pytest.fixture(autouse=True)
def _questions(serverless, folder):
    write_questions(folder / "questions.jsonl", 3)


def test_llama_cpp_gives_the_results_of_vllm_with_paraphrases_from_a_chat(ppcv, folder):
    found = []
    with StandIn(model(), "chat") as writer:
        (folder / "ppcv.toml").write_text(f'[paraphraser]\nserver = "{writer.url}/v1"\n')
        for kind in ("vllm", "llama.cpp"):
            with StandIn(model(), kind) as server:
                assert ppcv(*command(server, "--tokenizer", SMOL)).code == 0
            run = load_run()
            found.append(
                (answers(), run.view("critical_tokens").drop("run_id").sort("question_id").rows())
            )
    assert found[0] == found[1]
    assert found[0][1]
    assert run.view("paraphrases")["variant"].count() == 6


def test_a_chat_endpoint_votes_and_is_refused_the_rest_before_any_call(ppcv):
    with StandIn(model(), "chat", prefill_logprobs=False) as server:
        refusal = ppcv(*command(server))
        assert (refusal.code, server.requests) == (2, [])
        assert "cot, self-consistency, paraphrase-vote" in " ".join(refusal.err.split())

        votes = ("--method", "paraphrase-vote", "--baseline", "self-consistency", "--samples", 2)
        assert ppcv(*command(server, *votes)).code == 0
        first = load_run()
        solved = [each for each in server.requests if each.body["max_tokens"] == 32]
        server.requests.clear()
        assert ppcv(*command(server, *votes)).code == 0
    costs = first.stage_costs.filter(stage="solve").row(0, named=True)
    assert costs["generated_tokens"] == sum(each.generated_tokens for each in solved) // 5
    assert first.method_accuracy["correct"].min() > 0
    assert load_run().method_accuracy.drop("run_id").equals(first.method_accuracy.drop("run_id"))
    assert load_run().stage_costs["requests"].sum() == 0
    # A few questions are asked again, to see that the cache is this model's.
    assert 1 <= len([each for each in server.requests if "Box" in str(each.body)]) <= 5
    assert ppcv("report", "latest").code == ppcv("show", "latest", "box-1").code == 0


def test_responses_that_were_cut_off_are_the_first_news(ppcv):
    with StandIn(model(), "chat") as server:
        said = ppcv(
            "run", "questions.jsonl", "--server", server.url, "--method", "cot", "--max-tokens", 4
        )
    assert said.out.startswith("3 of 3 plain responses were cut off at 4 tokens, and 3 of")
