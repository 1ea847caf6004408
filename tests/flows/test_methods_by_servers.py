"""Every method on every kind of server, as stand-ins: the same answers, or a refusal up front."""

import math

import polars as pl
import pytest

from ppcv.core.model.errors import InputError
from ppcv.tasks.methods import METHODS
from tests.conftest import write_questions
from tests.flows.reliability.processes import job_calls
from tests.standins import SMOL, SimulatedModel, StandIn, simulated_questions, smol_tokenizer

pytestmark = pytest.mark.usefixtures("no_recheck")

LIGHT = {"paraphrases": 2, "top_k": 2, "samples": 5, "max_tokens": 32}
NEEDS_ONLY_TEXT = {
    *("cot", "self-consistency", "adaptive-consistency", "paraphrase-vote", "paraphrase-sampling"),
    "all-wordings",
}
# How the stand-in is launched, and the methods that work on it.
SERVERS = {
    "tgi": ({"kind": "tgi"}, set(METHODS)),
    "sglang": ({"kind": "sglang"}, set(METHODS)),
    "llama.cpp": ({"kind": "llama.cpp"}, set(METHODS)),
    "chat": ({"kind": "chat"}, NEEDS_ONLY_TEXT | {"weighted-vote"}),
    "chat without logprobs": ({"kind": "chat", "prefill_logprobs": False}, NEEDS_ONLY_TEXT),
}


def model():
    return SimulatedModel(smol_tokenizer(), sound=0.4, length=6, fragile=2)


def run(server, folder, methods):
    """The methods' responses and answers. `likelihood` gets questions with options."""
    from ppcv.flows import evaluate

    questions = simulated_questions(4)
    options = [q | {"choices": ["7", q["answer"], "900"], "answer": "B"} for q in questions]
    found = []
    for rows, names in ((questions, methods - {"likelihood"}), (options, methods & {"likelihood"})):
        if names:
            main = "ppcv" if "ppcv" in names else min(names)
            done = evaluate(
                write_questions(folder / "questions.jsonl", rows),
                server=server.url,
                db=folder / "ppcv.duckdb",
                tokenizer=SMOL if server.kind != "chat" else None,
                method=main,
                baseline=sorted(names - {main, "cot"}),
                **LIGHT,
            )
            assert done.status == "complete"
            own = pl.col("method").is_in(names)
            found.append([done.view(view).filter(own) for view in ("method_answers", "responses")])
    answers, responses = (pl.concat(frames) for frames in zip(*found, strict=True))
    weighed = responses.filter(method="weighted-vote").sort("question_id", "branch")
    return {(m, q): a for m, q, a in answers["method", "question_id", "answer"].rows()}, weighed


@pytest.fixture(scope="module")
def reference(serverless, tmp_path_factory):
    """From vLLM, which takes token ids and gives every probability in one call."""
    with StandIn(model(), "vllm") as server:
        return run(server, tmp_path_factory.mktemp("reference"), set(METHODS))


def test_the_reference_is_each_method_s_own_answer(reference):
    answers, weighed = reference
    assert {method for method, _ in answers} == set(METHODS)
    assert None not in answers.values()
    totals = weighed.group_by("question_id", "answer").agg(pl.col("probability").sum())
    heaviest = dict(totals.sort("probability")["question_id", "answer"].rows())
    assert heaviest == {q: a for (method, q), a in answers.items() if method == "weighted-vote"}
    assert heaviest != dict(weighed.filter(branch=0)["question_id", "answer"].rows())


@pytest.mark.parametrize("name", SERVERS)
def test_a_method_gives_the_reference_answers_or_is_refused_first(name, reference, folder):
    launch, working = SERVERS[name]
    with StandIn(model(), **launch) as server:
        for method in sorted(METHODS.keys() - working):
            with pytest.raises(InputError, match=f"The method {method} needs the model to "):
                run(server, folder, {method})
        assert not job_calls(server.requests)
        answers, weighed = run(server, folder, working)
    assert answers == {cell: answer for cell, answer in reference[0].items() if cell[0] in working}
    if "weighted-vote" in working:
        # A chat endpoint's mean leaves out the end token.
        tolerance = 0.1 if name == "chat" else 1e-9
        pairs = zip(weighed["probability"], reference[1]["probability"], strict=True)
        assert all(math.isclose(*pair, rel_tol=tolerance) for pair in pairs)


def test_tgi_needs_its_prefill_flag_for_a_weighted_vote(serverless, folder):
    with StandIn(model(), prefill_logprobs=False) as server:
        with pytest.raises(InputError, match="--enable-prefill-logprobs"):
            run(server, folder, {"weighted-vote"})
        assert not job_calls(server.requests)
