"""`ppcv drift` and a night's check, against stand-in servers with simulated models."""

import json
import math
import random
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ppcv.core.drift.check import check_night
from ppcv.core.gate import Verdict
from ppcv.core.model.settings import Settings
from ppcv.core.store import Database
from ppcv.core.store.results import query
from ppcv.core.store.runs import find_run
from tests.conftest import write_questions
from tests.nightly.test_nights import COT, night, simulated, write_suite
from tests.standins import StandIn
from tests.standins.backend import Distribution, decode


class Shifted:
    """The same choices as another model, with the log-odds of each lower by so much."""

    def __init__(self, model, by):
        self.tokenizer, self._model, self._by = model.tokenizer, model, by

    def distributions(self, token_ids, start):
        for each in self._model.distributions(token_ids, start):
            top, *others = each.logprobs
            total = math.log(1 - math.exp(top) + math.exp(top - self._by))
            yield Distribution(each.ids, [lp - total for lp in (top - self._by, *others)])


class OtherAnswers:
    """Another model's own probabilities, but the two likeliest tokens swap where one is a digit."""

    def __init__(self, model):
        self.tokenizer, self._model = model.tokenizer, model

    def distributions(self, token_ids, start):
        for each in self._model.distributions(token_ids, start):
            first, second, *rest = each.ids
            is_digit = self.tokenizer.piece(first).isdigit()
            yield Distribution((second, first, *rest), each.logprobs) if is_digit else each


class Either:
    """The usual model, and the odd one for each request whose text passes the test."""

    def __init__(self, usual, odd, test):
        self.tokenizer, self._models, self._test = usual.tokenizer, (usual, odd), test

    def distributions(self, token_ids, start):
        is_odd = self._test(self.tokenizer.continuation_text(token_ids))
        return self._models[is_odd].distributions(token_ids, start)


def ends_after(length):
    """Decoding with the model's own probabilities that ends a question's response too soon."""

    def cut(backend, token_ids, **options):
        decoded = decode(backend, token_ids, **options)
        if (
            "Box" not in backend.tokenizer.continuation_text(token_ids)
            or not decoded.steps[length:]
        ):
            return decoded
        end = replace(decoded.steps[length], token_id=min(backend.tokenizer.end_token_ids))
        return decoded._replace(steps=[*decoded.steps[:length], end], has_ended=True)

    return cut


def never_ends(backend, token_ids, **options):
    decoded = decode(backend, token_ids, **options)
    if not decoded.has_ended or len(decoded.steps) < 10:
        return decoded
    more = decoded.steps[:1] * (options["max_tokens"] - len(decoded.steps) + 1)
    return decoded._replace(steps=decoded.steps[:-1] + more, has_ended=False)


def in_boxes(numbers):
    return lambda text: any(f"Box {n} " in text for n in numbers)


@pytest.fixture(scope="module")
def base_file(serverless, tmp_path_factory):
    from ppcv.flows import evaluate

    folder = tmp_path_factory.mktemp("drift")
    rows = [{"question": f"Box {n} holds 3 pens and 4 pencils. How many?"} for n in range(60)]
    with StandIn(simulated()) as server:
        file = write_questions(folder / "q.jsonl", rows)
        return evaluate(file, server=server.url, method="cot", db=folder / "ppcv.duckdb").db


@pytest.fixture
def drift(base_file, folder, ppcv):
    shutil.copy(base_file, folder)

    def check(*servers, code=0, flags=()):
        named = [word for server in servers for word in ("--server", server.url)]
        outcome = ppcv("drift", "latest", *named, "--json", "--gate", *flags)
        assert outcome.code == code, outcome.out + outcome.err
        return json.loads(outcome.out)

    return check


def test_an_unchanged_noisy_server_passes_once_59_questions_stay_put(drift):
    with StandIn(simulated(), noise=0.05) as server:
        found = drift(server)
    assert (found["is_changed"], found["cause"], found["basis"]) == (False, None, "path")
    assert (found["questions"], found["flipped_share"], found["status"]) == (59, 0, "unchanged")
    assert "match on all 59 sampled questions, so at most 5.0%" in found["verdict"]
    assert found["noise"] > 0.05
    assert query("select is_changed, tokens from drift_checks").rows() == [(False, found["tokens"])]


