"""The pages that real nights write, against two stand-in servers that report one model name."""

import shutil
from contextlib import chdir
from unittest.mock import Mock

import duckdb
import pytest

from ppcv.core.store import Database
from ppcv.core.suites import load_suites
from tests.browser import PHONE
from tests.conftest import write_questions
from tests.core.report.reading import fits_the_screen, read_page, table, wait_for_question
from tests.standins import SimulatedModel, StandIn, smol_tokenizer
from tests.stored_runs import change
from tests.tasks import shortest

SUITE = """
[suites.s]
datasets = ["q.jsonl"]
models = [{{ name = "a", server = "{a}" }}, {{ name = "b", server = "{b}" }}]
method = "cot"
baseline = ["shortest"]
paraphrases = 1
lock_timeout = 0.1
outage_timeout = 0.1
reports = "reports"
"""
STATUSES = "marks => marks.map(mark => mark.classList[0].replace('status-', ''))"


@pytest.fixture(scope="module")
def _three_nights(serverless, tmp_path_factory):
    """The baselines; then both models change, and b for the worse; then a is down."""
    from ppcv.flows import nightly

    def model(sound, weights):
        return SimulatedModel(smol_tokenizer(), length=6, sound=sound, weights=weights)

    folder = tmp_path_factory.mktemp("nights")
    write_questions(folder / "q.jsonl", 10)
    with chdir(folder), shortest.declared(), StandIn(model(1, 0)) as b:
        with StandIn(model(1, 0)) as a:
            (folder / "ppcv.toml").write_text(SUITE.format(a=a.url, b=b.url))
            nightly(fresh=True)
            a.backend, b.backend = model(1, 1), model(0.1, 2)
            nightly(fresh=True)
        b.backend = model(1, 0)
        nightly(fresh=True)
    return folder


@pytest.fixture
def nights(_three_nights, folder):
    """Each night's verdicts, by the name of the model."""
    shutil.copytree(_three_nights, folder, dirs_exist_ok=True)
    verdicts = Database(folder / "ppcv.duckdb").query("from verdicts order by decided_at")
    return [
        {row["entry"][-1]: row for row in night.to_dicts()}
        for night in verdicts.partition_by("night")
    ]


def test_the_night_has_its_verdicts_worst_first_its_ranking_and_links(nights, browser, folder):
    a, b = nights[1]["a"], nights[1]["b"]
    assert (a["status"], a["drift"], b["status"]) == ("success", "changed", "regression")
    with read_page(browser, folder / f"reports/s/{a['night']}.html", viewport=PHONE) as page:
        assert page.locator(".night h2").all_text_contents() == [b["headline"], a["headline"]]
        assert page.locator(".finding-text .message").all_text_contents() == [
            b["message"],
            a["message"],
        ]
        figures = page.inner_text(".status-regression .shift")
        assert f"{b['base_accuracy']:.1%} → {b['new_accuracy']:.1%}" in figures
        assert f"{b['broken']} broken and {b['fixed']} fixed of {b['questions']}" in figures
        colours = "all => all.map(each => getComputedStyle(each).backgroundColor)"
        assert len(set(page.eval_on_selector_all(".night > header", colours))) == 2
        for row, verdict in zip(table(page, "#leaderboard"), (a, b), strict=True):
            assert verdict["entry"] in row[0]
            assert row[2].startswith(f"{verdict['new_accuracy']:.1%}")
        assert "significant" not in page.inner_text("#leaderboard")
        assert fits_the_screen(page)

        question_id = page.text_content(".change a")
        page.click(".change a")
        wait_for_question(page, question_id)
        [text] = Database("ppcv.duckdb").query(
            "select text from responses where (run_id, question_id, method) = (?, ?, 'cot')",
            [b["baseline_run_id"], question_id],
        )["text"]
        assert page.text_content(".base .text bdi") == text
        page.click("#close")
        assert page.text_content("#verdict h2") == b["headline"]
        page.click("text=The whole night")
        assert page.title().endswith(a["night"])


def test_an_outage_is_a_page_and_a_mark_in_the_trend(nights, browser, folder):
    down = nights[2]["a"]
    assert down["status"] == "outage"
    with read_page(browser, folder / "reports/s/index.html") as page:
        assert page.title() == f"Outage: s, {down['night']}"
        first = page.locator("section.night").first
        assert first.locator(".finding-text .message").text_content() == down["message"]
        assert first.locator(".strip a").evaluate_all(STATUSES) == ["success", "success", "outage"]
        assert (first.locator("circle").count(), first.locator(".baseline").count()) == (2, 1)
        assert not page.locator("#leaderboard").count()
        first.locator(".strip a").nth(1).click()
        assert page.title() == f"{nights[1]['b']['headline']}: s, {nights[1]['b']['night']}"


