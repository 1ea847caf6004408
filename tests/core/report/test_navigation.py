"""The list of questions, the dialog and the address."""

from playwright.sync_api import expect

from tests.core.report.reading import listed, open_question, table, wait_for_question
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
        page.click("#effects a[href*='ppcv&filter=hurt']")
        assert listed(page) == ["box-2"]
        page.click("#filters [data-filter=helped]")
        assert len(helped) > 1 and set(listed(page)) == helped
        page.click("a.entry")
        page.click("#next")
        wait_for_question(page, listed(page)[1])
        page.keyboard.press("Escape")
        page.wait_for_url("**filter=helped")
        assert page.evaluate("scrollY") > 1000
        page.select_option("#method-choice", "self-consistency")
        page.click("#filters [data-filter=correct]")
        page.reload()
        answers = rows_of(database, "method_answers", "full")
        assert set(listed(page)) == {
            row["question_id"]
            for row in answers
            if row["method"] == "self-consistency" and row["is_correct"]
        }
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


def test_closing_a_question_keeps_the_place_and_the_focus(store, report):
    add_run(store, "run", [{}] * 50, main="cot")
    with report("run") as page:
        page.click("text=Go to the questions")
        link = page.locator("a.entry").nth(40)
        link.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        link.click()
        wait_for_question(page, "q40")
        page.click("#close")
        page.wait_for_url("**/report.html")
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == place > 1000


def test_a_search_looks_in_passages_turns_and_columns_and_ignores_accents(store, report):
    questions = [
        {"text": "Où est le café?"},
        {"passage": "Lava cools."},
        {},
        {"columns": {"topic": "Geometry"}},
    ]
    add_run(store, "run", questions, main="cot")
    turns = """'[{"role": "user", "content": "Grüß dich"}]'"""
    change(store, f"update store.questions set earlier_turns = {turns} where ordinal = 2")
    with report("run") as page:
        for number, words in enumerate(("OU cafe", "lava", "grúß", "geometry")):
            page.fill("#search", words)
            expect(page.locator("#list .id")).to_have_text([f"q{number}"])
        page.reload()
        expect(page.locator("#list .id")).to_have_text(["q3"])


def test_a_cell_of_the_confusion_matrix_leads_to_its_questions(store, report):
    pairs = [("ham", "ham"), ("ham", "spam"), ("spam", "spam"), ("ham", "spam"), ("spam", None)]
    questions = [
        {"gold": gold, "answer": answer, "labels": ["ham", "spam"]}
        | {"cot": "correct" if gold == answer else "wrong"}
        for gold, answer in pairs
    ]
    add_run(store, "run", questions, main="cot")
    with report("run") as page:
        assert table(page, "#confusion") == [["ham", "0", "1", "2"], ["spam", "1", "0", "1"]]
        assert [row[:3] for row in table(page, "#slices")] == [
            ["ham", "3", "33.3%"],
            ["spam", "2", "50.0%"],
        ]
        page.click("#confusion a:text-is('2')")
        assert listed(page) == ["q1", "q3"]
        page.click("#confusion tr:last-child .is-wrong a")
        assert listed(page) == ["q4"]
        page.click("#filters :text('✕')")
        assert len(listed(page)) == len(pairs)
