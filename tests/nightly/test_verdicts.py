"""How a night's verdicts give an exit code and reach a webhook."""

from pathlib import Path

import pytest

from ppcv.core.gate import Verdict
from ppcv.core.model.errors import InputError, OutageError
from ppcv.core.store.views import read_sql
from ppcv.core.suites import Night
from ppcv.core.suites.results import error_verdict, exit_code
from ppcv.core.suites.webhook import notify, payload_for, webhook_url
from tests.nightly.conftest import SECRET
from tests.nightly.stored import add_run, add_runs

RIGHT, WRONG = {"cot": "correct"}, {"cot": "wrong"}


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


def test_a_failed_write_leaves_no_part_of_a_verdict(database, folder, ppcv, monkeypatch):
    def fill_disk(path, text, **options):
        path.write_bytes(text[:9].encode())
        raise OSError(28, "No space left on device")

    add_runs(database, {"a": [{}], "b": [{}]})
    before = set(folder.iterdir())
    monkeypatch.setattr(Path, "write_text", fill_disk)
    code, _, err = ppcv("compare", "a", "b", "--out", "v.md")
    assert (code, "No space left" in err, set(folder.iterdir())) == (1, True, before)
