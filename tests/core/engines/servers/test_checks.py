import copy
from dataclasses import replace

import pytest

from ppcv.core.engines.protocol import ModelInfo
from ppcv.core.engines.servers import diagnose, served_tokenizer
from ppcv.core.engines.servers.server import Description
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.settings import ModelSettings
from tests.core.engines.servers.common import COT, NEEDS, solve
from tests.standins import SMOL, SMOL_SHA, ScriptedModel, SimulatedModel, smol_tokenizer
from tests.standins import tgi as tgi_standin
from tests.standins.sentencepiece import save_sentencepiece

pytestmark = pytest.mark.anyio
KEY = "sk-very-secret"


@pytest.fixture(autouse=True)
def _no_reloading(monkeypatch):
    load = served_tokenizer.Tokenizer
    monkeypatch.setattr(
        served_tokenizer,
        "Tokenizer",
        lambda name, **options: smol_tokenizer() if name == SMOL else load(name, **options),
    )


async def findings(*servers, needs=NEEDS, **settings):
    model = ModelSettings(server=[server.url for server in servers], **settings)
    return await diagnose(model, needs=needs)


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/"])
async def test_the_kind_is_detected(serve, pool_of, kind, suffix):
    pool = await pool_of(server=serve(kind=kind).url + suffix)
    assert pool.info == ModelInfo(kind, SMOL, None if kind == "vllm" else SMOL_SHA)
    assert pool.capacity == 128


async def test_the_rust_front_end_is_vllm(serve, pool_of):
    assert (await pool_of(serve(kind="vllm", owned_by="vllm-frontend-rs"))).info.engine == "vllm"


async def test_a_server_may_add_a_bos_that_the_tokenizer_does_not(serve, pool_of, kind, tmp_path):
    theirs = Tokenizer(save_sentencepiece(tmp_path / "theirs"))
    ours = save_sentencepiece(tmp_path / "ours", adds_bos=False)
    server = serve(ScriptedModel(theirs, lambda *_: None), kind=kind)
    pool = await pool_of(server, tokenizer=ours)
    prompt = pool.tokenizer.chat_prompt([{"role": "user", "content": "Hi"}])
    await pool.generate(prompt, (), max_tokens=1)
    assert prompt.token_ids.count(1) == 1
    assert server.requests[-1].prompt_tokens == len(prompt.token_ids)


async def test_a_server_given_ids_may_read_control_tokens_as_text(serve, pool_of, model):
    """As vLLM does with mistral-common's tokenizer."""
    literal = copy.copy(model)
    literal.distributions, literal.tokenizer = model.distributions, copy.copy(model.tokenizer)
    literal.tokenizer.encode = lambda text: model.tokenizer.encode(text.replace("<|", "< |"))
    await pool_of(serve(literal, kind="vllm"))
    with pytest.raises(InputError, match="other tokens"):
        await pool_of(serve(literal, kind="tgi"))


async def test_checks_outlast_a_flaky_server_and_generate_one_token(serve, kind):
    server = serve(kind=kind, fail_rate=0.2, noise=0.2)
    for _ in range(8):
        checks = await findings(server)
        assert [check.name for check in checks if check.is_ok] == [
            *("reachable", "key accepted", "model", "context"),
            *("tokenizer", "prefill logprobs", "top logprobs"),
        ]
    assert server.failures
    assert {request.generated_tokens for request in server.requests} == {1}


@pytest.mark.parametrize(
    ("options", "settings", "remedy"),
    [
        ({"prefill_logprobs": False}, {}, "--enable-prefill-logprobs"),
        ({"prefill_logprobs": False, "kind": "vllm"}, {}, "--method cot"),
        ({"prefill_logprobs": False, "kind": "sglang"}, {}, "--method cot"),
        ({"shifts_batched_prefill": True, "token_seconds": 0.1}, {}, "--max-batch-size 1"),
        ({"max_top_tokens": 5}, {}, "--max-top-n-tokens 10"),
        ({"max_top_tokens": 5, "kind": "vllm"}, {}, "--max-logprobs 10"),
        ({"max_input_tokens": 300}, {}, "--max-input-tokens"),
        ({"max_total_tokens": 300, "kind": "vllm"}, {}, "--max-model-len"),
        ({"max_total_tokens": 300, "kind": "sglang"}, {}, "--context-length"),
        ({"model_id": "/data/model"}, {}, "--tokenizer"),
        ({"model_id": "./model"}, {}, "--tokenizer"),
        ({"api_key": KEY}, {}, "wants a key.*PPCV_API_KEY"),
        ({}, {"model": "other/model"}, "not 'other/model'. Leave out --model"),
        ({"offset": 20, "kind": "vllm"}, {}, "--logprobs-mode"),
        ({"offset": -100, "kind": "vllm"}, {}, "--logprobs-mode"),
        ({}, {"adapter": "sums"}, "--lora-adapters"),
        ({"kind": "vllm"}, {"adapter": "sums"}, "--lora-modules"),
        ({"kind": "sglang"}, {"adapter": "sums"}, "--lora-paths"),
    ],
)
async def test_a_failure_names_its_remedy(serve, pool_of, options, settings, remedy):
    with pytest.raises(InputError, match=remedy):
        await pool_of(serve(**options), **settings)


