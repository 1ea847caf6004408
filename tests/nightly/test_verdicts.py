"""Which night a call belongs to, how a run is judged, and how the verdict is delivered."""

from datetime import UTC, date, datetime, timedelta

import pytest

from ppcv.core.model.errors import InputError, OutageError
from ppcv.core.monitoring.nightly import EntryResult, Night
from ppcv.core.monitoring.nightly.results import exit_code, judge
from ppcv.core.monitoring.nightly.webhook import notify, webhook_url
from ppcv.core.store.nights import begin_night, end_night, has_night_since, was_cut_off
from tests.nightly.conftest import SECRET
from tests.nightly.stored import add_run

DAY, NEXT_DAY = date(2030, 1, 1), date(2030, 1, 2)


def test_a_call_resumes_only_a_recent_unfinished_night(database):
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01"
    assert was_cut_off(database, "s")
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-01"
    end_night(database, "s", "2030-01-01", is_finished=True)
    assert begin_night(database, "s", DAY, fresh=False) == "2030-01-01.2"
    assert begin_night(database, "s", DAY, fresh=True) == "2030-01-01.3"
    assert begin_night(database, "other", DAY, fresh=False) == "2030-01-01"
    end_night(database, "s", "2030-01-01.3", is_finished=False)
    assert not was_cut_off(database, "s")
    with database.write() as connection:
        connection.execute("update store.nights set started_at = started_at - interval 23 hours")
    assert not has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=22))
    assert has_night_since(database, "s", datetime.now(UTC) - timedelta(hours=24))
    assert begin_night(database, "s", NEXT_DAY, fresh=False) == "2030-01-02"


def test_a_retried_flow_run_keeps_its_night(database):
    nights = [begin_night(database, "s", DAY, fresh=True, flow_run_id=each) for each in "aba"]
    assert nights == ["2030-01-01", "2030-01-01.2", "2030-01-01"]


@pytest.mark.parametrize(
    ("before", "after", "status", "message"),
    [
        ({"gold": None}, {"gold": None}, "success", "no golds, so there is no gate"),
        ({}, {"gold": None}, "failure", "nothing to test"),
        ({}, {"text": "Another?"}, "failure", "ppcv baseline new"),
    ],
)
def test_a_night_that_cannot_be_gated(database, before, after, status, message):
    add_run(database, "base", [before], suite_entry="s/q", days_old=1)
    add_run(database, "new", [after], suite_entry="s/q")
    result = judge(database, "s/q", "new", alpha=0.05)
    assert (result.status, message in result.message) == (status, True)


def test_the_worst_entry_decides_the_exit_code():
    fine, worse = (EntryResult("e", status, "") for status in ("success", "regression"))
    down, wrong = (EntryResult.of_error("e", kind("")) for kind in (OutageError, InputError))
    nights = [(fine,), (fine, down), (fine, wrong), (wrong,), (down, worse, wrong)]
    assert [exit_code([Night("s", "n", entries)]) for entries in nights] == [0, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("statuses", "tries", "warning"),
    [([503, 429], 3, ""), ([500] * 3, 3, "status 500"), ([404], 1, "status 404")],
)
def test_a_webhook_is_retried_and_its_url_never_shown(webhook, caplog, statuses, tries, warning):
    caplog.set_level("DEBUG")
    webhook.statuses = list(statuses)
    notify(Night("s", None, (), ("<!channel> is down",)), "PPCV_WEBHOOK_URL")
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
