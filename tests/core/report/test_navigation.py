"""The list of questions, the dialog and the address."""

from tests.core.report.reading import listed, open_question, wait_for_question
from tests.nightly.stored import add_run
from tests.stored_runs import QUESTIONS, change, rows_of


def test_the_list_searches_filters_and_links(database, report):
    change(
        database,
        "update store.verdicts set is_correct = method = 'cot' where question_id = 'box-2'",
    )
    finals = rows_of(database, "final_answers", "full")
    helped = {row["question_id"] for row in finals if row["is_correct"] > row["is_initial_correct"]}
    with report("full") as page:
        assert listed(page) == [f"box-{n + 1}" for n in range(QUESTIONS)]
        assert not {"fixed", "broken", "broke"} & set(page.inner_text("main").lower().split())
        page.fill("#search", "box-11")
        page.click("#effects a[data-filter=hurt]")
        assert listed(page) == ["box-2"]
        page.click("#filters [data-filter=helped]")
        assert len(helped) > 1 and set(listed(page)) == helped
        page.click("a.entry")
        page.click("#next")
        wait_for_question(page, listed(page)[1])
        page.keyboard.press("Escape")
        page.wait_for_url("**#questions")
        assert page.evaluate("scrollY") > 1000
        page.click("#filters [data-filter=all]")
        page.fill("#search", "PENCILS box-11")
        assert listed(page) == ["box-11"]
        page.fill("#search", ".*")
        assert page.inner_text("#matches") == "0 of 12 questions"


def test_the_dialog_keeps_the_history_the_focus_and_a_selection(store, report):
    add_run(store, "run", [{"path": ["One", " two"]}] * 2, main="cot")
    with report("run") as page:
        before = page.evaluate("navigation.currentEntry.index")
        for _ in range(3):
            page.click("a.entry")
            page.click("#close")
            page.wait_for_url("**/report.html")
        assert page.evaluate("navigation.currentEntry.index") == before

        page.click("a.entry")
        page.click("#next")
        wait_for_question(page, "q1")
        assert page.get_attribute("#next", "aria-disabled") == "true"
        assert page.evaluate("document.activeElement.id") == "next"

        page.hover(".path bdi")
        page.mouse.down()
        page.mouse.move(5, 300)
        page.mouse.up()
        assert page.is_visible("dialog") and page.evaluate("String(getSelection())")
        page.mouse.click(5, 300)
        page.wait_for_selector("dialog", state="hidden")


def test_an_address_may_be_typed_and_an_unknown_one_says_so(store, report):
    ids = ["50%", "a b+c&d", "é/1", "%41"]
    add_run(store, "run", [{"id": each} for each in ids], main="cot")
    with report("run", link="#q=nope") as page:
        assert "no question “nope”" in page.inner_text("dialog[open] .warning")
        for each in ids:
            page.evaluate("id => location.hash = '#q=' + id", each)
            wait_for_question(page, each)
            assert not page.locator("dialog .warning").count()
        open_question(page, ids[0])
        assert page.inner_text("#place") == "1 of 4"
