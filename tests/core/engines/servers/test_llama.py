"""The probe by following, against a server that scores in one call."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ppcv.core.engines.identity import ask_canaries
from ppcv.core.model.errors import InputError
from tests.core.engines.servers.common import chat, prompts, solve
from tests.core.engines.servers.test_wire import ids, reciting
from tests.standins import SimulatedModel, smol_tokenizer

pytestmark = pytest.mark.anyio


@pytest.fixture
async def both(serve, pool_of):
    return [await pool_of(serve(kind=kind)) for kind in ("llama.cpp", "vllm")]


@settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(changes=st.dictionaries(st.integers(0, 18), st.sampled_from(ids(" the", " zebra", "."))))
async def test_following_gives_the_one_call_probe(both, changes):
    [prompt] = prompts(1)
    path = (await both[0].generate(prompt, (), max_tokens=50)).token_ids
    changed = tuple(changes.get(position, token_id) for position, token_id in enumerate(path))
    assert await both[0].score(prompt, changed) == await both[1].score(prompt, changed)


async def test_a_path_that_is_followed_takes_few_calls_and_wastes_nothing(serve, pool_of):
    server = serve(SimulatedModel(smol_tokenizer(), length=600), kind="llama.cpp")
    pool, [prompt] = await pool_of(server), prompts(1)
    path = (await pool.generate(prompt, (), max_tokens=600)).token_ids
    server.requests.clear()
    assert (await pool.score(prompt, tuple(path))).top_token_ids == path
    assert len(server.requests) == 8
    assert sum(request.generated_tokens for request in server.requests) == 600


async def test_split_characters_shift_no_probability(serve, pool_of):
    said = ids(" ok🙂 b🙂 c")
    pool = await pool_of(serve(reciting(smol_tokenizer(), said), kind="llama.cpp"))
    generated = await pool.generate(chat("Hi"), (), max_tokens=len(said))
    is_whole = [
        not smol_tokenizer().ends_inside_character(said[:n]) for n in range(1, len(said) + 1)
    ]
    assert not all(is_whole)
    assert generated.probabilities == [pytest.approx(0.9) if each else None for each in is_whole]
    assert (await pool.score(chat("Hi"), said)).probabilities == pytest.approx([0.9] * len(said))
    for start in range(len(said)):
        rest = await pool.generate(chat("Hi"), said[:start], max_tokens=20)
        assert tuple(rest.token_ids[:-1]) == said[start:]


async def test_it_is_sent_no_more_than_it_has_slots(serve, pool_of):
    assert (await pool_of(serve(kind="llama.cpp", slots=4))).capacity == 4


async def test_fewer_are_sent_at_once_where_the_slots_share_their_context(serve, pool_of):
    server = serve(kind="llama.cpp", slots=4, token_seconds=0.001)
    pool = await pool_of(server)
    clean = await solve(pool, 40)
    server.shared_context = len(prompts(1)[0].token_ids) * 3 // 2
    assert await solve(pool, 40) == clean
    assert 0 < server.failures < 20


async def test_canaries_skip_its_cache_and_other_texts_follow_its_launch_flags(serve, pool_of):
    server = serve(kind="llama.cpp")
    pool = await pool_of(server)
    server.requests.clear()
    await ask_canaries(pool, pool.tokenizer)
    await solve(pool, 1)
    assert [each.body.get("cache_prompt") for each in server.requests] == [False] * 8 + [None]


async def test_an_adapter_is_not_ignored(serve, pool_of):
    with pytest.raises(InputError, match="--lora and leave out --adapter"):
        await pool_of(serve(kind="llama.cpp"), adapter="sums")
