"""SmolLM2-135M-Instruct: the embedded engine against a plain forward pass and TGI's API."""

import asyncio

import pytest

pytest.importorskip("torch", reason="needs the extra `local`")

from ppcv.core.engines.embedded import EmbeddedEngine
from tests.conftest import write_questions
from tests.core.engines.embedded.common import assert_greedy, assert_scored, together
from tests.flows.common import decisions
from tests.standins import SMOL, StandIn, TransformersModel

QUESTIONS = [
    {"question": "What is 2 plus 3?", "paraphrases": ["If you add 2 and 3, what do you get?"]},
    {
        "question": "Mia has 7 apples and eats 2. How many are left?",
        "paraphrases": ["Of her 7 apples, Mia eats 2. How many remain?"],
    },
]
BRIEF = {"math": {"template": '{question} Reply in one line that ends "The answer is ...".'}}


@pytest.fixture(scope="module")
def plain():
    return TransformersModel()


def test_probabilities_and_greedy_tokens_match_a_plain_forward_pass(plain):
    engine = EmbeddedEngine(SMOL, device="cpu")
    prompts = [
        engine.tokenizer.chat_prompt([{"role": "user", "content": text}])
        for row in QUESTIONS
        for text in (row["question"], *row["paraphrases"])
    ]
    paths = together(engine.generate(p, (), max_tokens=8 + 4 * n) for n, p in enumerate(prompts))
    path = tuple(paths[2].token_ids)
    scored, branch = together(
        [
            engine.score(prompts[3], path),
            engine.generate(prompts[2], (*path[:3], 260), max_tokens=8),
        ]
    )
    asyncio.run(engine.close())
    for prompt, reply in zip(prompts, paths, strict=True):
        assert reply.token_ids == assert_greedy(reply, plain.model, prompt.token_ids, 1e-4)
    assert_scored(scored, plain.model, prompts[3].token_ids, 1e-4)
    start = (*prompts[2].token_ids, *path[:3], 260)
    assert branch.token_ids == assert_greedy(branch, plain.model, start, 1e-4)


def test_tgi_over_http_finds_the_same_critical_tokens_and_answers(plain, serverless, folder):
    from ppcv.flows import evaluate

    file = write_questions(folder / "questions.jsonl", QUESTIONS)
    settings = {"model": SMOL, "top_k": 2, "max_tokens": 32, "prompts": BRIEF, "search": "full"}
    embedded = evaluate(file, device="cpu", **settings)
    with StandIn(plain) as server:
        served = evaluate(file, server=server.url, **settings)
    assert served.stage_costs["cache_hits"].sum() == 0
    critical = [run.view("critical_tokens").drop("run_id") for run in (embedded, served)]
    assert critical[0].height == len(QUESTIONS)
    assert critical[1]["position", "token"].equals(critical[0]["position", "token"])
    assert list(critical[1]["delta"]) == pytest.approx(list(critical[0]["delta"]), abs=1e-3)
    assert embedded.final_answers["final_answer"].count() > 0
    assert decisions(served) == decisions(embedded)
    cells = [run.view("branch_answers")["text", "answer"] for run in (embedded, served)]
    assert cells[1].equals(cells[0])
