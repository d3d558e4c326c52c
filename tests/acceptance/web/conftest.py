"""Real Chromium on the shared stack. Any script error or breach of the page policy fails a test."""

import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from acceptance.web.tabs import Tab
from contract.feedback.conftest import ds, new_dataset, operator, owner, project  # noqa: F401
from rankloop_api import ok

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # For one module only: while Playwright runs, no other test could start an event loop.
    chromium = shutil.which("chromium") or Path(sys.executable).with_name("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_tab(browser, stack):
    """Makes a tab in a browser profile of its own, signed in as `account` if one is given."""
    contexts, faults = [], []

    def new(account=None, **options):
        context = browser.new_context(**{"locale": "en-US", **options})
        contexts.append(context)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        tab = Tab(context.new_page())
        if account:
            tab.page.goto(stack.url + ok(account.post("/sign-in-links", None), 201)["path"])
            tab.page.get_by_role("banner").wait_for()
        return tab

    yield new
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def tab(new_tab, owner):  # noqa: F811
    return new_tab(owner)
