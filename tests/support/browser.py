"""A real Chromium that records what a page must never do: log an error, or reach beyond this machine."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from playwright.sync_api import Page, sync_playwright

from support.needs import unavailable

LAPTOP = {"width": 1366, "height": 800}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-precise-memory-info",
    # Whatever escapes the routing below, such as the browser's own traffic, finds no host.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)


@dataclass
class Tab:
    page: Page
    errors: list[str] = field(default_factory=list)
    """Console errors and uncaught exceptions."""
    blocked: list[str] = field(default_factory=list)
    """The addresses off loopback that the page asked for. None was fetched."""

    def leave_a_stopped_viewer(self):
        """Its page goes on polling, and each refused request is a console error."""
        self.page.goto("about:blank")
        self.errors[:] = [each for each in self.errors if "ERR_CONNECTION" not in each]

    def assert_clean(self):
        assert (self.errors, self.blocked) == ([], []), (self.errors, self.blocked)


@contextmanager
def chromium():
    """While it is open, Playwright's event loop counts as running in this thread."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_tab(browser, **options):
    """A tab with a profile of its own. `options` are Playwright's, such as `color_scheme="dark"`."""
    context = browser.new_context(**{"viewport": LAPTOP, **options})
    tab = Tab(context.new_page())

    def block(route):
        tab.blocked.append(route.request.url)
        route.abort()

    context.route(_is_remote, block)
    context.on("console", lambda message: message.type == "error" and tab.errors.append(message.text))
    context.on("weberror", lambda problem: tab.errors.append(str(problem.error)))
    try:
        yield tab
    finally:
        context.close()


def search_box(page):
    return page.get_by_label("Search", exact=True)


def search(page, text):
    search_box(page).fill(text)
    search_box(page).press("Enter")


def _is_remote(url):
    parts = urlsplit(url)
    return parts.scheme in ("http", "https", "ws", "wss") and parts.hostname not in _LOOPBACK
