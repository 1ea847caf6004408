"""What the browser tests read from a page."""

import re
from contextlib import contextmanager

from tests.browser import open_page
from tests.stored_runs import rows_of

HOSTILE = (
    "</script><!--<script><img src=x onerror=alert(1)><b id=injected>'\"&amp;{{ 7*7 }}${1}"
    "</style>\u2028😀 " + "W" * 90
)


@contextmanager
def read_page(browser, path, **options):
    """Fails if the page ends up showing a missing value as a word."""
    with open_page(browser, path, **options) as page:
        yield page
        text = page.inner_text("body")
        assert not re.search(r"\b(None|null|undefined|NaN|nan)\b|\[object", text)


def table(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"{selector} tbody tr", script)


def listed(page):
    return page.locator("#list .id").all_text_contents()


def wait_for_question(page, question_id):
    page.locator("dialog[open] h2").get_by_text(f"Question {question_id}", exact=True).wait_for()


def open_question(page, question_id):
    page.evaluate("id => location.hash = '#q=' + encodeURIComponent(id)", question_id)
    wait_for_question(page, question_id)


def of_question(database, view, tag, question_id):
    return [row for row in rows_of(database, view, tag) if row["question_id"] == question_id]


def fits_the_screen(page):
    return page.eval_on_selector_all(
        "html, dialog", "all => all.every(each => each.scrollWidth <= each.clientWidth)"
    )
