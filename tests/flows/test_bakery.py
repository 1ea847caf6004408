"""The paper's worked example, through the real flow and SQL, on a scripted model."""

import re

import pytest

from tests.conftest import write_questions
from tests.flows.common import say
from tests.standins import ScriptedModel, StandIn, smol_tokenizer

QUESTION = (
    "A bakery produces 60 loaves of bread each day. Two-thirds are sold in the morning, and half "
    "of the rest in the afternoon. How many loaves of bread are sold in the afternoon?"
)
PARAPHRASE = (
    "Every day a bakery bakes 60 loaves. Two-thirds go in the morning, then half of what is left "
    "in the afternoon. How many loaves go in the afternoon?"
)
START = "Step 1: Calculate the"
FORK = f"{START} number of loaves sold"
ENDING = " morning. The answer is "
# Keyed by whether the paraphrase was asked.
CHOICES = {
    (False, START): {" number": 0.7, " total": 0.2},
    (True, START): {" total": 0.60, " number": 0.25},
    (False, FORK): {" in": 0.5, " during": 0.3, " the": 0.15},
    (True, FORK): {" the": 0.68, " in": 0.22},
    (True, f"{FORK} in{ENDING}"): {"8": 0.5, "5": 0.4},
}
ANSWERS = {" in": (5, 8), " during": (10, 20), " the": (10, 10)}


def next_tokens(prompt, response):
    is_paraphrase = PARAPHRASE in prompt
    if (is_paraphrase, response) in CHOICES:
        return CHOICES[is_paraphrase, response]
    for token, answers in ANSWERS.items():
        for answer in (answers[is_paraphrase], answers[0]):
            if found := say(f"{FORK}{token}{ENDING}{answer}.", response):
                return found
    return None


@pytest.fixture(params=["tgi", "vllm"])
def bakery(request, prefect_url, folder):
    from ppcv.flows import evaluate

    row = {"id": "bakery", "question": QUESTION, "answer": 10, "paraphrases": [PARAPHRASE]}
    with StandIn(ScriptedModel(smol_tokenizer(), next_tokens), request.param) as server:
        file = write_questions(folder / "bakery.jsonl", [row])
        return evaluate(file, server=server.url, top_k=3, search="full")


def test_the_bakery(bakery, ppcv):
    deltas = dict(bakery.view("probes").filter(is_mismatch=True)["token", "delta"].rows())
    assert deltas == pytest.approx({" number": 0.35, " in": 0.46, "5": 0.1})
    assert bakery.view("critical_tokens")["token", "delta"].rows() == [(" in", pytest.approx(0.46))]
    assert bakery.view("branch_answers")["token", "variant", "answer"].rows() == [
        *((" in", 0, "5"), (" in", 1, "8")),
        *((" during", 0, "10"), (" during", 1, "20")),
        *((" the", 0, "10"), (" the", 1, "10")),
    ]
    assert bakery.view("branch_consistency")["consistency"].to_list() == [0, 0, 1]
    columns = ("initial_answer", "final_answer", "is_correct", "confidence", "outcome")
    assert bakery.final_answers.select(columns).rows() == [("5", "10", True, 1, "revised")]
    assert bakery.method_accuracy["method", "accuracy"].rows() == [("cot", 0), ("ppcv", 1)]

    story = ppcv("show", "latest", "bakery").out
    assert PARAPHRASE in story
    assert "loaves sold[[ in]] morning" in story
    assert re.search(r'paraphrase 1\n.*\ncritical +" in" +0.22\npreferred +" the" +0.68', story)
    assert 'Branch 2 (" the") wins: 1 of 1 paraphrases agree' in story
