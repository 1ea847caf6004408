"""A suite's bookmarked page while a night runs, and after each way in which one ends badly."""

import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from ppcv.core.model.errors import PpcvError
from ppcv.core.report import status
from ppcv.core.report.site import write_night
from ppcv.core.report.status import night_under_way, write_index
from ppcv.core.store import Database
from tests.core.report.reading import read_page

NIGHT = """
import pathlib, time
from ppcv.core.report.status import night_under_way
with night_under_way(pathlib.Path.cwd(), "s"):
    print("begun", flush=True)
    time.sleep(600)
"""


@pytest.fixture
def index(folder):
    """The index after some nights that passed."""
    (folder / "s").mkdir()
    for name in ("index", "2026-03-01.2", "2026-03-01.10", "2026-02-28"):
        (folder / f"s/{name}.html").write_text("<h2>Pass</h2>")
    return folder / "s/index.html"


def headline(page):
    return page.locator("h2:visible").inner_text()


def test_a_killed_night_is_running_at_first_and_then_stopped(index, browser):
    with subprocess.Popen([sys.executable, "-c", NIGHT], stdout=subprocess.PIPE) as night:
        night.stdout.readline()
        night.send_signal(signal.SIGKILL)
    with read_page(browser, index) as page:
        assert headline(page) == "A night is running"
        assert page.get_attribute("main a", "href") == "2026-03-01.10.html"
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(hours=3, minutes=5))
        page.reload()
        assert headline(page) == "Stopped without a verdict"
        assert page.inner_text("#updated").endswith("(3 hours ago)")


@pytest.mark.parametrize(
    ("error", "cause"),
    [(KeyboardInterrupt(), "was interrupted"), (PpcvError("<b>Full."), "<b>Full.")],
)
def test_a_night_that_is_stopped_says_why(index, browser, folder, error, cause):
    with pytest.raises(type(error)), night_under_way(folder, "s"), night_under_way(folder, "s"):
        raise error
    with read_page(browser, index) as page:
        assert headline(page) == "Outage"
        assert cause in page.inner_text(".message")


def test_the_heartbeat_renews_the_page_and_never_replaces_a_verdict(index, folder, monkeypatch):
    monkeypatch.setattr(status, "_HEARTBEAT_SECONDS", 0.01)
    with night_under_way(folder, "s"):
        index.unlink()
        deadline = time.monotonic() + 60
        while not index.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        assert "A night is running" in index.read_text()
        write_index(folder, "s", "The verdict")
        time.sleep(0.1)
    assert index.read_text() == "The verdict"


def test_a_night_whose_page_cannot_be_read_from_the_database_says_so(index, folder):
    [problem] = write_night(Database(folder / "gone.duckdb"), "s", "2026-03-02", folder)
    assert "There is no database" in problem
    assert "There is no database" in index.read_text()


def test_a_folder_that_cannot_be_written_does_not_stop_the_night(folder, caplog):
    (folder / "s").write_text("a file")
    with night_under_way(folder, "s"):
        pass
    assert "page was not updated" in caplog.text
