"""Headless Chromium, as installed on PATH, with a record of what a page did wrong."""

import shutil
from contextlib import contextmanager

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def _is_visit(request):
    return request.is_navigation_request() and request.url.startswith("file:")


@contextmanager
def open_page(browser, path, *, link="", viewport=DESKTOP, **options):
    """The page at `path`. Afterwards, fails if it logged, threw, or asked for more than pages."""
    faults, url = [], path.resolve().as_uri()
    with browser.new_context(viewport=viewport, offline=True, **options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: _is_visit(request) or faults.append(request.url))
        page.goto(url + link)
        yield page
    assert not faults, faults
