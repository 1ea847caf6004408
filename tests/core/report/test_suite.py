"""The page of a night with many sets, on planted results."""

from datetime import UTC, datetime, timedelta

import pytest

from ppcv.core.gate import Verdict, save_verdicts
from ppcv.core.report import queries
from ppcv.core.report.site import write_night
from ppcv.core.store import Database
from tests.browser import DESKTOP, PHONE
from tests.core.report.nights import add_night, answered
from tests.core.report.reading import fits_the_screen, listed, read_page, table, wait_for_question

FIRST, SECOND = "2026-03-01", "2026-03-02"
GEOMETRY = range(1, 80, 4)


def publish(database, night, sets, **options):
    verdict = add_night(database, night, sets, **options)
    assert write_night(database, "s", night, database.path.parent) == []
    return verdict


@pytest.fixture(scope="module")
def many_sets(tmp_path_factory):
    """Two nights of 57 sets. Set 40 collapsed, set 7 fell less, and so did geometry in set 20."""
    database = Database(tmp_path_factory.mktemp("suite") / "ppcv.duckdb")
    database.create()

    def sets(wrong):
        sizes = {f"set{n}": 80 if n == 20 else 16 for n in range(57)}
        return {name: answered(name, n, wrong=wrong.get(name, ())) for name, n in sizes.items()}

    publish(database, FIRST, sets({}), meta='{"commit": "aaa"}')
    wrong = {"set40": range(16), "set7": range(3), "set20": GEOMETRY}
    verdict = publish(database, SECOND, sets(wrong), baseline=FIRST, meta='{"commit": "bbb"}')
    return database, verdict


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_the_verdict_and_the_worst_sets_are_on_the_first_screen(many_sets, browser, viewport):
    database, verdict = many_sets
    with read_page(browser, database.path.parent / "s/index.html", viewport=viewport) as page:
        assert page.locator(".night h2").all_text_contents() == [verdict.headline] == ["Regression"]
        assert page.text_content(".finding-text .message") == verdict.message
        overall = verdict.overall
        assert page.inner_text(".shift b") == f"{overall.base_mean:.1%} → {overall.new_mean:.1%}"
        rows = page.locator("summary.row")
        subjects = rows.locator(".subject").all_text_contents()
        assert {"set40", "set20", "set20: topic=geometry"} <= set(subjects[:4])
        assert {f"set{n}" for n in range(57)} <= set(subjects)
        assert subjects.index("set7") < subjects.index("set0")
        fourth = rows.nth(3).bounding_box()
        assert fourth["y"] + fourth["height"] <= viewport["height"]
        assert fits_the_screen(page)
        page.click(".rest > summary")
        assert rows.last.is_visible()
        assert page.locator("summary:has-text('set20: topic=geometry') polyline").count() == 1
        worst, steady = (rows.nth(subjects.index(name)) for name in ("set40", "set0"))
        assert worst.locator(".means").inner_text() == "100.0% → 0.0%"
        left, right = (
            row.locator(".interval circle").bounding_box()["x"] for row in (worst, steady)
        )
        assert left < right


def test_a_slice_leads_to_its_questions_and_a_broken_one_to_its_baseline(many_sets, browser):
    database, _ = many_sets
    with read_page(browser, database.path.parent / "s/index.html") as page:
        page.get_by_text("set20: topic=geometry", exact=True).click()
        page.click("details[open] >> text=20 questions >> visible=true >> nth=-1")
        page.wait_for_selector("a.entry")
        assert listed(page) == [f"q{n}" for n in GEOMETRY]
        page.reload()
        assert listed(page) == [f"q{n}" for n in GEOMETRY]
        assert table(page, "#slices")[0][:3] == ["geometry", "20", "0.0%"]
        assert table(page, "#slices")[0][-2:] == ["100.0%", "−100.0"]
        page.click("a.entry")
        wait_for_question(page, "q1")
        assert page.locator(".pair .text").all_text_contents() == ["It is 1", "It is 2"]
        page.click("#close")
        page.click("#slices >> text=algebra")
        assert listed(page) == [f"q{n}" for n in range(0, 80, 4)]


def test_nights_link_to_each_other_and_the_first_shows_its_accuracy(many_sets, browser):
    database, _ = many_sets
    with read_page(browser, database.path.parent / "s/index.html") as page:
        assert page.locator(".strip a small:last-child").all_text_contents() == ["aaa", "bbb"]
        page.click("a[rel=prev]")
        assert page.inner_text(".shift b") == "100.0%"
        assert set(page.locator("summary .means").all_text_contents()) == {"100.0%"}
        page.click("a[rel=next]")
        assert page.title() == f"Regression: s, {SECOND}"


