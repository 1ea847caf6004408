"""Thinking, token limits, model lists and slow starts, as real providers and servers have them."""

import asyncio
import time
from dataclasses import replace

import pytest

from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.responses import generate_response
from ppcv.core.engines.servers import transport
from ppcv.core.engines.timing import timed_call
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, PpcvError
from tests.core.engines.servers.common import COT, chat, prompts
from tests.core.engines.servers.test_replies import ask, completion, failure
from tests.standins import SMOL, ReplyingModel, ScriptedModel, smol_tokenizer
from tests.standins.sentencepiece import save_sentencepiece

pytestmark = pytest.mark.anyio
THOUGHT = "<think>It is 5.\n\nNo.</think>\n\nIt is 6."
CAPS = {
    "max_tokens is too large: {asked}. This model supports at most 8192 completion tokens": 8192,
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]": 8192,
    "`max_tokens` must be less than or equal to `8,192`": 8192,
    "max_tokens is too high": 8192,
    "Bad request": 8192,
    "'max_tokens' or 'max_completion_tokens' is too large: maximum context length is 8192": 7168,
}


def thinker(thinks=lambda prompt: True):
    return ReplyingModel(
        smol_tokenizer(), lambda prompt: f"{THOUGHT if thinks(prompt) else 'It is 6.'}\n\nQ: More?"
    )


def capped(message):
    def rewrite(body, reply):
        # Like DeepSeek, it ignores max_completion_tokens.
        if (asked := body.get("max_tokens", 0)) > 8192:
            return failure(400, message.format(asked=asked))

    return rewrite


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<reasoning>It is 5.</reasoning>6", "<reasoning>It is 5.</reasoning>6"),
        ("<thought>It is 5.</thought>6", "<thought>It is 5.</thought>6"),
        (
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "It is 5."}]},
                {"type": "text", "text": "6"},
            ],
            "<think>It is 5.</think>6",
        ),
        (
            [{"type": "thinking", "thinking": "It is 5."}, {"type": "text", "text": "6"}],
            "<think>It is 5.</think>6",
        ),
    ],
)
async def test_thinking_inside_the_content_is_seen(serve, pool_of, content, text):
    server = serve(kind="chat", rewrite=lambda *_: completion(content=content))
    pool = await pool_of(server, needs=COT)
    assert pool.tokenizer.thinks({}, None)
    assert "".join((await ask(pool)).tokens) == text


@pytest.mark.parametrize("kind", ["tgi", "vllm", "sglang", "llama.cpp", "chat", "chat, unforeseen"])
async def test_a_stop_string_ends_only_the_answer(serve, pool_of, kind):
    kind, _, is_unforeseen = kind.partition(",")
    server = serve(thinker(lambda prompt: "Box" in prompt or not is_unforeseen), kind=kind)
    pool = await pool_of(server, needs=replace(COT, stop=("\n\n",)))
    prompt = pool.tokenizer.chat_prompt([{"role": "user", "content": "Box 1"}])
    prompt = replace(prompt, stop=("\n\n",))
    reply = await generate_response(pool, pool.tokenizer, prompt, (), max_tokens=60)
    assert (reply.finish_reason, "".join(reply.tokens)) == ("stop", THOUGHT)


def test_thinking_that_the_prompt_opened_hides_a_stop_string():
    prompt = replace(chat("Hi"), stop=("\n",), open_thought="<think>")
    assert prompt.before_stop("a\nb") == "a\nb"
    assert prompt.before_stop("a\nb</think>\nc\nd") == "a\nb</think>\nc"
    assert replace(prompt, open_thought="").before_stop("a\n<think>b") == "a"


@pytest.mark.parametrize("message", CAPS)
async def test_a_limit_that_is_too_high_is_named(serve, pool_of, message):
    with pytest.raises(InputError, match=r"refuses a limit of 9000 tokens.*Lower --max-tokens"):
        await pool_of(
            serve(kind="chat", rewrite=capped(message)), needs=replace(COT, max_tokens=9000)
        )