def test_too_few_questions_are_inconclusive_and_say_what_would_settle_it(drift):
    with StandIn(simulated()) as server:
        found = drift(server, code=4, flags=("--limit", 8))
    assert (found["status"], found["is_changed"]) == ("inconclusive", None)
    assert "up to 31% of all questions could be affected" in found["verdict"]
    assert (
        "Check more of the baseline's 60 with `ppcv drift --limit`; 59 unchanged"
        in found["verdict"]
    )


@pytest.mark.parametrize(("boxes", "limit"), [(range(12), 60), (range(60), 5)])
def test_a_change_in_some_questions_or_in_all_of_a_few_is_flagged(drift, boxes, limit):
    model = simulated()
    with StandIn(Either(model, Shifted(model, 2), in_boxes(boxes)), noise=0.01) as server:
        found = drift(server, code=3, flags=("--limit", limit))
    assert (found["other_model"], found["p_value"] < 0.005) == (None, True)
    assert (found["cause"] == "some questions") == (len(boxes) == 12)


def test_a_change_in_the_answer_s_token_alone_is_flagged(drift):
    model = simulated()
    with StandIn(Either(model, OtherAnswers(model), in_boxes(range(35))), noise=0.01) as server:
        found = drift(server, code=3)
    assert (found["other_model"], found["moved"][0]["token"].isdigit()) == (None, True)
    assert found["moved"][0]["probability"] > 0.999 > 1e-5 > found["moved"][0]["new_probability"]


def test_one_bad_replica_behind_one_address_is_a_change(drift):
    model, draws = simulated(), random.Random(0)

    def meets_it(text):
        return "Box" in text and draws.random() < 1 / 3

    with StandIn(Either(model, Shifted(model, 1), meets_it), "vllm") as server:
        assert drift(server, code=3)["other_model"] is None


def test_other_canaries_are_a_change_though_no_question_moved(drift):
    with StandIn(Either(simulated(weights=1), simulated(), in_boxes(range(60)))) as server:
        found = drift(server, code=3)
    assert (found["cause"], found["moved_questions"]) == ("identity", 0)
    assert "logprobs on fixed test prompts moved" in found["verdict"]


