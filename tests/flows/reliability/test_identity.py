"""Whether a run can tell that the model behind a URL is the one it has cached."""

import pytest

from ppcv.core.runtime.models import Models
from ppcv.core.store.results import load_run
from tests.conftest import write_questions
from tests.flows.reliability.common import answers, command, model
from tests.flows.reliability.processes import job_calls
from tests.standins import StandIn

pytestmark = pytest.mark.usefixtures("no_recheck")


@pytest.fixture
def server(serverless, folder):
    write_questions(folder / "questions.jsonl", 3)
    with StandIn(model()) as stand_in:
        yield stand_in


def calls_of(ppcv, server, *flags):
    server.requests.clear()
    outcome = ppcv(*command(server, "--method", "cot", *flags))
    assert outcome.code == 0, outcome.err
    return job_calls(server.requests).total(), outcome.err


def test_only_another_model_misses_the_cache(ppcv, server):
    assert calls_of(ppcv, server)[0] == 3
    with StandIn(model(), noise=0.2) as moved:
        assert calls_of(ppcv, moved)[0] == 0

    server.backend = model(weights=1)
    calls, said = calls_of(ppcv, server)
    assert calls == 3
    assert "counts as a new model" in said

    server.backend = model()
    assert calls_of(ppcv, server)[0] == 0
    assert calls_of(ppcv, server, "--model-version", "tuned")[0] == 3
    server.model_sha = "main"
    assert calls_of(ppcv, server)[0] == 3


def test_replicas_with_other_weights_are_refused(ppcv, server):
    with StandIn(model(weights=1)) as other:
        outcome = ppcv(*command(server, "--server", other.url))
    assert outcome.code == 2
    assert "have different weights" in outcome.err


def test_a_replica_that_died_unseen_does_not_fail_the_closing_canaries(ppcv, server, monkeypatch):
    check = Models.has_solver_changed
    with StandIn(model()) as other:
        monkeypatch.setattr(Models, "has_solver_changed", lambda self: other.stop() or check(self))
        assert calls_of(ppcv, server, "--server", other.url)
    assert load_run().status == "complete"


def test_a_swap_without_a_pause_keeps_the_run_out_of_the_cache(ppcv, server):
    original, swapped = server.backend, model(weights=1)

    def swap(body):
        if job_calls(server.requests):
            server.backend = swapped

    server.fault = swap
    outcome = ppcv(*command(server, "--method", "cot", "--concurrency", 1))
    assert outcome.code == 1
    assert "model changed during the run" in outcome.err
    mixed = load_run()
    assert mixed.status == "failed"
    for stage in ("grade", "decide"):
        assert ppcv("rerun", "latest", "--stage", stage).code == 0
    heir = load_run()
    assert mixed.method_accuracy["is_mixed"].all()
    assert heir.method_accuracy["is_mixed"].all()

    server.fault, server.backend = None, original
    assert calls_of(ppcv, server)[0] == 3
    assert not load_run().method_accuracy["is_mixed"].any()
    compared = ppcv("compare", "latest", heir.run_id, "--gate")
    assert compared.code == 1
    assert "mix two models" in compared.out


def test_what_was_served_is_recorded_and_a_doubt_is_voiced(ppcv, server):
    def run(tag, **launch):
        with StandIn(model(), "llama.cpp", **launch) as llama:
            said = ppcv(*command(llama, "--method", "cot", "--tag", tag)).err
        return load_run().stage_costs["requests"].sum(), " ".join(said.split())

    assert run("first")[0] == 3
    calls, said = run("quantised", bits=8)
    assert calls == 3
    assert "'16-bit weights' is now '8-bit weights'" in said
    assert 'quantization: "16-bit' in ppcv("compare", "first", "quantised").out

    with StandIn(model(), "vllm", fingerprint="one") as vllm:
        assert "--fresh" not in ppcv(*command(vllm, "--method", "cot")).err
        vllm.fingerprint = "two"
        said = " ".join(ppcv(*command(vllm, "--method", "cot")).err.split())
    assert "are reused, though it may have changed (fingerprint 'one' is now 'two')" in said


def test_a_server_restarted_with_other_weights_gets_no_call(ppcv, server, clean):
    """It is given the run's weights back once the run has twice tried the other ones."""
    original, swapped = server.backend, model(weights=1)
    refusals, canaries = [], []

    def crash_and_return(body):
        if job_calls(server.requests).total() < 12:
            return None
        if len(refusals) < 40:
            refusals.append(body)
            server.backend = swapped
            return "reset"
        canaries.extend([body] * body["inputs"].startswith("Monday"))
        if len(canaries) == 2:
            server.backend = original
        return None

    server.fault = crash_and_return
    outcome = ppcv(*command(server, "--concurrency", 1))
    assert outcome.code == 0
    assert "back with other weights" in outcome.err
    assert answers() == clean[:3]
