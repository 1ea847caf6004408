"""Which night a call belongs to, how a run is judged, and how the verdict is kept and delivered."""

from datetime import UTC, date, datetime, timedelta

import pytest

from ppcv.core.gate import Verdict, save_verdicts
from ppcv.core.model.errors import InputError, OutageError
from ppcv.core.store.gate_baselines import baseline_of
from ppcv.core.store.nights import begin_night, end_night, has_night_since, was_cut_off
from ppcv.core.store.views import read_sql
from ppcv.core.suites import Night, load_suites
from ppcv.core.suites.results import error_verdict, exit_code
from ppcv.core.suites.webhook import notify, payload_for, webhook_url
from ppcv.tasks.night.gate import gate
from tests.nightly.conftest import SECRET
from tests.nightly.stored import add_run, flipping

DAY, NEXT_DAY = date(2030, 1, 1), date(2030, 1, 2)
RIGHT, WRONG = {"cot": "correct"}, {"cot": "wrong"}


@pytest.fixture
def judge(database, folder):
    """Store a night's run of an entry, and gate it. `lines` are the suite's."""
    run_ids = iter("abcdefgh")

    def run(questions, *lines, entry="s/q", **record):
        suite, name = entry.split("/")[:2]
        table = [f"[suites.{suite}]", *(lines or ()), f'datasets = ["{name}.jsonl"]']
        (folder / "ppcv.toml").write_text("\n".join(table))
        add_run(
            database, run_id := next(run_ids), questions, suite=suite, suite_entry=entry, **record
        )
        return gate.fn(load_suites()[0], run_id)

    return run


def test_a_call_resumes_only_a_night_that_was_cut_off_or_is_todays(database):
    def end(night, gate):
        save_verdicts(database, [Verdict("s/q", "failure", "Why.", "s", night, gate)])
        end_night(database, "s", night)

    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01"
    assert was_cut_off(database, "s")
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-01"
    end("2030-01-01", "regression")
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01.2"
    assert begin_night(database, "s", DAY, fresh=True) == "2030-01-01.3"
    assert begin_night(database, "other", DAY, fresh=False) == "2030-01-01"
    end("2030-01-01.3", "incomplete")
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01.3"
    end("2030-01-01.3", None)
    assert not was_cut_off(database, "s")
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-02"
    with database.write() as connection:
        connection.execute("update store.nights set started_at = started_at - interval 23 hours")
    assert not has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=22))
    assert has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=24))
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-02.2"


def test_a_retried_flow_run_keeps_its_night(database):
    nights = [begin_night(database, "s", DAY, fresh=True, flow_run_id=each) for each in "aba"]
    assert nights == ["2030-01-01", "2030-01-01.2", "2030-01-01"]


@pytest.mark.parametrize(
    ("before", "after", "line", "status", "message"),
    [
        ({"gold": None}, {"gold": None}, "", "inconclusive", "Set fail_on_drift"),
        ({"gold": None}, {"gold": None}, "fail_on_drift = true", "success", "only drift"),
        ({}, {"gold": None}, "fail_on_drift = true", "failure", "nothing to test"),
        ({}, {"text": "Another?"}, "", "failure", "nothing to test"),
    ],
)
def test_a_night_that_cannot_be_gated(judge, before, after, line, status, message):
    assert judge([before]).gate == "baseline"
    verdict = judge([after], line)
    assert (verdict.status, message in verdict.message) == (status, True)


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([{"cot": "unparsed"}] * 10, "100% of its responses"),
        ([{"cot": "truncated"}, RIGHT] * 5, "50% of its responses"),
        ([WRONG] * 10, "no right answer"),
    ],
)
def test_a_broken_first_night_is_no_baseline(judge, database, questions, message):
    verdict = judge(questions)
    assert (verdict.status, message in verdict.message) == ("inconclusive", True)
    assert baseline_of(database, "s/q") is None
    assert (judge([RIGHT] * 10).headline, baseline_of(database, "s/q")) == ("Baseline", "b")


def test_a_question_that_always_fails_hides_no_drop(judge, database):
    good, bad = flipping(both=17, broken=65, neither=17)
    failing = [{"cot": "error"}]
    assert judge(good + failing, status="partial").status == "failure"
    assert judge(good + failing, status="partial").status == "failure"
    assert judge(bad + failing, status="partial").status == "regression"
    assert judge([*bad, RIGHT]).status == "regression"
    assert (judge([*good, RIGHT]).status, baseline_of(database, "s/q")) == ("success", "e")


