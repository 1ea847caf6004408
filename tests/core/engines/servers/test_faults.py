import asyncio

import pytest

from ppcv.core.engines.servers.faults import TRIES
from ppcv.core.model.errors import InputError, OutageError, PpcvError, QuestionError
from tests.core.engines.servers.common import chat, prompts, solve, until

pytestmark = pytest.mark.anyio


async def test_one_call_in_five_failing_loses_nothing(serve, pool_of, kind):
    server = serve(kind=kind)
    pool = await pool_of(server)
    clean = await solve(pool, 200)
    server.fail_rate = 0.2
    assert await solve(pool, 200) == clean
    assert server.failures > 30


@pytest.mark.parametrize("fault", [408, 424, 429, 500, 502, 503, "reset", "garble", "hang"])
async def test_a_passing_fault_is_retried(serve, pool_of, fault):
    server = serve()
    pool = await pool_of(server, limits={"request_timeout": 0.5})
    clean = await solve(pool, 1)
    faults = [fault]
    server.fault = lambda body: faults.pop() if faults else None
    assert await solve(pool, 1) == clean
    assert server.failures == 1


@pytest.mark.parametrize("status", [400, 413, 422])
async def test_an_invalid_request_is_not_retried(serve, pool_of, status):
    server = serve()
    pool = await pool_of(server)
    server.fault = lambda body: status
    with pytest.raises(QuestionError, match=f"HTTP {status}: a fault made on purpose"):
        await solve(pool, 1)
    assert server.failures == 1


@pytest.mark.parametrize("words", [380, 600])
async def test_a_question_that_does_not_fit_is_an_error(serve, pool_of, kind, words):
    pool = await pool_of(serve(kind=kind, max_total_tokens=420))
    with pytest.raises(QuestionError):
        await pool.generate(chat(" word" * words), (), max_tokens=50)


@pytest.mark.parametrize("fault", [424, 429, "reset"])
async def test_a_request_that_always_fails_is_its_own_error(serve, pool_of, fault, warnings):
    server = serve()
    pool = await pool_of(server)
    server.fault = lambda body: fault if "Box 1 " in body["inputs"] else None
    with pytest.raises(QuestionError, match="answers others"):
        await solve(pool, 1)
    assert server.failures == TRIES
    assert not warnings


@pytest.mark.parametrize("fault", ["crash", 404, 429, 500, 503, "garble", "hang"])
async def test_a_server_that_stays_down_fails_every_call(serve, pool_of, fault):
    server = serve()
    limits = {"concurrency": 4, "request_timeout": 0.5, "outage_timeout": 0.3}
    pool = await pool_of(server, limits=limits)
    server.fault = lambda body: fault
    if fault == "crash":
        server.stop()
    calls = (pool.generate(prompt, (), max_tokens=5) for prompt in prompts(20))
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(error) for error in errors} == {OutageError}
    assert server.url in str(errors[0])


async def test_a_restart_is_waited_out(serve, pool_of, kind, warnings):
    server = serve(kind=kind)
    pool = await pool_of(server, limits={"concurrency": 8})
    clean = await solve(pool, 30)
    server.token_seconds = 10
    work = asyncio.ensure_future(solve(pool, 30))
    await until(lambda: server.in_flight == 8)
    server.stop()
    await until(lambda: warnings)
    server.token_seconds = 0
    server.start()
    assert await work == clean
    assert "answers again" in warnings[-1]


async def test_a_server_that_returns_as_another_model_is_not_used(serve, pool_of, warnings):
    server = serve()
    pool = await pool_of(server, limits={"outage_timeout": 1.5})
    server.stop()
    work = asyncio.ensure_future(solve(pool, 3))
    await until(lambda: warnings)
    server.model_sha = "1" * 40
    server.start()
    with pytest.raises(OutageError, match="same model"):
        await work


async def test_a_key_refused_midway_is_fatal(serve, pool_of):
    server = serve()
    pool = await pool_of(server)
    server.api_key = "changed"
    with pytest.raises(PpcvError, match="PPCV_API_KEY") as raised:
        await solve(pool, 1)
    assert not isinstance(raised.value, QuestionError)


async def test_an_empty_prefill_midway_is_fatal(serve, pool_of, kind):
    server = serve(kind=kind)
    pool = await pool_of(server)
    server.prefill_logprobs = False
    with pytest.raises(InputError, match="method needs"):
        await pool.score(chat("Hello"), (260,))


async def test_calls_go_in_order_and_are_timed_from_their_sending(serve, pool_of):
    server = serve()
    pool = await pool_of(server, limits={"concurrency": 1, "request_timeout": 1})
    server.requests.clear()
    server.token_seconds = 0.003
    await solve(pool, 25)
    assert [each.body["inputs"] for each in server.requests] == [p.text for p in prompts(25)]


@pytest.mark.parametrize("status", [429, 503])
async def test_concurrency_shrinks_to_a_small_server(serve, pool_of, status):
    server = serve(kind="vllm", max_concurrent=16, full_status=status, token_seconds=0.002)
    pool = await pool_of(server)
    await solve(pool, 300)
    # The first 128 go at once. A fixed limit would go on to be refused thousands of times.
    assert 0 < server.failures < 200


async def test_all_128_places_are_used(serve, pool_of):
    server = serve()
    pool = await pool_of(server)
    server.token_seconds = 10
    work = asyncio.ensure_future(solve(pool, 200))
    await until(lambda: server.in_flight == 128)
    work.cancel()
    await asyncio.wait([work])
    await until(lambda: server.in_flight == 0)
    server.token_seconds = 0
    assert len(await solve(pool, 3)) == 3
    assert server.failures == 0


async def test_the_limit_that_tgi_reports_is_kept(serve, pool_of):
    assert (await pool_of(serve(max_concurrent=32))).capacity == 32


async def test_closing_ends_calls_and_leaves_no_task(serve, pool_of):
    server = serve()
    before = asyncio.all_tasks()
    pool = await pool_of(server, limits={"concurrency": 2})
    server.fault = lambda body: "hang"
    calls = asyncio.gather(
        *(pool.generate(prompt, (), max_tokens=5) for prompt in prompts(5)), return_exceptions=True
    )
    await until(lambda: server.failures == 2)
    await pool.close()
    assert {str(error) for error in await calls} == {
        "The connection to the server has been closed."
    }
    assert asyncio.all_tasks() <= before
