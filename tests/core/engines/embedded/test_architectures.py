"""Small models with random weights, on each device at hand. Nothing is downloaded."""

import asyncio
import random
from dataclasses import replace

import pytest

torch = pytest.importorskip("torch", reason="needs the extra `local`")

import transformers
from tokenizers import Tokenizer, models

from ppcv.core.engines.embedded import EmbeddedEngine
from ppcv.core.engines.embedded.batches import PackedBatch, SingleBatch
from ppcv.core.engines.embedded.linear import HalfLinear
from ppcv.core.engines.embedded.rows import TopTokensRow
from ppcv.core.engines.protocol import Prompt, Sampling
from ppcv.core.model.errors import InputError, QuestionError
from tests.core.engines.embedded.common import assert_greedy, assert_scored, together

WORDS = 128
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
GROUPED = SIZES | {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}
ARCHITECTURES = {
    "llama": (GROUPED, PackedBatch),
    "qwen3": (GROUPED, PackedBatch),
    "mistral": (GROUPED | {"sliding_window": 16}, PackedBatch),
    "gpt2": (SIZES, PackedBatch),
    # Soft-capped attention cannot be packed.
    "gemma2": (GROUPED | {"sliding_window": 16}, SingleBatch),
}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PLACES = [
    pytest.param("cpu", "float32", 1e-4),
    pytest.param("cuda", "float32", 1e-4, marks=needs_cuda),
    pytest.param("cuda", "bfloat16", 0.03, marks=needs_cuda),
]


def save_model(folder, kind, dtype="float32"):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=WORDS,
        max_position_embeddings=1024,
        initializer_range=0.1,
        bos_token_id=None,
        pad_token_id=None,
        eos_token_id=0,
        **ARCHITECTURES[kind][0],
    )
    transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(WORDS)}, unk_token="w1"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="w0").save_pretrained(
        folder
    )
    return str(folder)


