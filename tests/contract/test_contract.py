"""What ppcv relies on in a server. Set PPCV_CONTRACT_SERVER to try your own."""

import asyncio
import math
import os

import pytest

from ppcv.core.engines.protocol import Sampling
from ppcv.core.engines.servers import Needs, connect, diagnose
from ppcv.core.engines.servers.served_tokenizer import is_hub_repository
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.settings import ModelSettings
from tests.contract.llama_server import llama_server
from tests.standins import SMOL, SimulatedModel, StandIn, smol_tokenizer

pytestmark = pytest.mark.anyio

SERVER = os.environ.get("PPCV_CONTRACT_SERVER")
STAND_INS = ("tgi", "vllm", "sglang", "llama.cpp")
NEEDS = Needs(scores=True, top_tokens=10, max_tokens=256)
QUESTION = "Box 4 holds 12 pens and 30 pencils. How many items are there?"
# Half-precision logprobs vary with the batch, so only a clear favourite is sure to be chosen.
NOISE = 0.3
CLEAR = 0.65


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module", params=["yours"] if SERVER else [*STAND_INS, "real llama-server"])
def settings(request, tmp_path_factory):
    if SERVER:
        yield ModelSettings(server=SERVER, tokenizer=os.environ.get("PPCV_CONTRACT_TOKENIZER"))
    elif request.param in STAND_INS:
        with StandIn(SimulatedModel(smol_tokenizer()), request.param) as standin:
            yield ModelSettings(server=standin.url)
    else:
        with llama_server(tmp_path_factory.mktemp("llama")) as url:
            yield ModelSettings(server=url, tokenizer=SMOL)


@pytest.fixture(scope="module")
async def pool(settings):
    pool = await connect(
        settings, needs=NEEDS, concurrency=8, request_timeout=300, outage_timeout=30, warn=print
    )
    yield pool
    await pool.close()


def ask(pool, text):
    return pool.tokenizer.chat_prompt([{"role": "user", "content": text}])


@pytest.fixture(scope="module")
def prompt(pool):
    return ask(pool, QUESTION)


@pytest.fixture(scope="module")
async def path(pool, prompt):
    return await pool.generate(prompt, (), max_tokens=16)


def logs(probabilities):
    return [math.log(probability) for probability in probabilities]


def near(probabilities):
    return pytest.approx(logs(probabilities), abs=NOISE)


@pytest.fixture(scope="module")
async def checks(settings):
    return await diagnose(settings, needs=NEEDS)


async def test_every_check_passes(checks):
    assert [check.detail for check in checks if not check.is_ok] == []


async def test_generation_stops_at_the_limit(pool, prompt):
    reply = await pool.generate(prompt, (), max_tokens=3)
    assert (len(reply.token_ids), reply.finish_reason) == (3, "length")
    assert all(0 < probability <= 1 for probability in reply.probabilities)


async def test_a_response_ends_with_its_end_token(pool):
    prompt = ask(pool, "What is the capital of Italy? Reply with one word.")
    reply = await pool.generate(prompt, (), max_tokens=1000)
    assert reply.finish_reason == "eos"
    assert pool.tokenizer.is_special(reply.token_ids[-1])
    last = await pool.generate(prompt, tuple(reply.token_ids[:-1]), max_tokens=1)
    assert last.finish_reason == ("eos" if last.token_ids[0] == reply.token_ids[-1] else "length")


async def test_scoring_the_path_gives_its_probabilities(pool, prompt, path):
    scored = await pool.score(prompt, tuple(path.token_ids))
    assert scored.token_ids == path.token_ids
    assert not scored.is_retokenized
    assert logs(scored.probabilities) == near(path.probabilities)
    assert (scored.top_token_ids is None) == (pool.info.engine == "tgi")


async def test_scores_do_not_depend_on_the_batch(pool, prompt, path):
    lengths = range(2, len(path.token_ids), 3)
    calls = (pool.score(prompt, tuple(path.token_ids[:length])) for length in lengths)
    for length, scored in zip(lengths, await asyncio.gather(*calls), strict=True):
        assert logs(scored.probabilities) == near(path.probabilities[:length])


