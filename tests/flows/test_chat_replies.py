"""What becomes of a whole run when a chat endpoint's replies are not plain answers."""

import json
import uuid

import duckdb
import pytest

from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.model.errors import InputError, OutageError, PpcvError
from ppcv.core.store import Database
from ppcv.core.store.results import load_run, query
from ppcv.core.store.views import list_sql, read_sql
from tests.conftest import write_questions
from tests.flows.reliability.conftest import _short_pauses  # noqa: F401
from tests.flows.reliability.processes import job_calls
from tests.standins import ReplyingModel, ScriptedModel, SimulatedModel, StandIn, smol_tokenizer
from tests.standins.sentencepiece import save_sentencepiece


def endpoint(**options):
    return StandIn(SimulatedModel(smol_tokenizer(), sound=1, length=6), "chat", **options)


@pytest.fixture
def server(serverless, folder, no_recheck):
    write_questions(folder / "questions.jsonl", 3)
    with endpoint() as stand_in:
        yield stand_in


def run(server, method="cot", **settings):
    from ppcv.flows import evaluate

    server.requests.clear()
    return evaluate("questions.jsonl", server=server.url, method=method, **settings)


def on(text, change):
    """Changes in place the choice of each reply whose request holds this text."""

    def rewrite(body, reply):
        if text in json.dumps(body):
            change(reply["choices"][0], reply)

    return rewrite


def verdicts(done, method="cot"):
    return (
        done.view("method_answers").filter(method=method).sort("question_id")["verdict"].to_list()
    )


def test_empty_replies_leave_a_run_partial_until_the_endpoint_heals(server):
    def empty(choice, reply):
        choice["message"]["content"] = None
        reply["usage"] = {"prompt_tokens": 0, "completion_tokens": 0}

    server.rewrite = on("Box 2 ", empty)
    ill = run(server)
    assert (ill.status, verdicts(ill)) == ("partial", ["correct", "error", "correct"])
    server.rewrite = None
    healed = run(server)
    assert (healed.status, verdicts(healed)) == ("complete", ["correct"] * 3)
    assert job_calls(server.requests).total() == 1


def test_a_reply_cut_by_a_limit_is_not_right_by_its_last_number(server):
    def cut(choice, reply):
        choice["message"]["content"] = "First 19 + 86 = 105. Then we take away the"
        choice["finish_reason"] = "model_length"

    server.rewrite = on("Box 1 ", cut)
    assert verdicts(run(server)) == ["truncated", "correct", "correct"]


@pytest.mark.parametrize("vote", ["self-consistency", "weighted-vote"])
def test_a_refusal_is_its_response_s_outcome_and_voids_no_vote(server, vote):
    samples = []

    def refuse(body, reply):
        samples.extend([body] * ("Box 1 " in str(body) and body["temperature"] > 0))
        if "Box 2 " in str(body):
            return 403, {"error": {"message": "Your input was flagged by rule 7"}}
        if samples == [body]:
            reply["choices"][0] |= {"finish_reason": "content_filter", "logprobs": None}

    server.rewrite = refuse
    done = run(server, vote, samples=7)
    assert done.status == "complete"
    assert verdicts(done, vote) == verdicts(done) == ["correct", "refused", "correct"]
    refused = done.view("responses").filter(finish_reason="refusal")
    assert refused["answer"].count() == 0
    assert "The answer is 105" in refused.filter(question_id="box-1")["text"].item()


def test_a_sample_without_logprobs_is_never_weighed_as_nothing(server):
    server.rewrite = on("Box 2 ", lambda choice, reply: choice.pop("logprobs", None))
    done = run(server, "weighted-vote", samples=2)
    assert verdicts(done, "weighted-vote") == ["correct", "error", "correct"]


def test_missing_usage_makes_every_total_unknown(server):
    server.rewrite = on("Box 2 ", lambda choice, reply: reply.pop("usage"))
    done = run(server, prompt_price=1, generated_price=1)
    assert done.view("calls")["generated_tokens"].null_count() == 1
    for totals in (done.method_accuracy, done.stage_costs.filter(stage="solve")):
        assert totals["prompt_tokens", "generated_tokens", "cost"].rows() == [(None, None, None)]


@pytest.mark.parametrize(("has_logprobs", "calls"), [(True, 0), (False, 3)])
def test_only_logprobs_let_another_server_use_the_cache(server, has_logprobs, calls):
    server.prefill_logprobs = has_logprobs
    run(server)
    with endpoint(prefill_logprobs=has_logprobs) as other:
        run(other)
    assert job_calls(other.requests).total() == calls
    run(server)
    assert not job_calls(server.requests)
    run(server, extra_body={"min_p": 0.1})
    assert job_calls(server.requests).total() == 3


def test_another_server_must_be_closer_than_one_url_s_machines(server):
    run(server)
    server.offset = -0.1
    with endpoint(offset=-0.1) as other:
        run(server)
        run(other)
    assert [job_calls(each.requests).total() for each in (server, other)] == [0, 3]


def test_replies_that_change_their_model_mark_the_run_as_mixed(server):
    def date(body, reply):
        reply["model"] = "m-2026-06" if "Box 2 " in str(body) else "m-2026-01"

    server.rewrite = date
    with pytest.raises(PpcvError, match="from 'm-2026-01' to 'm-2026-06'"):
        run(server)
    assert query("select status, is_mixed from runs").rows() == [("failed", True)]


