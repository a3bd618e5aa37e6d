from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import chromium, open_tab
from support.comparator_files import saved

import bakeoff
from bakeoff.web import library
from bakeoff.web.matcher import Matcher

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def matcher():
    shared = Matcher()
    yield SimpleNamespace(match=shared.match, close=lambda: None)
    shared.close()


@pytest.fixture
def tab(browser, matcher, monkeypatch):
    """Every test fails on a console error, or a request off loopback."""
    monkeypatch.setattr(library, "Matcher", lambda: matcher)  # its process takes longer to start than a test
    with open_tab(browser) as opened:
        opened.page.set_default_timeout(60_000)
        yield opened
        opened.assert_clean()


@pytest.fixture
def other_tab(browser):
    """A second person's browser."""
    with open_tab(browser) as opened:
        yield opened
        opened.assert_clean()


@pytest.fixture
def show(tab):
    """Starts a viewer, and opens it."""
    with ExitStack() as viewers:

        def start(target=None, query=""):
            viewer = viewers.enter_context(bakeoff.view(target, port=0))
            tab.page.goto(viewer.url + query)
            return tab.page

        yield start
        tab.page.goto("about:blank")


@pytest.fixture
def page(show):
    return show(saved())