def test_the_trend_of_a_report_has_every_method_even_a_new_one(nights, browser, folder):
    own = [night["b"] for night in reversed(nights)]
    rows = Database("ppcv.duckdb").query("select run_id, method, accuracy from method_accuracy")
    accuracy = {(run, method): f"{share:.1%}" for run, method, share in rows.rows()}
    with read_page(browser, folder / f"reports/{own[0]['tag']}.html") as page:
        trend = table(page, "#trend")
        assert [row[:4] for row in trend] == [
            [v["night"], v["headline"], *(accuracy[v["run_id"], m] for m in ("cot", "shortest"))]
            for v in own
        ]
        assert [row[4] for row in trend] == ["this run, new model", "new model", "its baseline"]
        page.click("#trend tbody a")
        assert page.text_content("#verdict h2") == own[1]["headline"]


def test_report_takes_a_suite_or_an_entry_and_never_shows_an_older_night(nights, ppcv, folder):
    down, up = nights[2]["a"], nights[2]["b"]
    assert f"{down['entry']} has no complete run on the night of" in ppcv("leaderboard").out
    assert ppcv("report", "s", "--out", "night.html").code == 0
    assert f'href="night-reports/{up["tag"]}.html"' in (folder / "night.html").read_text()
    assert (folder / f"night-reports/{up['tag']}.html").is_file()

    assert ppcv("report", down["entry"], "--out", "entry.html").code == 0
    page = (folder / "entry.html").read_text()
    assert '<h2 class="signed">Outage</h2>' in page and up["entry"] + "<" not in page

    # A night that was killed before its verdict.
    change(
        Database("ppcv.duckdb"),
        f"delete from store.night_verdicts where run_id = '{up['run_id']}'",
        f"update store.runs set status = 'running' where run_id = '{up['run_id']}'",
    )
    assert ppcv("report", up["entry"], "--out", "entry.html").code == 0
    page = (folder / "entry.html").read_text()
    assert "This run is not complete" in page and 'id="verdict"' not in page


def hold_the_database(folder, monkeypatch):
    from ppcv.flows import nightly

    monkeypatch.setattr("ppcv.flows.runtime.outages._HURRIED_SECONDS", 0.1)
    with duckdb.connect(folder / "ppcv.duckdb", read_only=True):
        nightly(fresh=True)
    return "Outage", "is held by"


def interrupt(folder, monkeypatch):
    from ppcv.flows import nightly

    monkeypatch.setattr(
        "ppcv.tasks.night.tonight.Tonight.read_questions", Mock(side_effect=KeyboardInterrupt)
    )
    with pytest.raises(KeyboardInterrupt):
        nightly(fresh=True)
    return "Outage", "ended without a verdict"


def cancel_in_prefect(folder, monkeypatch):
    from prefect.states import Cancelling

    from ppcv.flows.nightly import nightly_flow

    [hook], [suite] = nightly_flow.on_cancellation_hooks, load_suites()
    hook(nightly_flow, Mock(parameters=suite.parameters), Cancelling())
    return "Outage", "The night was cancelled."


def mistype_a_scheduled_suite(folder, monkeypatch):
    from ppcv.flows.nightly import nightly_flow

    [suite] = load_suites()
    suite.config.write_text(suite.config.read_text().replace("method", "methd"))
    nightly_flow(**suite.parameters)
    return "Failure", "Did you mean 'method'?"


@pytest.mark.parametrize(
    "end_badly", [hold_the_database, interrupt, cancel_in_prefect, mistype_a_scheduled_suite]
)
def test_the_index_never_keeps_a_pass_after_a_bad_night(
    nights, browser, folder, monkeypatch, end_badly
):
    shutil.copy(
        folder / f"reports/s/{nights[0]['a']['night']}.html", folder / "reports/s/index.html"
    )
    headline, cause = end_badly(folder, monkeypatch)
    with read_page(browser, folder / "reports/s/index.html") as page:
        assert page.locator(".night h2").all_inner_texts() == [headline]
        assert cause in page.inner_text(".message")
        assert page.inner_text("#updated").endswith("(just now)")
