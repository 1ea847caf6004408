"""Questions with tools, which go through each server's own chat route and parser."""

import json
from dataclasses import replace

import pytest

from ppcv.core.engines.protocol import Sampling
from ppcv.core.engines.responses import generate_response
from ppcv.core.model.errors import QuestionError
from ppcv.core.model.tool_calls import ToolCall, ToolReply
from tests.core.engines.servers.common import COT
from tests.standins import SMOL, ReplyingModel, ScriptedModel, smol_tokenizer

pytestmark = pytest.mark.anyio
SEAT = {"type": "object", "properties": {"seat": {"type": "integer"}, "aisle": {"type": "boolean"}}}
TOOLS = [{"type": "function", "function": {"name": "book", "parameters": SEAT}}]
WRITTEN = '<tool_call>{"name": "book", "arguments": {"seat": 4}}</tool_call>'
CALL = ToolCall("book", '{"seat": 4}')


@pytest.fixture(params=["tgi", "vllm", "sglang", "llama.cpp", "chat"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def model():
    return ReplyingModel(smol_tokenizer(), lambda prompt: WRITTEN if "seat" in prompt else "Hello.")


def tool_prompt(pool):
    return pool.tokenizer.chat_prompt([{"role": "user", "content": "Book 4."}], tools=TOOLS)


async def ask(pool, max_tokens=80, sampling=None, **changes):
    prompt = replace(tool_prompt(pool), **changes)
    options = {"max_tokens": max_tokens, "sampling": sampling}
    reply = await generate_response(pool, pool.tokenizer, prompt, (), **options)
    return reply.finish_reason, ToolReply.from_text("".join(reply.tokens))


async def test_a_tool_call_is_a_finished_reply(serve, pool_of, kind):
    server = serve(kind=kind)
    pool = await pool_of(server, needs=COT)
    server.requests.clear()
    assert await ask(pool, stop=("seat",)) == ("eos", ToolReply("", (CALL,)))
    [request] = server.requests
    assert json.dumps(request.body["tools"]) == json.dumps(TOOLS)
    assert (request.body["temperature"], request.body["model"]) == (
        0,
        "tgi" if kind == "tgi" else SMOL,
    )
    assert (await ask(pool, sampling=Sampling(2**40, 0.5)))[1].calls == (CALL,)
    assert 0 <= server.requests[-1].body["seed"] < 2**32
    assert (await ask(pool, max_tokens=3))[0] == "length"


async def test_without_a_parser_there_is_no_call(serve, pool_of, kind, warnings):
    pool = await pool_of(serve(kind=kind, tool_parser=False), needs=COT)
    expected = ("refusal", None) if kind == "vllm" else ("eos", ToolReply(WRITTEN, ()))
    assert [await ask(pool), await ask(pool)] == [expected] * 2
    assert ["--tool-call-parser NAME" in each for each in warnings] == [True] * (kind == "vllm")


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (500, "tools param requires --jinja flag"),
        (500, "The model produced output that does not match the expected peg-native format"),
        (422, "Tool error: Failed to parse generated text: EOF while parsing"),
        (400, "Failed to call a function. Please adjust your prompt."),
    ],
)
@pytest.mark.parametrize("kind", ["tgi", "chat"])
async def test_a_parser_s_error_is_the_response(serve, pool_of, kind, status, message):
    server = serve(kind=kind)
    pool = await pool_of(server, needs=COT)
    server.requests.clear()
    server.rewrite = lambda *_: (status, {"error": message})
    assert await ask(pool) == ("refusal", None)
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", [SMOL, "model.gguf"])
async def test_tools_that_llama_server_would_drop_are_refused(serve, pool_of, warnings, name):
    server = serve(kind="llama.cpp", model_id=name, template_has_tools=False)
    assert await ask(await pool_of(server, needs=COT)) == ("refusal", None)
    assert "--chat-template-file" in warnings[0]


async def test_a_bad_schema_is_the_question_s_error(serve, pool_of):
    server = serve(kind="chat")
    pool = await pool_of(server, needs=COT)
    server.rewrite = lambda *_: (400, {"error": "Invalid schema for function 'book'"})
    with pytest.raises(QuestionError, match="Invalid schema"):
        await ask(pool)


@pytest.mark.parametrize(
    ("kind", "field"), [("tgi", "model"), ("vllm", "model"), ("sglang", "lora_path")]
)
async def test_the_adapter_makes_the_call(serve, pool_of, kind, field):
    adapted = ScriptedModel(smol_tokenizer(), lambda prompt, response: not response and {"No": 0.5})
    server = serve(kind=kind, adapters={"sums": adapted})
    pool = await pool_of(server, needs=COT, adapter="sums")
    assert await ask(pool) == ("eos", ToolReply("No", ()))
    assert server.requests[-1].body[field] == "sums"


async def test_it_cannot_be_scored_or_continued(serve, pool_of):
    pool = await pool_of(serve(kind="vllm"), needs=COT)
    prompt = tool_prompt(pool)
    for call in (pool.score(prompt, (5,)), pool.generate(prompt, (5,), max_tokens=1)):
        with pytest.raises(QuestionError, match="--method cot"):
            await call


@pytest.mark.parametrize("arguments", [{"seat": 4}, '{"seat": 4}'])
def test_openai_s_message_reads_as_ours_does(arguments):
    call = {"function": {"name": "book", "arguments": arguments}}
    reply = ToolReply.from_text(json.dumps({"content": None, "tool_calls": [call]}))
    assert reply == ToolReply.from_text(reply.as_text()) == ToolReply("", (CALL,))
    assert not any(map(ToolReply.from_text, (WRITTEN, "[]", "{}", '{"tool_calls": [1]}')))
