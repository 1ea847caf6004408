"""Many runs as one job: what they share, and what stays each run's own."""

import random
import threading
from concurrent.futures import wait
from dataclasses import replace

import polars as pl
import pytest

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.settings import load_settings
from ppcv.core.runtime.models import Connections
from ppcv.core.runtime.sharding import with_shard_numbers
from ppcv.core.runtime.specs import run_spec
from ppcv.core.store import rules
from ppcv.core.store.results import query
from tests.flows.common import decisions
from tests.flows.conftest import LIGHT
from tests.flows.reliability.processes import job_calls
from tests.standins import SimulatedModel, StandIn, simulated_questions, smol_tokenizer

QUESTIONS = simulated_questions(120)


def specs_of(server, sets, size, **settings):
    """Sets of other questions under the same ids, as a night's entries."""
    values = {"server": server.url, "method": "cot", "fresh": True, **LIGHT, **settings}
    specs = []
    for number in range(sets):
        rows = [row | {"id": f"q{n}"} for n, row in enumerate(QUESTIONS[number * size :][:size])]
        spec = run_spec(rows, load_settings(tag=f"set{number}@tonight", **values))
        specs.append(replace(spec, suite="suite", suite_entry=f"set{number}", pin=f"set{number}"))
    return specs


def with_settings(spec, **changes):
    return replace(spec, settings=spec.settings.model_copy(update=changes))


def execute(specs):
    from ppcv.flows.evaluate import execute_runs

    with Connections() as connections:
        return execute_runs(specs, connections)


def test_many_sets_cost_the_calls_and_queries_of_one(server, monkeypatch):
    def cost(specs):
        server.requests.clear()
        queries.clear()
        assert {run.status for run in execute(specs)} == {"complete"}
        return len(server.requests), len(queries)

    queries, select = [], rules._select
    monkeypatch.setattr(rules, "_select", lambda *given: queries.append(1) or select(*given))
    many = specs_of(server, 20, 2)
    many[3] = with_settings(many[3], max_tokens=60)
    assert cost(many) == cost(specs_of(server, 1, 40, db="one.duckdb"))
    stored = query("select count(*) as n, count(distinct question) from questions group by run_id")
    assert stored.rows() == [(2, 2)] * 20


def test_each_run_of_a_job_gets_the_results_that_it_would_get_alone(server):
    def three(**settings):
        first, second, third = specs_of(server, 3, 3, method="ppcv", **settings)
        return [first, with_settings(second, max_tokens=12), with_settings(third, method="cot")]

    alone = [execute([spec])[0] for spec in three(db="alone.duckdb")]
    together = execute(three())
    assert list(map(decisions, together)) == list(map(decisions, alone))


def test_a_failing_set_stops_no_other(server, monkeypatch):
    from ppcv.tasks import decide

    def fail_for_one_question(questions, *rest):
        if QUESTIONS[2]["question"] in questions["question"]:
            raise PpcvError("made on purpose")
        return decided_rows(questions, *rest)

    decided_rows = decide.decided_rows
    monkeypatch.setattr(decide, "decided_rows", fail_for_one_question)
    specs = specs_of(server, 5, 2)
    specs[2] = with_settings(specs[2], method="unknown")
    specs[3] = with_settings(specs[3], max_tokens=10**6)
    good, in_decide, by_name, by_server, last = execute(specs)
    assert (good.status, last.status) == ("complete", "complete")
    assert str(in_decide) == "made on purpose"
    assert isinstance(by_name, InputError)
    assert "--max-tokens" in str(by_server)
    assert job_calls(server.requests).total() == 6
    statuses = query("select suite_entry, status from runs order by all").rows()
    assert statuses == [("set0", "complete"), ("set1", "failed"), ("set4", "complete")]


