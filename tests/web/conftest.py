from contextlib import ExitStack

import pytest
from playwright.sync_api import expect
from support.browser import chromium, open_tab
from support.comparator_files import saved

import bakeoff

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def tab(browser):
    """Every test fails on a console error, or a request off loopback."""
    with open_tab(browser) as opened:
        opened.page.set_default_timeout(60_000)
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
