"""Replies and refusals as hosted chat endpoints give them, each with its right reading."""

from dataclasses import replace

import pytest

from ppcv.core.engines.identity import Identity, identify
from ppcv.core.engines.servers.faults import TRIES, DeniedError
from ppcv.core.model.errors import InputError, QuestionError
from ppcv.core.model.settings import load_settings
from tests.core.engines.servers.common import COT

pytestmark = pytest.mark.anyio
UNFINISHED = "First 12 x 3 = 36. Then we take away the"
USAGE = {"prompt_tokens": 20, "completion_tokens": 14}


def completion(finish="stop", usage=USAGE, content=UNFINISHED, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish}
    return {"choices": [choice], "usage": usage}


def failure(status, message, **more):
    return status, {"error": {"message": message, **more}}


async def ask(pool, *turns, **options):
    chat = [{"role": "user", "content": turn} for turn in turns or ["Box 1 holds 2 pens."]]
    return await pool.generate(pool.tokenizer.chat_prompt(chat, **options), (), max_tokens=50)


@pytest.fixture
async def answering(serve, pool_of):
    """The reading of one reply to a question, by an endpoint that is otherwise well."""
    server = serve(kind="chat")
    pool = await pool_of(server, needs=COT)

    async def read(reply):
        server.requests.clear()
        server.rewrite = lambda body, _: "Box" in body["messages"][0]["content"] and reply
        return await ask(pool)

    read.tries = lambda: sum("Box" in str(each.body) for each in server.requests)
    return read


@pytest.mark.parametrize(
    ("reply", "finish"),
    [
        *((completion(reason), "eos") for reason in ("stop", "STOP", "eos_token", "end_turn")),
        *((completion(reason), "length") for reason in ("length", "model_length", "max_tokens")),
        (completion(usage=USAGE | {"completion_tokens": 50}), "length"),
        (completion(usage=USAGE | {"total_tokens": 70}), "length"),
        *(
            (completion(reason), "refusal")
            for reason in ("content_filter", "content_filter: RECITATION", "PROHIBITED_CONTENT")
        ),
        (completion(content=None, refusal=UNFINISHED), "refusal"),
    ],
)
async def test_an_ending_is_read_and_its_text_kept(answering, reply, finish):
    read = await answering(reply)
    assert (read.finish_reason, "".join(read.tokens)) == (finish, UNFINISHED)
    assert answering.tries() == 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion("insufficient_system_resource"), "insufficient_system_resource"),
        (completion("aborted"), "aborted"),
        (completion(None), "an unfinished reply"),
        (completion(content=None, usage={"prompt_tokens": 0, "completion_tokens": 0}), "no text"),
        (completion(content="", usage=None), "no text"),
        (failure(200, "Upstream is busy", code=502), "HTTP 502: Upstream is busy"),
        (failure(200, "Provider error", metadata={"raw": "GPU fell over"}), "GPU fell over"),
        ({"error": "Model is loading"}, "Model is loading"),
    ],
)
async def test_any_other_reply_is_tried_again_and_then_an_error(answering, reply, words):
    with pytest.raises(QuestionError, match=words):
        await answering(reply)
    assert answering.tries() == TRIES


@pytest.mark.parametrize("split", [[], [" \ufffd", "\ufffd"], ["\ufffd"]])
async def test_a_split_character_costs_only_its_own_logprobs(answering, split):
    reply = completion(content="So 6 ÷ 2 is 3.")
    tokens = ["So", " 6", *split, " 2", " is", " 3", "."]
    reply["choices"][0]["logprobs"] = {"content": [{"token": t, "logprob": 0} for t in tokens]}
    read = await answering(reply)
    assert read.tokens == ["So", " 6", " ÷", " 2", " is", " 3", ".", ""]
    assert read.probabilities == [1, 1, None, 1, 1, 1, 1, None]


async def test_a_model_may_end_its_turn_at_once(answering):
    read = await answering(completion(content="", usage=USAGE | {"completion_tokens": 1}))
    assert (read.finish_reason, read.tokens) == ("eos", [""])


@pytest.mark.parametrize(
    "reply",
    [
        failure(429, "You exceeded your quota", code="insufficient_quota"),
        failure(402, "Your quota is used up"),
        failure(400, "Your credit balance is too low, and your quota is used up"),
        failure(200, "Your quota is used up", code=402),
    ],
)
async def test_an_empty_account_stops_the_run_at_once(answering, reply):
    with pytest.raises(DeniedError, match=r"no credit.*our quota"):
        await answering(reply)
    assert answering.tries() == 1


@pytest.mark.parametrize("status", [400, 403])
async def test_moderation_of_one_question_is_its_refusal(answering, status):
    read = await answering(failure(status, "Your input was flagged"))
    assert read.finish_reason == "refusal"
    assert "was flagged" in read.tokens[0]