def test_models_on_different_servers_run_side_by_side(server):
    both, met = threading.Barrier(2, timeout=60), set()

    def wait_for_the_other(name):
        def fault(body):
            if "pencils" in str(body) and name not in met:
                met.add(name)
                both.wait()

        return fault

    with StandIn(SimulatedModel(smol_tokenizer(), length=8, weights=1)) as other:
        server.fault, other.fault = wait_for_the_other("one"), wait_for_the_other("other")
        runs = execute([*specs_of(server, 2, 1), *specs_of(other, 2, 1)])
    assert [run.status for run in runs] == ["complete"] * 4
    assert not both.broken


def test_ctrl_c_stops_the_models_that_run_side_by_side(server, monkeypatch):
    def interrupt_once_both_hang(futures, timeout):
        if server.failures and other.failures:
            raise KeyboardInterrupt
        return wait(futures, timeout)

    monkeypatch.setattr("ppcv.core.runtime.scheduling.wait", interrupt_once_both_hang)
    with StandIn(SimulatedModel(smol_tokenizer(), length=8, weights=1)) as other:
        server.fault = other.fault = lambda body: "hang" if "pencils" in str(body) else None
        with pytest.raises(KeyboardInterrupt):
            execute([*specs_of(server, 2, 1), *specs_of(other, 2, 1)])
    assert query("select status from runs")["status"].to_list() == ["interrupted"] * 4


def test_two_models_share_the_paraphrases_of_one_pin(server):
    with StandIn(SimulatedModel(smol_tokenizer(), length=8, weights=1)) as other:
        specs = [specs_of(each, 1, 2, method="paraphrase-vote")[0] for each in (server, other)]
        first, second = (run.view("paraphrases").drop_nulls("variant") for run in execute(specs))
    assert (set(first["source"]), set(second["source"])) == ({"model"}, {"pinned"})
    assert first["text"].to_list() == second["text"].to_list()


class StopAfter:
    """Asks the sets in turn, each from its last question, until it has heard so many results."""

    def __init__(self, count):
        self.count, self.heard = count, []

    def position(self, spec, question_id):
        return -int(question_id.removeprefix("q"))

    def is_settled(self, results):
        assert len(self.heard) < self.count
        self.heard += results
        return len(self.heard) >= self.count


def test_an_early_stop_ends_the_runs_as_samples_that_can_be_resumed(server):
    def stopping(stop):
        return [replace(spec, early_stop=stop) for spec in specs]

    specs, stop = specs_of(server, 3, 40, concurrency=2), StopAfter(9)
    sampled = execute(stopping(stop))
    assert {run.status for run in sampled} == {"sampled"}
    asked = query("select run_id, question_id, is_correct from final_answers")
    calls = job_calls(server.requests).total()
    # However fast the server, only a few more than its slots are under way at the stop.
    assert 9 <= calls <= 9 + 6
    assert calls == asked.height == query("from calls").height
    assert asked["run_id"].n_unique() == 3
    assert all(int(name[1:]) >= 40 - 6 for name in asked["question_id"])
    run_ids = {spec.suite_entry: run.run_id for spec, run in zip(specs, sampled, strict=True)}
    heard = {(run_ids[r.spec.suite_entry], r.question_id, r.is_correct["cot"]) for r in stop.heard}
    assert heard <= set(asked.rows())

    assert execute(stopping(StopAfter(9))) == sampled
    whole = execute(specs)
    assert [(run.run_id, run.status) for run in whole] == [(r.run_id, "complete") for r in sampled]
    assert query("from calls").height == query("from final_answers").height == 120
    assert execute(specs) == whole


@pytest.mark.parametrize("seed", range(20))
def test_a_shard_holds_one_group_from_one_stretch_of_the_order(seed):
    draws = random.Random(seed)
    size, count = draws.randint(1, 20), draws.randint(1, 300)
    groups = [draws.randrange(3) for _ in range(count)]
    ordered = pl.DataFrame({"group": groups, "position": range(count)})
    kept = ordered.with_columns(own_group="group", place="position")
    for shard in with_shard_numbers(kept, size, draws.randint(1, 64)).partition_by("shard"):
        assert shard["own_group"].n_unique() == 1
        assert shard["place"].max() - shard["place"].min() < size
