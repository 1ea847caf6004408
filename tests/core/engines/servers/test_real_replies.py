"""Against replies recorded from vLLM and llama-server, with SmolLM2-135M-Instruct in float32."""

import httpx2
import pytest

from tests.core.engines.servers.recording import read, replay
from tests.standins import smol_tokenizer

pytestmark = pytest.mark.anyio


async def test_both_servers_replies_read_as_one_model():
    vllm, llama = await replay("vllm"), await replay("llama.cpp")
    for call in ("path", "score", "top"):
        assert llama[call].token_ids == vllm[call].token_ids
        assert llama[call].top_token_ids == vllm[call].top_token_ids
        assert llama[call].probabilities == pytest.approx(vllm[call].probabilities, rel=0.01)
    assert vllm["score"].top_token_ids != vllm["score"].token_ids
    assert llama["split"].token_ids == vllm["split"].token_ids
    last = pytest.approx(vllm["split"].probabilities[-1], rel=0.01)
    assert llama["split"].probabilities == [None, None, last]


async def test_what_they_say_of_themselves_is_read():
    vllm, llama = (await replay("vllm"))["info"], (await replay("llama.cpp"))["info"]
    assert (vllm.context, llama.context) == (2048, 2048)
    assert vllm.served.server_version in vllm.served.fingerprint
    assert llama.served.quantization == "32-bit weights"


async def test_the_chat_route_gives_the_same_path_as_text():
    chat, path = (await replay("chat"))["path"], (await replay("vllm"))["path"]
    assert chat.tokens == smol_tokenizer().pieces(path.token_ids)
    assert chat.probabilities == pytest.approx(path.probabilities, rel=0.01)
    assert chat.generated_tokens == 6


def shape(value, path=""):
    """Each place in a reply with the type found there. Token ids as keys count as one."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from shape(inner, f"{path}.{'ID' if key[-1].isdigit() else key}")
    elif isinstance(value, list):
        for inner in value:
            yield from shape(inner, f"{path}[]")
    elif value is not None:
        yield path, type(value)


@pytest.mark.parametrize(
    ("recorded", "kind"), [("vllm", "vllm"), ("llama.cpp", "llama.cpp"), ("chat", "llama.cpp")]
)
def test_a_stand_in_says_nothing_that_the_real_server_does_not(serve, recorded, kind):
    exchanges = read(recorded)
    [card] = exchanges[0]["reply"]["data"]
    server = serve(kind=kind, model_id=card["id"], fingerprint="some")
    real, own = set(), set()
    with httpx2.Client(base_url=server.url, trust_env=False) as client:
        for route, body, reply in (each.values() for each in exchanges):
            answer = client.request("POST" if body else "GET", route, json=body)
            real |= set(shape(reply, route))
            own |= set(shape(answer.raise_for_status().json(), route))
    assert own <= real
