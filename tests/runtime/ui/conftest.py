"""Headless Chromium. An error or Plotly warning in its console, or a request elsewhere, fails a test."""

import shutil

import pytest

from support.browser import PATIENCE


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context(has_touch=True) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "trace") and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda to: to.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(to.url))
        yield page
    assert [each for each in problems if "net::ERR_" not in str(each)] == []  # a page outlives its server
