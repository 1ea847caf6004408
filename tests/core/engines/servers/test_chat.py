"""OpenAI-compatible endpoints, and waiting as long as a server or the user asks."""

import time
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.engines.servers import completions
from ppcv.core.engines.servers.faults import seconds_in
from ppcv.core.model.errors import InputError, OutageError
from tests.core.engines.servers.common import COT, solve
from tests.grading import TextGrader
from tests.standins import SMOL, ReplyingModel, smol_tokenizer

pytestmark = pytest.mark.anyio
QUESTION = [{"role": "user", "content": "Box 1 holds 2 pens."}]


async def answer(pool, max_tokens=50, **options):
    prompt = pool.tokenizer.chat_prompt(QUESTION, **options)
    return await pool.generate(prompt, (), max_tokens=max_tokens)


def thinker():
    said = "<think> The answer is 5. No</think> The answer is 6."
    return ReplyingModel(smol_tokenizer(), lambda prompt: said)


@pytest.mark.parametrize("suffix", ["", "/v1"])
@pytest.mark.parametrize("has_logprobs", [True, False])
async def test_text_and_usage_come_back(serve, pool_of, suffix, has_logprobs):
    server = serve(kind="chat", prefill_logprobs=has_logprobs)
    pool = await pool_of(server=server.url + suffix, needs=COT)
    reply = await answer(pool)
    assert pool.info.abilities == ({"probabilities"} if has_logprobs else set())
    assert "".join(reply.tokens).endswith(".")
    assert (reply.prompt_tokens, reply.generated_tokens) == server.requests[-1][1:]
    assert len(reply.tokens) == (reply.generated_tokens if has_logprobs else 2)
    assert (await answer(pool, 3)).finish_reason == "length"


async def test_options_that_it_refuses_are_found_once(serve, pool_of):
    server = serve(kind="chat", refused_options=("max_tokens", "logprobs", "temperature"))
    await answer(await pool_of(server, needs=COT))
    assert server.requests[-1].body.keys() == {"model", "messages", "max_completion_tokens"}


async def test_the_model_must_be_one_that_it_has(serve, pool_of, model):
    server = serve(kind="chat", adapters={"other": model})
    for wanted in (None, "wrong"):
        with pytest.raises(InputError, match=f"Give --model one.*{SMOL}, other"):
            await pool_of(server, needs=COT, model=wanted)
    assert (await pool_of(server, needs=COT, model="other")).info.name == "other"


async def test_only_its_own_key_is_sent(serve, pool_of, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private\nAuthorization: private")
    server = serve(kind="chat")
    await answer(await pool_of(server, needs=COT))
    assert not [value for value in server.header_values if "private" in value]
    server.api_key = "mine"
    with pytest.raises(InputError, match="wants a key"):
        await pool_of(server, needs=COT, model=SMOL)
    monkeypatch.setenv("PPCV_API_KEY", "mine")
    assert (await answer(await pool_of(server, needs=COT))).finish_reason == "eos"


@pytest.mark.parametrize("fault", [429, 500, 503, "reset", "garble", "hang"])
async def test_a_passing_fault_is_retried(serve, pool_of, fault):
    server = serve(kind="chat")
    pool = await pool_of(server, needs=COT, limits={"request_timeout": 1})
    clean, faults = await answer(pool), [fault]
    server.fault = lambda body: faults.pop() if faults else None
    assert await answer(pool) == clean
    assert not faults


async def test_thinking_is_kept_apart_and_has_no_answer_when_cut_off(serve, pool_of):
    pool = await pool_of(serve(thinker(), kind="chat"), needs=COT)
    assert pool.tokenizer.thinks({}, None)
    assert TextGrader().extract("".join((await answer(pool)).tokens)).answer == "6"
    cut = "".join((await answer(pool, 10)).tokens)
    assert "is 5." in cut
    assert TextGrader().extract(cut, is_truncated=True) is None


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.text("aé🙂 ", max_size=8), st.lists(st.integers(0, 32)), st.booleans())
def test_tokens_always_join_to_the_content(content, cuts, has_ended):
    raw = content.encode()
    ends = sorted({min(cut, len(raw)) for cut in cuts} | {len(raw)})
    parts = [raw[a:b] for a, b in zip([0, *ends], ends, strict=False) if a < b]
    parts += [b"<end>"] * has_ended
    entries = [{"token": "?", "bytes": list(part), "logprob": -1} for part in parts]
    choice = {"message": {"content": content}, "logprobs": {"content": entries}}
    choice["finish_reason"] = "stop" if has_ended else "length"
    reply = {"choices": [choice], "usage": {"completion_tokens": 1}}
    tokens = completions.Completion(reply, 100).as_reply("").tokens
    assert "".join(tokens) == content
    assert len(tokens) == max(len(parts), 1)


@pytest.mark.parametrize(
    "written",
    [
        'Paraphrase: "How many?"',
        'Sure!\n\n**Paraphrase:** "How many?"',
        '"How many?"',
        '<think>Paraphrase: "No"</think>\nParaphrase: “How many?"',
    ],
)
def test_a_paraphrase_is_what_follows_the_opening(written):
    assert completions._strip_opening('Paraphrase: "', written) == 'How many?"'


async def test_nothing_is_sent_before_retry_after(serve, pool_of):
    server = serve(kind="chat", retry_after="0.3")
    pool, arrivals = await pool_of(server, needs=COT, limits={"outage_timeout": 5}), []
    server.fault = lambda body: (
        arrivals.append(time.monotonic()) or (429 if arrivals[1:] == [] else None)
    )
    await answer(pool)
    assert arrivals[1] - arrivals[0] >= 0.3
    server.retry_after, server.fault = "3600", lambda body: 429
    with pytest.raises(OutageError, match="retry after 3600 s"):
        await answer(pool)


def test_retry_after_may_be_a_date_or_nonsense():
    assert seconds_in(formatdate(time.time() + 100, usegmt=True)) == pytest.approx(95, abs=6)
    assert [seconds_in(each) for each in (None, "soon", "-1", "nan")] == [0] * 4


async def test_requests_keep_to_the_rate(serve, pool_of):
    pool = await pool_of(serve(kind="vllm"), needs=COT, requests_per_minute=1200)
    began = time.monotonic()
    await solve(pool, 9)
    assert time.monotonic() - began >= 8 * 0.05