def test_an_index_that_no_night_has_renewed_says_so_and_a_dated_page_does_not(many_sets, browser):
    database, _ = many_sets
    with read_page(browser, database.path.parent / "s/index.html") as page:
        assert page.is_hidden(".when-stale")
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=3, hours=1))
        page.reload()
        assert page.is_visible(".when-stale") and "3 days ago" in page.inner_text("#updated")
        page.click("a[rel=prev]")
        assert page.is_hidden(".when-stale")


def test_a_night_is_read_once_and_not_once_for_each_set(many_sets, tmp_path, monkeypatch):
    read, fetch_rows = [], queries.fetch_rows
    monkeypatch.setattr(queries, "fetch_rows", lambda *a: read.append(a[1]) or fetch_rows(*a))
    (tmp_path / "s").mkdir()
    (tmp_path / f"s/set0@{SECOND}.html").mkdir()
    [problem] = write_night(many_sets[0], "s", SECOND, tmp_path)
    assert len(read) == len(set(read))
    assert problem in (tmp_path / "s/index.html").read_text()
    for name in ("set1", "set40"):
        own = f"s/{name}@{SECOND}.html"
        packed = (
            (at / own).read_text().split('id="traces"')[1]
            for at in (tmp_path, many_sets[0].path.parent)
        )
        assert len({text.split("</div>")[0] for text in packed}) == 1


def test_failed_questions_are_no_drop_and_retries_are_told(store, browser, folder):
    add_night(store, FIRST, {"a": answered("a", 20)})
    failing = {"a": answered("a", 20, failed=range(10), retries=1)}
    publish(store, SECOND, failing, baseline=FIRST, status="partial")
    with read_page(browser, folder / "s/index.html") as page:
        text = page.inner_text("main")
        assert "10 of 20 questions failed" in text and "20 of 20 calls failed at first" in text
        assert "→ 50" not in text and "broke" not in text
        page.click("a.report")
        assert "20 of 20 calls" in page.inner_text("#retried")
        assert not page.locator(".shift, #broken, [data-filter=broken]").count()


def test_a_sample_is_marked_in_the_trend_and_in_its_report(store, browser, folder):
    add_night(store, FIRST, {"a": answered("a", 40)})
    sample = {"a": answered("a", 20)}
    publish(store, SECOND, sample, baseline=FIRST, status="sampled", question_count=40)
    with read_page(browser, folder / "s/index.html") as page:
        assert page.locator(".trend circle").count() == 2
        assert page.locator(".trend .is-sample").count() == 1
        page.goto((folder / f"s/a@{SECOND}.html").as_uri())
        assert "20 of this set's 40 questions" in page.inner_text("#sample")
        assert not page.locator("#incomplete").count()


def test_one_fault_that_stopped_every_set_is_told_once(store, browser, folder):
    outages = [Verdict(f"s/set{n}", "outage", "The server is down.") for n in range(5)]
    save_verdicts(store, "s", FIRST, outages)
    assert write_night(store, "s", FIRST, folder, problems=["The disk is full."]) == []
    with read_page(browser, folder / "s/index.html") as page:
        assert page.locator(".message").all_text_contents() == ["The server is down."]
        assert page.locator("summary .said").all_text_contents() == ["Outage"] * 5
        assert "The disk is full." in page.inner_text(".warning:visible")
    publish(store, SECOND, {f"set{n}": answered(n, 4) for n in range(5)})
    with read_page(browser, folder / "s/index.html") as page:
        assert page.get_attribute(".strip a >> nth=0", "title") == f"{FIRST}: Outage"


def test_a_named_score_and_a_longer_response_have_rows_that_lead_on(store, browser, folder):
    add_night(store, FIRST, {"a": answered("a", 24, scores={"style": 1}, generated_tokens=4)})
    worse = answered("a", 24, scores={"style": 0.25}, generated_tokens=184)
    worse[0]["scores"] = {"style": 1}
    publish(store, SECOND, {"a": worse}, baseline=FIRST)
    with read_page(browser, folder / "s/index.html") as page:
        assert "4 → 184 tokens" in page.locator("summary .means").all_text_contents()
        page.locator("summary:has-text(', style')").first.click()
        page.click("details[open] a[href*='style']")
        page.wait_for_selector("a.entry")
        assert listed(page) == [f"q{n}" for n in range(1, 24)]
        assert [row[:2] for row in table(page, "#scores")] == [
            ["correct", "100.0%"],
            ["style", "28.1%"],
        ]
        assert table(page, "#calls")[0] == ["Tokens", "184", "184"]
        page.click("a.entry")
        wait_for_question(page, "q1")
        assert "style 0.25" in page.inner_text(".new .caption")