@pytest.mark.parametrize("entry", ["s/renamed", "other/q"])
def test_renamed_questions_keep_their_baseline(judge, entry):
    judge([RIGHT] * 10)
    verdict = judge([WRONG] * 10, entry=entry)
    assert (verdict.status, verdict.baseline_run_id) == ("regression", "a")


def test_only_an_orphan_with_these_questions_is_taken_and_only_once(judge):
    two = 'models = [{}, { name = "small" }]'
    judge([RIGHT] * 10)
    assert judge([RIGHT] * 10, two, entry="s/q/small").gate == "baseline"
    assert judge([{"text": "Another?"}], entry="s/other").gate == "baseline"
    assert judge([RIGHT] * 10, two, entry="s/new/small").baseline_run_id == "b"
    assert judge([RIGHT] * 10, two, entry="s/new").baseline_run_id == "a"
    three = two.replace("]", ', { name = "third" }]')
    assert judge([RIGHT] * 10, three, entry="s/new/third").gate == "baseline"


def test_alpha_is_shared_among_the_entries_and_the_command_agrees(judge, ppcv):
    base, new = flipping(both=93, broken=7)
    judge(base)
    assert judge(new).status == "regression"
    twenty = f"models = [{'{}, ' * 20}]"
    verdict = judge(new, twenty)
    assert (verdict.status, verdict.methods[0]["level"]) == ("inconclusive", 0.05 / 20)
    assert ppcv(*verdict.compare_command.split()[1:], "--gate").code == 4
    verdict = judge(new, twenty, "margin = 0.2")
    assert verdict.status == "success"
    assert ppcv(*verdict.compare_command.split()[1:], "--gate").code == 0


def test_a_question_that_broke_and_stayed_broken_is_not_flaky(database):
    for number, night in enumerate([[RIGHT, RIGHT], [WRONG, WRONG], [WRONG, RIGHT]]):
        add_run(database, f"r{number}", night, suite_entry="s/q")
    assert database.query(read_sql("queries/flaky_questions.sql")).rows() == [
        ("s/q", "q1", 2, 1, 2)
    ]


def test_the_worst_entry_decides_the_exit_code():
    fine, unsure, worse = (
        Verdict("e", each, "") for each in ("success", "inconclusive", "regression")
    )
    down, wrong = (error_verdict("e", kind("")) for kind in (OutageError, InputError))
    nights = [
        (fine,),
        (unsure, down),
        (fine, wrong),
        (wrong,),
        (down, worse, wrong),
        (fine, unsure),
    ]
    assert [exit_code([Night("s", "n", entries)]) for entries in nights] == [0, 1, 1, 2, 3, 4]


DOWN = Night("s", None, (Verdict("s/q", "outage", "<!channel> @everyone ``` is down"),) * 400)


def test_each_chat_service_gets_the_form_that_it_shows():
    assert "s/q: Outage. &lt;!channel&gt;" in payload_for("hooks.slack.com", DOWN)["text"]
    discord = payload_for("discord.com", DOWN)
    assert discord["content"].startswith("```\nSuite s: OUTAGE\n")
    assert (len(discord["content"]) <= 2000, discord["content"].count("`")) == (True, 6)
    assert discord["allowed_mentions"] == {"parse": []}
    for host in ("prod-1.westus.logic.azure.com", "a.environment.api.powerplatform.com"):
        [attachment] = payload_for(host, DOWN)["attachments"]
        assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
        assert attachment["content"]["body"][0]["inlines"][0]["text"] == "Suite s: OUTAGE"
        assert len(str(attachment)) < 28_000
    assert "entries" in payload_for("notdiscord.com", DOWN)


@pytest.mark.parametrize(
    ("statuses", "tries", "warning"),
    [([503, 429], 3, ""), ([500] * 3, 3, "status 500"), ([404], 1, "status 404")],
)
def test_a_webhook_is_retried_and_its_url_never_shown(webhook, caplog, statuses, tries, warning):
    caplog.set_level("DEBUG")
    webhook.statuses = list(statuses)
    notify(DOWN, "PPCV_WEBHOOK_URL")
    assert len(webhook.bodies) == tries
    assert "&lt;!channel&gt;" in webhook.bodies[0]["text"]
    assert (f"not delivered ({warning}" in caplog.text) == bool(warning)
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    "url", [SECRET, f"file:///{SECRET}", f"http://a:b/{SECRET}", f"http://a..b/{SECRET}"]
)
def test_a_malformed_url_is_refused_without_being_shown(monkeypatch, url):
    monkeypatch.setenv("HOOK", url)
    with pytest.raises(InputError, match="HOOK is not an http") as refusal:
        webhook_url("HOOK")
    assert SECRET not in str(refusal.value)
