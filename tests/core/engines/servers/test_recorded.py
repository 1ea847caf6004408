"""Against TGI's own recorded replies and OpenAPI schema, where those are at hand."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import httpx2
import jsonschema
import pytest

from ppcv.core.engines.protocol import Prompt, Sampling
from ppcv.core.engines.servers.server import Description
from ppcv.core.engines.servers.tgi import Tgi
from ppcv.core.model.errors import InputError
from tests.core.engines.servers.common import chat
from tests.standins import SimulatedModel, smol_tokenizer

RECORDED = Path(__file__).parents[5] / "shared" / "tgi"
pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(not RECORDED.is_dir(), reason="no recordings in ../shared/tgi"),
]


def recordings():
    for path in sorted(RECORDED.glob("*.json")):
        if path.name != "openapi.json":
            found = json.loads(path.read_text(encoding="utf-8"))
            for reply in found if isinstance(found, list) else [found]:
                yield pytest.param(reply, id=path.stem)


def replaying(reply):
    async def post(url, **request):
        return httpx2.Response(200, json=reply, request=httpx2.Request("POST", url))

    transport = SimpleNamespace(subject="The server", url="http://tgi", post=post)
    # The recordings come from many models, whose tokenizers matter to none of this.
    tokenizer = SimpleNamespace(
        end_token_ids=(),
        continuation_text=lambda token_ids: "",
        continued=lambda prompt, prefix: ("a", False),
    )
    return Tgi(transport, Description("tgi", "model", "model"), tokenizer, None)


def probabilities(tokens):
    return [None if each["logprob"] is None else math.exp(each["logprob"]) for each in tokens]


@pytest.mark.parametrize("recorded", list(recordings()))
async def test_a_recorded_reply_parses(recorded):
    details, tgi = recorded["details"], replaying(recorded)
    reply = await tgi.generate(Prompt("a", (1,)), (), 100, None)
    assert reply.token_ids == [token["id"] for token in details["tokens"]]
    assert reply.probabilities == pytest.approx(probabilities(details["tokens"]))
    assert (reply.finish_reason == "eos") == (details["finish_reason"] == "eos_token")

    prefill = tuple(token["id"] for token in details["prefill"])
    scoring = tgi.score(Prompt("a", prefill[:1]), prefill[1:])
    if len(prefill) < 2:
        with pytest.raises(InputError, match="--enable-prefill-logprobs"):
            await scoring
    else:
        assert (await scoring).probabilities == pytest.approx(probabilities(details["prefill"][1:]))


async def test_requests_fit_the_schema(serve, pool_of):
    components = json.loads((RECORDED / "openapi.json").read_text(encoding="utf-8"))["components"]
    for name in ("GenerateRequest", "GenerateParameters"):
        components["schemas"][name]["additionalProperties"] = False
    schema = {"$ref": "#/components/schemas/GenerateRequest", "components": components}
    server = serve(adapters={"sums": SimulatedModel(smol_tokenizer(), weights=1)})
    bodies = []
    server.fault = bodies.append
    pool = await pool_of(server, adapter="sums")
    await pool.generate(chat("Hi"), (260,), max_tokens=3)
    await pool.generate(chat("Hi"), (), max_tokens=3, sampling=Sampling(7, 0.8))
    for body in bodies:
        jsonschema.validate(body, schema)
    assert {key for body in bodies for key in body.get("parameters", ())} == {
        *("adapter_id", "decoder_input_details", "details", "do_sample", "max_new_tokens"),
        *("seed", "temperature", "top_k", "top_n_tokens"),
    }