async def test_another_403_is_about_the_key_only_if_every_request_gets_it(
    serve, pool_of, answering
):
    with pytest.raises(QuestionError, match="HTTP 403: Blocked"):
        await answering(failure(403, "Blocked"))
    server = serve(kind="chat")
    pool = await pool_of(server, needs=COT)
    server.rewrite = lambda *_: failure(403, "This key was flagged")
    with pytest.raises(DeniedError, match="PPCV_API_KEY"):
        await ask(pool)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (USAGE | {"total_tokens": 34}, (20, 14)),
        (USAGE | {"total_tokens": 64}, (20, 44)),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, (None, None)),
        (None, (None, None)),
    ],
)
async def test_usage_includes_hidden_thinking_or_is_unknown(answering, usage, counts):
    read = await answering(completion(usage=usage))
    assert (read.prompt_tokens, read.generated_tokens) == counts


def reasoning_model(body, reply):
    is_thinking = body.get("reasoning_effort") != "none"
    if "max_tokens" in body:
        return failure(400, "Unsupported parameter: 'max_tokens'")
    if is_thinking and body.get("logprobs"):
        return failure(403, "You are not allowed to request logprobs from this model")
    if is_thinking and "temperature" in body:
        return failure(400, "Unsupported value: 'temperature'")
    if "stop" in body:
        return failure(400, "Unsupported parameter: 'stop'")
    if body["max_completion_tokens"] < 40:
        return failure(400, "Could not finish the message because max_tokens was reached")
    reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": 9 * is_thinking}
    return reply


@pytest.mark.parametrize("thinking", [None, False])
async def test_a_reasoning_model_is_negotiated_with_the_run_s_options(serve, pool_of, thinking):
    server = serve(kind="chat", rewrite=reasoning_model)
    pool = await pool_of(server, needs=replace(COT, thinking=thinking, stop=("\nQ:",)))
    identity = await identify(pool, pool.tokenizer, Identity(pool.info, None, []))
    assert len(identity.canaries) == 8
    assert pool.tokenizer.thinks({}, thinking) == (thinking is None)
    assert ("probabilities" in pool.info.abilities) == (thinking is False)
    assert (await ask(pool, thinking=thinking)).finish_reason == "eos"
    assert ("temperature" in server.requests[-1].body) == (thinking is False)


async def test_thinking_that_is_not_counted_may_use_up_a_canary(serve, pool_of):
    silent = completion("length", usage=None, content=None)
    server = serve(kind="chat", rewrite=lambda body, _: body["max_tokens"] < 20 and silent)
    pool = await pool_of(server, needs=COT)
    identity = await identify(pool, pool.tokenizer, Identity(pool.info, None, []))
    assert not identity.has_probabilities


async def test_an_option_that_decides_results_is_never_dropped(serve, pool_of):
    server = serve(kind="chat", refused_options=("top_p", "reasoning_effort"))
    with pytest.raises(InputError, match="parameter: 'top_p'"):
        await pool_of(server, needs=replace(COT, top_p=0.9))
    with pytest.raises(InputError, match="parameter: 'reasoning_effort'"):
        await pool_of(server, needs=replace(COT, thinking=True))


async def test_a_user_s_fields_go_with_every_request_to_a_chat_endpoint(serve, pool_of):
    server, extra = serve(kind="chat"), {"provider": {"only": ["one"]}}
    await ask(await pool_of(server, needs=COT, extra_body=extra))
    assert all(extra.items() <= each.body.items() for each in server.requests)
    with pytest.raises(InputError, match="extra_body is for a chat endpoint"):
        await pool_of(serve(), extra_body=extra)
    with pytest.raises(InputError, match="cannot set temperature"):
        load_settings(extra_body={"temperature": 1})


@pytest.mark.parametrize("owned_by", ["library", "a gateway"])
async def test_a_prompt_that_the_server_has_cut_is_an_error(serve, pool_of, owned_by):
    pool = await pool_of(serve(kind="chat", cuts_prompts_to=512, owned_by=owned_by), needs=COT)
    assert pool.info.context == (512 if owned_by == "library" else None)
    assert (await ask(pool, "word " * 200, "word " * 200)).finish_reason == "eos"
    for turns in (["1234567 " * 100], ["word " * 2000], ["word " * 600, "And now?"]):
        with pytest.raises(QuestionError, match=r"cut the prompt.*OLLAMA_CONTEXT_LENGTH"):
            await ask(pool, *turns)


async def test_a_context_that_was_shifted_while_generating_is_an_error(serve, pool_of):
    pool = await pool_of(serve(kind="chat", cuts_prompts_to=500, owned_by="library"), needs=COT)
    with pytest.raises(QuestionError, match="cut the prompt"):
        await ask(pool, "word " * 460)


@pytest.mark.parametrize(
    "url",
    [
        *("http://me:secret", "http://me:secret,x@host", "http://me:[secret]@host"),
        *("http://[secret]", "http://me:secret\uff0fx", "me:secret@host", "http://a b:secret"),
    ],
)
def test_a_password_in_a_malformed_url_is_not_echoed(url):
    with pytest.raises(InputError, match="Bad setting 'server'") as raised:
        load_settings(server=url)
    assert "secret" not in str(raised.value)


async def test_a_value_of_extra_body_that_the_server_echoes_is_not_shown(serve, pool_of):
    server = serve(
        kind="chat", rewrite=lambda body, _: (400, {"detail": [{"input": body["auth"]}]})
    )
    with pytest.raises(InputError, match=r"'input': '\[hidden\]'"):
        await pool_of(server, needs=COT, extra_body={"auth": "sk-5f0c\\1d9e77ab"})