async def test_diagnose_goes_past_the_first_failure(serve):
    server = serve(prefill_logprobs=False, max_top_tokens=5, max_input_tokens=300)
    checks = await findings(server, model="other/model", adapter="sums")
    failed = [check.name for check in checks if not check.is_ok]
    assert failed == ["model", "context", "adapter", "prefill logprobs", "top logprobs"]


async def test_plain_decoding_needs_no_launch_flags(serve, pool_of):
    server = serve(prefill_logprobs=False, max_top_tokens=5, max_input_tokens=300)
    [reply] = await solve(await pool_of(server, needs=COT), 1)
    assert reply.finish_reason == "eos"


async def test_a_long_response_must_fit_the_input_limit_even_without_the_probe(serve, pool_of):
    with pytest.raises(InputError, match="--max-input-tokens"):
        await pool_of(serve(max_input_tokens=1024), needs=replace(COT, max_tokens=2000))


async def test_tokenizer_serves_for_a_local_path(serve, pool_of):
    pool = await pool_of(serve(model_id="/data/model", model_sha=None), tokenizer=SMOL)
    assert (pool.info.name, pool.info.revision) == ("/data/model", None)


async def test_another_tokenizer_is_refused(serve, pool_of, kind, tmp_path):
    with pytest.raises(InputError, match=r"other tokens.*--tokenizer"):
        await pool_of(serve(kind=kind), tokenizer=save_sentencepiece(tmp_path))


@pytest.mark.parametrize(("commit", "loaded"), [("a" * 40, "a" * 40), ("b" * 40, None)])
def test_the_tokenizer_is_loaded_at_the_revision_if_that_exists(monkeypatch, commit, loaded):
    def load(name, revision=None):
        if revision == "b" * 40:
            raise InputError("no such revision")
        return revision

    monkeypatch.setattr(served_tokenizer, "Tokenizer", load)
    description = Description("tgi", "owner/model", "owner/model", commit)
    assert served_tokenizer.load_tokenizer(description, None) == loaded


async def test_the_adapter_answers(serve, pool_of, kind):
    server = serve(kind=kind, adapters={"sums": SimulatedModel(smol_tokenizer(), weights=1)})
    adapted = await pool_of(server, adapter="sums")
    assert adapted.info.adapter == "sums"
    assert await solve(adapted, 1) != await solve(await pool_of(server), 1)


async def test_an_absent_server_is_no_wrong_setting(serve, pool_of):
    server = serve()
    server.stop()
    with pytest.raises(PpcvError, match=f"{server.url} does not answer") as raised:
        await pool_of(server)
    assert raised.value.exit_code == 1
    assert "outage_timeout" not in str(raised.value)
    assert [(check.name, check.is_ok) for check in await findings(server)] == [("reachable", False)]


async def test_something_else_at_the_url_is_refused(serve, pool_of):
    with pytest.raises(InputError, match=r"no inference server.*OpenAI-compatible"):
        await pool_of(server=serve().url + "/docs")


@pytest.mark.parametrize("other", [{"model_id": "a/b"}, {"model_sha": "1" * 40}, {"kind": "vllm"}])
async def test_replicas_must_serve_one_model(serve, pool_of, other):
    with pytest.raises(InputError, match="same model"):
        await pool_of(serve(), serve(**other))


async def test_the_key_is_sent(serve, pool_of, kind, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", KEY + "\n")
    server = serve(kind=kind, api_key=KEY)
    await solve(await pool_of(server, api_key_env="OTHER_KEY"), 1)
    assert server.authorizations == {f"Bearer {KEY}"}


async def test_a_wrong_key_is_found_and_not_shown(serve, kind, monkeypatch):
    monkeypatch.setenv("PPCV_API_KEY", KEY)
    checks = await findings(serve(kind=kind, api_key="another"))
    assert [check.name for check in checks if not check.is_ok] == ["key accepted"]
    assert KEY not in repr(checks)


async def test_an_unsendable_key_is_not_shown(serve, pool_of, monkeypatch):
    monkeypatch.setenv("PPCV_API_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError, match="line break") as raised:
        await pool_of(serve())
    assert KEY not in str(raised.value)


async def test_a_key_that_the_server_echoes_is_not_shown(serve, pool_of, monkeypatch):
    monkeypatch.setenv("PPCV_API_KEY", KEY)
    error = tgi_standin.error
    monkeypatch.setattr(tgi_standin, "error", lambda status, _: error(status, f"\x1b[2Jsaw {KEY}"))
    with pytest.raises(InputError, match=r"HTTP 422: \[2Jsaw \[key\]"):
        await pool_of(serve(fault=lambda body: 422))


async def test_the_hub_token_is_never_sent(serve, pool_of, kind, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    server = serve(kind=kind)
    await solve(await pool_of(server), 1)
    assert server.authorizations == {None}


async def test_offline_mode_does_not_block_the_server(serve, pool_of, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    [reply] = await solve(await pool_of(serve()), 1)
    assert reply.finish_reason == "eos"