@pytest.mark.parametrize(("message", "limit"), CAPS.items())
async def test_a_thinking_model_gets_the_highest_limit_accepted(serve, pool_of, message, limit):
    server = serve(thinker(), kind="chat", rewrite=capped(message))
    pool = await pool_of(server, needs=replace(COT, thinking_tokens=16_384))
    assert (pool.info.max_tokens, pool.info.abilities) == (limit, {"probabilities"})


async def test_so_does_one_behind_a_router_that_tells_no_context(serve, pool_of, model, tmp_path):
    template = "{% for m in messages %}{{ m.content }}{% endfor %}<|end|><think>"
    tokenizer = Tokenizer(save_sentencepiece(tmp_path, chat_template=template))
    server = serve(
        ScriptedModel(tokenizer, lambda *_: None), kind="vllm", other_models={"a": model}
    )
    needs = replace(COT, thinking_tokens=16_384)
    pool = await pool_of(server, needs=needs, model=SMOL, tokenizer=tokenizer.name)
    assert pool.info.max_tokens == 7168


async def test_any_model_that_a_vllm_address_lists_is_served(serve, pool_of):
    server = serve(kind="vllm", other_models={"first/model": thinker()})
    pool = await pool_of(server, model=SMOL)
    await pool.generate(chat("Hi"), (), max_tokens=1)
    assert (pool.info.engine, server.requests[-1].body["model"]) == ("vllm", SMOL)
    for wanted in (None, "third/model"):
        with pytest.raises(InputError, match=f"Give --model one of them: first/model, {SMOL}"):
            await pool_of(server, model=wanted)


async def test_logprobs_may_come_as_lists(serve, pool_of):
    def as_lists(body, reply):
        entries = (reply["choices"][0].get("logprobs") or {}).get("content", ())
        reply["choices"][0]["logprobs"] = {
            "tokens": [each["token"] for each in entries],
            "token_logprobs": [each["logprob"] for each in entries],
            "top_logprobs": [
                {t["token"]: t["logprob"] for t in e["top_logprobs"]} for e in entries
            ],
        }

    pools = [await pool_of(serve(kind="chat", rewrite=r), needs=COT) for r in (None, as_lists)]
    assert await ask(pools[0]) == await ask(pools[1])
    usual, listed = [await identify(p, p.tokenizer, Identity(p.info, None, [])) for p in pools]
    assert listed.has_probabilities
    assert listed.canaries == usual.canaries


async def test_sglang_scores_the_vocabulary_s_last_token(serve, pool_of):
    pools = [await pool_of(serve(kind=kind)) for kind in ("sglang", "vllm")]
    ours, reference = [await pool.score(chat("Hi"), (260, 49151, 260)) for pool in pools]
    assert ours == reference


@pytest.mark.parametrize("fault", [503, 502, 504, "hang"])
async def test_a_server_that_is_waking_gets_the_outage_timeout(
    serve, pool_of, monkeypatch, caplog, fault
):
    monkeypatch.setattr(transport, "BRIEF_WAIT", 0.1)
    server = serve(kind="chat", fault=lambda body: fault)
    limits = {"request_timeout": 0.3, "outage_timeout": 0.2}
    with pytest.raises(PpcvError, match="raise outage_timeout"):
        await pool_of(server, needs=COT, limits=limits)
    awake = time.monotonic() + 0.7
    server.fault = lambda body: fault if time.monotonic() < awake else None
    await pool_of(server, needs=COT, limits=limits | {"outage_timeout": 20})
    assert "Waiting for up to 20 s" in caplog.text


async def test_latency_leaves_out_our_queue_and_retries_are_counted(serve, pool_of):
    server = serve()
    pool = await pool_of(server, limits={"concurrency": 1})
    faults, server.token_seconds = [500, 429], 0.01
    server.fault = lambda body: faults.pop() if "Box 3 " in body["inputs"] and faults else None

    async def timed(prompt):
        with timed_call() as timing:
            await pool.generate(prompt, (), max_tokens=2)
        return timing

    began = time.monotonic()
    timings = await asyncio.gather(*map(timed, prompts(8)))
    # One at a time, so their latencies cannot overlap.
    assert 8 * 0.02 <= sum(each.latency for each in timings) <= time.monotonic() - began
    assert [each.retries for each in timings] == [0, 0, 2, 0, 0, 0, 0, 0]
