"""Stop strings, top_p, plain text and conversations, on every kind of server."""

from dataclasses import replace

import pytest

from ppcv.core.engines.protocol import Sampling
from ppcv.core.engines.responses import generate_response
from ppcv.core.model.errors import InputError
from tests.core.engines.servers.common import COT
from tests.standins import ScriptedModel, smol_tokenizer

pytestmark = pytest.mark.anyio

SAID = "It is 4.\nQuestion: What is next? Nothing."
TOKENS = smol_tokenizer().encode(SAID)


def recite(prompt, response):
    pieces = smol_tokenizer().pieces(TOKENS)
    said = ["".join(pieces[:count]) for count in range(len(pieces))]
    return {TOKENS[said.index(response)]: 0.6, " apple": 0.3} if response in said else None


@pytest.fixture(params=["tgi", "vllm", "sglang", "llama.cpp", "chat"])
def server(request, serve):
    return serve(ScriptedModel(smol_tokenizer(), recite), kind=request.param)


async def respond(pool, stop=(), prefix=(), sampling=None):
    prompt = pool.tokenizer.chat_prompt([{"role": "user", "content": "Sum?"}])
    prompt = replace(prompt, stop=stop)
    return await generate_response(
        pool, pool.tokenizer, prompt, prefix, max_tokens=30, sampling=sampling
    )


@pytest.mark.parametrize(
    ("stop", "text"),
    [
        (("\nQuestion:",), "It is 4."),
        (("\nQuest",), "It is 4."),
        (("estion",), "It is 4.\nQu"),
        (("next", "4"), "It is "),
        (("z", "y", "w", "v", "."), "It is 4"),
        (("It",), ""),
        (("never",), SAID),
    ],
)
async def test_a_response_ends_before_the_first_stop_string(server, pool_of, stop, text):
    reply = await respond(await pool_of(server, needs=COT), stop)
    pieces = reply.tokens or smol_tokenizer().pieces(reply.token_ids)
    assert "".join(pieces[:-1] if reply.finish_reason == "eos" else pieces) == text
    assert reply.finish_reason in ("eos", "stop")
    assert len(pieces) == len(reply.token_ids) == len(reply.probabilities)


async def test_the_server_is_spared_what_follows_a_stop_string(server, pool_of):
    await respond(await pool_of(server, needs=COT), ("\nQuestion:",))
    assert server.requests[-1].generated_tokens == 8


async def test_a_stop_string_that_began_in_the_prefix_ends_a_rollout(serve, pool_of, kind):
    pool = await pool_of(serve(ScriptedModel(smol_tokenizer(), recite), kind=kind))
    reply = await respond(pool, ("\nQuestion:",), TOKENS[:6])
    assert (reply.token_ids, reply.tokens) == (list(TOKENS[6:8]), ["", ""])
    assert (reply.finish_reason, reply.generated_tokens) == ("stop", len(TOKENS) - 6 + 1)


async def test_top_p_reaches_the_server(server, pool_of):
    pool = await pool_of(server, needs=COT)

    async def first_tokens(top_p):
        replies = [await respond(pool, sampling=Sampling(n, 1.0, top_p=top_p)) for n in range(8)]
        return {reply.token_ids[0] for reply in replies}

    assert len(await first_tokens(0.5)) == 1
    assert len(await first_tokens(1.0)) == 2


async def test_a_conversation_arrives_whole(server, pool_of):
    pool = await pool_of(server, needs=COT)
    roles = ("system", "user", "assistant", "user")
    turns = [{"role": role, "content": f"Turn {n}"} for n, role in enumerate(roles)]
    await pool.generate(pool.tokenizer.chat_prompt(turns), (), max_tokens=1)
    assert server.requests[-1].prompt_tokens == len(smol_tokenizer().chat_prompt(turns).token_ids)


async def test_text_goes_as_written_or_is_refused(server, pool_of):
    pool, turns = await pool_of(server, needs=COT), [{"role": "user", "content": "Q: 2+2\nA:"}]
    if server.kind == "chat":
        with pytest.raises(InputError, match="chat = false"):
            pool.tokenizer.chat_prompt(turns, use_template=False)
    else:
        await pool.generate(pool.tokenizer.chat_prompt(turns, use_template=False), (), max_tokens=1)
        assert server.requests[-1].prompt_tokens == len(smol_tokenizer().encode("Q: 2+2\nA:"))