async def test_a_prefix_is_continued_as_the_path_was(pool, prompt, path):
    position = max(range(1, len(path.token_ids)), key=path.probabilities.__getitem__)
    assert path.probabilities[position] > CLEAR
    prefix = tuple(path.token_ids[:position])
    generated = await pool.generate(prompt, prefix, max_tokens=1)
    top = await pool.top_tokens(prompt, prefix, count=1)
    assert generated.token_ids == top.token_ids == [path.token_ids[position]]


async def test_top_tokens_are_sorted_and_raw(pool, prompt, path):
    prefix = tuple(path.token_ids[:2])
    top = await pool.top_tokens(prompt, prefix, count=10)
    assert len(set(top.token_ids)) == 10
    assert top.probabilities == sorted(top.probabilities, reverse=True)
    calls = (pool.score(prompt, (*prefix, token_id)) for token_id in top.token_ids[:4])
    replies = zip(top.probabilities, await asyncio.gather(*calls), strict=False)
    pairs = [(listed, scored) for listed, scored in replies if not scored.is_retokenized]
    assert len(pairs) > 1
    for listed, scored in pairs:
        assert logs(scored.probabilities[-1:]) == near([listed])
        if scored.top_token_ids is not None:
            assert logs(scored.top_probabilities[-1:]) == near(top.probabilities[:1])


async def test_split_characters_are_scored(pool, prompt):
    text = "Voilà 🙂 漢字 €5"
    continuation = pool.tokenizer.encode(prompt.text + text)[len(prompt.token_ids) :]
    scored = await pool.score(prompt, continuation)
    assert not scored.is_retokenized
    unknown = {i for i, p in zip(continuation, scored.probabilities, strict=True) if p is None}
    # llama.cpp tells the probability of part of a character only if that is among its top tokens.
    assert not unknown or pool.info.engine == "llama.cpp"
    assert all("\ufffd" in pool.tokenizer.piece(token_id) for token_id in unknown)


async def test_seeds_vary_a_sample(pool, prompt):
    calls = (pool.generate(prompt, (), max_tokens=6, sampling=Sampling(n, 2)) for n in range(4))
    assert len({tuple(reply.token_ids) for reply in await asyncio.gather(*calls)}) > 1


async def test_a_seed_repeats_a_sample(pool, prompt):
    if SERVER and pool.info.engine == "sglang":
        pytest.skip("SGLang may ignore seeds, depending on its launch flags")
    first = await pool.generate(prompt, (), max_tokens=3, sampling=Sampling(7, 1.5))
    again = await pool.generate(prompt, (), max_tokens=3, sampling=Sampling(7, 1.5))
    assert again.token_ids == first.token_ids


async def test_the_chat_route_gives_the_path_as_text(settings, pool, prompt, path):
    if pool.info.engine != "llama.cpp" or is_hub_repository(pool.info.name):
        pytest.skip("only a llama-server with no tokenizer is also taken for a chat endpoint")
    limits = {"concurrency": 1, "request_timeout": 300, "outage_timeout": 30}
    chat = await connect(ModelSettings(server=settings.server), needs=NEEDS, warn=print, **limits)
    try:
        reply = await chat.generate(ask(chat, QUESTION), (), max_tokens=4)
    finally:
        await chat.close()
    assert reply.tokens == pool.tokenizer.pieces(path.token_ids[:4])
    assert (reply.prompt_tokens, reply.generated_tokens) == (len(prompt.token_ids), 4)


async def test_too_long_a_prompt_is_refused_and_not_cut(pool, checks):
    [limit] = [check.detail.split()[0] for check in checks if check.name == "context"]
    if not limit.isdigit():
        pytest.skip("the server reports no context limit")
    context = int(limit)
    with pytest.raises(QuestionError):
        await pool.generate(ask(pool, "1." * (context // 2 + 50)), (), max_tokens=1)