def branching_prompts():
    """Prompts that share trunks of many lengths; one is longer than a step can read."""
    draws = random.Random(0)
    trunks = [draws.choices(range(2, WORDS), k=length) for length in (3, 40, 90, 600)]
    stems = [trunk[: draws.randint(len(trunk) * 9 // 10, len(trunk))] for trunk in trunks * 4]
    return [Prompt("", (*stem, draws.randrange(2, WORDS))) for stem in stems]


@pytest.mark.parametrize(("device", "dtype", "tolerance"), PLACES)
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_changing_batch_gives_the_plain_models_results(tmp_path, kind, device, dtype, tolerance):
    name = save_model(tmp_path, kind, dtype)
    engine = EmbeddedEngine(name, device=device, max_rows=6)
    assert isinstance(engine.batch, ARCHITECTURES[kind][1])
    prompts = branching_prompts()
    replies = together(
        call
        for number, prompt in enumerate(prompts)
        for call in (
            engine.generate(prompt, (), max_tokens=1 + 2 * number),
            engine.score(prompt, prompts[1].token_ids[: 1 + number]),
            engine.top_tokens(prompt, (), count=3),
        )
    )
    asyncio.run(engine.close())
    plain = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_kernels=False)
    plain.to(device)
    for number, prompt in enumerate(prompts):
        generated, scored, top = replies[3 * number : 3 * number + 3]
        assert_greedy(generated, plain, prompt.token_ids, tolerance)
        assert_scored(scored, plain, prompt.token_ids, tolerance)
        assert top.probabilities[0] == pytest.approx(generated.probabilities[0], abs=tolerance)
        has_ended = generated.token_ids[-1] == 0
        assert generated.finish_reason == ("eos" if has_ended else "length")
        assert has_ended or len(generated.token_ids) == 1 + 2 * number


@pytest.mark.parametrize(
    ("stored", "claimed"), [("bfloat16",) * 2, ("float16",) * 2, ("float32", "bfloat16")]
)
def test_half_precision_weights_stay_small_and_give_float32_results(tmp_path, stored, claimed):
    name, config = save_model(tmp_path, "llama", stored), tmp_path / "config.json"
    config.write_text(config.read_text().replace(f'"{stored}"', f'"{claimed}"'))
    engine, prompt = EmbeddedEngine(name, device="cpu"), branching_prompts()[2]
    [reply] = together([engine.generate(prompt, (), max_tokens=8)])
    asyncio.run(engine.close())
    plain = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype="float32", use_kernels=False
    )
    assert_greedy(reply, plain, prompt.token_ids, 1e-5)
    assert (engine.info.is_exact, engine.info.served.dtype) == (True, "float32")
    can_be_half = stored == claimed and "fbgemm" in torch.backends.quantized.supported_engines
    assert isinstance(engine.batch._model.lm_head, HalfLinear) == can_be_half


def test_questions_with_tools_are_refused(engine):
    prompt = engine.tokenizer.chat_prompt([{"role": "user", "content": "w5"}], tools=[{"a": 1}])
    with pytest.raises(InputError, match="Give --server"):
        together([engine.generate(prompt, (), max_tokens=1)])


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """On the GPU, if there is one."""
    engine = EmbeddedEngine(save_model(tmp_path_factory.mktemp("llama"), "llama"))
    yield engine
    asyncio.run(engine.close())


def test_a_sample_depends_on_its_seed_and_not_on_its_batch(engine):
    prompt = branching_prompts()[1]

    def samples(seeds):
        calls = (engine.generate(prompt, (), max_tokens=8, sampling=Sampling(s, 1)) for s in seeds)
        return [tuple(reply.token_ids) for reply in together(calls)]

    batched = samples(range(4))
    assert len(set(batched)) == 4
    assert samples([2]) == [batched[2]]


def test_a_narrow_nucleus_leaves_only_the_likeliest_token(engine):
    prompt = branching_prompts()[1]
    samplings = (None, Sampling(1, 1, top_p=1e-6), Sampling(1, 1, top_p=1))
    calls = (engine.generate(prompt, (), max_tokens=8, sampling=each) for each in samplings)
    greedy, narrow, wide = (reply.token_ids for reply in together(calls))
    assert greedy == narrow != wide


def test_a_row_ends_at_a_stop_string_that_began_in_its_prefix(engine):
    prompt = branching_prompts()[1]
    path = together([engine.generate(prompt, (), max_tokens=8)])[0].token_ids
    prompt = replace(prompt, stop=(engine.tokenizer.continuation_text(path[:4]),))
    [reply] = together([engine.generate(prompt, tuple(path[:2]), max_tokens=6)])
    assert (reply.token_ids, reply.finish_reason) == (path[2:4], "stop")


def test_a_request_beyond_the_context_fails_alone(engine):
    prompt = Prompt("", (5,) * 1020)
    with pytest.raises(QuestionError, match=r"need 1030 tokens.*holds 1024"):
        together([engine.generate(prompt, (), max_tokens=10)])
    assert together([engine.generate(prompt, (), max_tokens=1)])[0].token_ids


def test_a_long_row_waits_until_the_short_ones_leave_it_memory(engine, monkeypatch):
    batch, short, long = engine.batch, TopTokensRow([5] * 10, 1), TopTokensRow([6] * 900, 1)
    monkeypatch.setattr(batch, "_slot_budget", 1000 * batch._slots.bytes_per_token)
    assert batch.has_room(long)
    monkeypatch.setattr(batch, "rows", [short])
    assert (batch.has_room(short), batch.has_room(long)) == (True, False)


def test_prefixes_are_kept_only_once_requests_branch(tmp_path):
    engine = EmbeddedEngine(save_model(tmp_path, "llama"))
    kept = []
    for sampling in (None, Sampling(0, 1)):
        prompts = [Prompt("", (first,) * 20) for first in range(2, 14)]
        together(engine.generate(each, (), max_tokens=2, sampling=sampling) for each in prompts)
        kept.append(len(engine.batch._prefixes._sorted))
    asyncio.run(engine.close())
    assert kept == [4, 12]


def test_a_bad_device_is_explained(tmp_path):
    with pytest.raises(InputError, match="Use cpu, cuda or mps"):
        EmbeddedEngine(str(tmp_path), device="graphics")
