"""A real headless Chromium. Every page that it opens must log no error and ask for nothing."""

import shutil

import pytest

from axsweep import write_report
from benchmarks.report_page import BROWSER_FLAGS


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium isn't on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def problems():
    """What the page logged or asked for. A test that expects some takes them out."""
    found = []
    yield found
    assert not found


@pytest.fixture
def open_report(browser, problems, tmp_path):
    """Write the default history's report, with these filters, and open it."""
    contexts = []

    def open_page(*words, width=1280, address="", **device):
        path = tmp_path / "report.html"
        write_report(*words, output=path)
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append("a dialog opened"), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("#timeline[data-drawn], #history[hidden]", state="attached")
        return page

    yield open_page
    for context in contexts:
        context.close()