def test_other_weights_are_named_with_the_tokens_that_moved(drift, folder):
    with StandIn(simulated(weights=1)) as server:
        found = drift(server, code=3, flags=("--out", "d.xml", "--out", "d.md"))
    assert (found["cause"], found["questions"]) == ("weights", 8)
    assert 0.1 < found["divergence_low"] < found["divergence"] < found["divergence_high"]
    assert 0 < found["flipped_low"] < found["flipped_share"] < found["flipped_high"] < 1
    assert (
        found["moved"][0]["divergence"] == query("select max(divergence) from drift_tokens").item()
    )
    suite = ElementTree.parse(folder / "d.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    # The failure is the served model's, not the base's.
    assert server.url in ElementTree.tostring(suite.find("testcase"), "unicode")
    assert "The model changed" in (folder / "d.md").read_text()


@pytest.mark.parametrize("can_score", [True, False])
@pytest.mark.parametrize("decoding", [ends_after(3), never_ends], ids=["too soon", "never"])
def test_responses_that_end_elsewhere_are_a_change(drift, monkeypatch, decoding, can_score):
    monkeypatch.setattr("tests.standins.server.decode", decoding)
    with StandIn(simulated(), prefill_logprobs=can_score) as server:
        found = drift(server, code=3)
    assert (found["cause"], found["other_model"]) == ("ending", None)


@pytest.mark.parametrize("kind", ["tgi", "chat"])
def test_one_check_covers_a_night_s_sets_and_starts_from_their_tokens(folder, serverless, kind):
    from ppcv.flows import evaluate

    model, database = simulated(), Database("ppcv.duckdb")

    def runs(server):
        found = []
        for name in "ab":
            rows = [{"question": f"Box {name}{n} holds 3 pens. How many?"} for n in range(32)]
            file = write_questions(folder / f"{name}.jsonl", rows)
            run = evaluate(file, server=server.url, method="cot", fresh=True)
            found.append(find_run(database, run.run_id))
        return found

    def check(bases, tonight):
        server.requests.clear()
        return check_night(database, bases, {r.run_id: Settings(**r.settings) for r in tonight})

    with StandIn(model, kind) as server:
        bases, tonight = runs(server), runs(server)
        assert (check(bases, tonight).status, query("from drift_checks").height) == ("unchanged", 2)
        assert len([each for each in server.requests if "Box" in str(each.body)]) <= 24
        # Both sets number their questions from 1, and each keeps its own.
        asked = query("select distinct run_id, question_id from drift_tokens")
        assert (asked.height, set(asked["run_id"])) == (59, {run.run_id for run in tonight})
        server.backend = Either(model, Shifted(model, 2), lambda text: "Box b" in text)
        assert check(bases, runs(server)).status == "changed"


def test_a_check_is_pruned_with_its_base(drift, ppcv):
    with StandIn(simulated()) as server:
        drift(server, code=4, flags=("--limit", 1))

    def counts():
        tables = ("checks", "verdicts", "questions", "tokens")
        return [query(f"select count(*) > 0 from store.drift_{each}").item() for each in tables]

    assert counts() == [True] * 4
    ppcv("prune", "latest")
    assert counts() == [True, True, True, False]
    outcome = ppcv("drift", "latest")
    assert (outcome.code, "its tokens were pruned" in outcome.err) == (2, True)
    ppcv("prune", "latest", "--whole")
    assert counts() == [False] * 4


def test_a_changed_system_prompt_is_named(drift, folder):
    (folder / "ppcv.toml").write_text('[prompts.math]\nsystem = "Be brief."\n')
    with StandIn(simulated(), "vllm") as server:
        assert drift(server, code=3, flags=("--limit", 2))["cause"] == "system prompt"


def test_a_changed_prompt_is_not_called_a_changed_model(drift, folder):
    (folder / "ppcv.toml").write_text('[prompts.math]\ntemplate = "Briefly: {question}"\n')
    with StandIn(simulated(), "vllm") as server:
        said = drift(server, code=3, flags=("--limit", 2))["verdict"]
    verdict = Verdict("s", "regression", "Fell.", gate="regression", drift="changed")
    assert replace(verdict, drift_message=said).headline == "Regression, and the prompt changed"


def test_the_odd_replica_is_named(drift):
    model = simulated()
    with StandIn(model) as usual, StandIn(Shifted(model, 0.05)) as odd:
        found = drift(usual, odd, code=3)
    assert (found["odd_servers"], found["cause"]) == ([odd.url], "precision")
    assert [each["is_changed"] for each in found["replicas"]] == [True, False]


def test_a_server_that_cannot_score_is_compared_on_the_shared_start(drift):
    with StandIn(Shifted(simulated(), 0.1), prefill_logprobs=False) as server:
        assert drift(server, code=3)["basis"] == "shared start"


@pytest.mark.parametrize("can_score", [True, False])
def test_a_stop_string_is_no_change(server, folder, ppcv, can_score):
    (folder / "ppcv.toml").write_text('stop = ["swer is"]')
    server.prefill_logprobs = can_score
    file = write_questions(folder / "q.jsonl", 4)
    ppcv("run", file, "--server", server.url, "--method", "cot")
    assert set(query("select finish_reason from responses").to_series()) == {"stop"}
    assert ppcv("drift", "latest", "--gate").code == 0


def test_a_wrong_file_name_is_refused_before_any_work(ppcv, folder):
    assert ".xml for JUnit" in ppcv("drift", "latest", "--out", "d.txt").err


def test_a_night_reports_a_slight_change(server, folder, webhook, ppcv, prefect_url):
    server.backend = model = simulated(sound=1)
    write_suite(folder, [server], COT, questions=9)
    assert night(ppcv)[1]["entries"][0]["drift"] is None
    server.backend = Shifted(model, 0.1)
    code, out, _ = ppcv("nightly", "--out", "night.xml")
    assert (code, "SUCCESS, and the model changed" in out) == (0, True)
    assert webhook.bodies[-1]["entries"][0]["drift"]["is_changed"] is True
    cases = ElementTree.parse(folder / "night.xml").iter("testcase")
    assert [(case.get("name"), case[0].tag) for case in cases] == [
        ("accuracy", "system-out"),
        ("drift", "skipped"),
    ]