def test_so_do_closing_canaries_that_name_another_model(server):
    def date(body, reply):
        if job_calls(server.requests) and "Box" not in str(body):
            reply["model"] = "m-2026-06"

    server.rewrite = date
    with pytest.raises(PpcvError, match="changed during the run"):
        run(server)
    assert query("select is_mixed from runs").item()


def test_unanswered_closing_canaries_are_asked_again_by_the_same_command(server):
    server.fault = lambda body: 500 if job_calls(server.requests).total() == 3 else None
    with pytest.raises(OutageError, match=r"at the end of the run.*made on purpose"):
        run(server, outage_timeout=0.2)
    stopped = load_run()
    server.fault = None
    ended = run(server)
    assert (stopped.status, ended.status, ended.run_id) == ("failed", "complete", stopped.run_id)
    assert not job_calls(server.requests)


@pytest.mark.parametrize("message", ["Your credit balance is too low", "This account is paused"])
def test_when_every_call_fails_alike_the_error_has_the_provider_s_words(server, message):
    def refuse(body, reply):
        if job_calls(server.requests):
            return 400, {"error": {"message": message}}

    server.rewrite = refuse
    with pytest.raises(PpcvError, match=message) as raised:
        run(server)
    assert "canar" not in str(raised.value)


def test_a_thinking_model_answers_within_the_provider_s_cap_and_past_a_stop_string(server):
    said = "<think>It is 5.\n\nNo.</think>\n\nThe answer is 105.\n\nQ: The answer is 7."
    server.backend = ReplyingModel(smol_tokenizer(), lambda prompt: said)
    too_high = 400, {"error": {"message": "the valid range of max_tokens is [1, 8192]"}}
    server.rewrite = lambda body, _: body["max_tokens"] > 8192 and too_high
    done = run(server, stop=["\n\n"])
    assert verdicts(done) == ["correct", "wrong", "wrong"]
    assert query("select settings ->> 'max_tokens' from runs").item() == "8192"


def test_the_view_calls_has_each_call_s_retries(server):
    faults = [500, 500]
    server.fault = lambda body: faults.pop() if faults and "Box 2 " in str(body) else None
    assert run(server).view("calls").sort("question_id")["retries"].to_list() == [0, 2, 0]


def test_thinking_that_has_no_effect_is_refused(server, folder):
    with pytest.raises(InputError, match="does not think"):
        run(server, prompts={"thinking": True})
    template = "{# [THINK] #}{% for m in messages %}{{ m.content }}{% endfor %}<|end|>"
    deaf = Tokenizer(save_sentencepiece(folder / "deaf", chat_template=template))
    with StandIn(ScriptedModel(deaf, lambda *_: None), "vllm") as vllm:
        with pytest.raises(InputError, match="does not think"):
            run(vllm, tokenizer=deaf.name, prompts={"thinking": True})
        assert not job_calls(vllm.requests)


def test_replies_that_earlier_releases_misread_leave_the_cache(folder):
    # By cache key: the run, the text, and the tokens sent and generated.
    stored = {
        "sound": ("here", "It is 5.", 20, 9),
        "no usage": ("here", "It is 5.", 0, 2),
        "empty": ("here", "", 0, 1),
        "at the cap": ("here", "First 12 x", 20, 64),
        "stopped in thinking": ("here", "<think>It is 5.</think>", 20, 9),
        "stopped after it": ("here", "<think>Hm.</think>It is 5.", 20, 9),
        "another's": ("there", "It is 5.", 20, 9),
    }
    with duckdb.connect("ppcv.duckdb") as old:
        old.execute("create schema store")
        old.execute(
            "create table store.migrations (name text, release text, applied_at timestamptz)"
        )
        for name in list_sql("migrations")[:7]:
            old.execute(read_sql(f"migrations/{name}.sql"))
            old.execute("insert into store.migrations values (?, '0.2.0', now())", [name])
        old.execute(
            "insert into store.models (model_id, engine, name, canaries, created_at)"
            " values ('m', 'chat', 'm', ?, now())",
            [json.dumps([{"1": 0, "other": -1}])],
        )
        for host in ("here", "there"):
            settings = {"server": [f"http://{host}/v1"], "max_tokens": 64, "paraphraser": None}
            settings["stop"] = ["Q:"]
            old.execute(
                "insert into store.runs by name select ? run_id, ? settings, 'complete' status,"
                " 'm' model, 'm' model_id, '' dataset, 1 question_count, '' fingerprint,"
                " '0.2.0' as release, 1 rule_version, '1' grader_version, now() started_at",
                [host, json.dumps(settings)],
            )
        for number, (key, (host, text, sent, generated)) in enumerate(stored.items()):
            old.execute(
                "insert into store.attempts values"
                " ($1, $2, 'q', 'm', $3, 'solve', 'eos', false, 0, $4, $5, null, null)",
                [attempt := uuid.UUID(int=number), key, host, sent, generated],
            )
            old.execute(
                "insert into store.tokens values (?, 0, 0, ?, null, null, null, null)",
                [attempt, text],
            )
    Database("ppcv.duckdb").create()
    kept = query(
        "select cache_key, generated_tokens from store.attempts where cache_key is not null"
    )
    assert dict(kept.rows()) == {"sound": 9, "no usage": None, "stopped after it": 9}
    assert query("select servers from store.models").rows() == [(["http://here"],)]
