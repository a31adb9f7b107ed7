"""The browsers for the tests of pages. Each starts once, when a test first needs it."""

import os
import re
from pathlib import Path

import pytest

import browsers
from pages import VIEWPORTS


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with browsers.chromium(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    with browsers.firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture
def browser(request):
    """Chromium on a desktop, unless one of the marks in pages.py says otherwise."""
    name, device = getattr(request, "param", "chromium-desktop").split("-")
    driver = request.getfixturevalue(name)
    driver.set_viewport(*VIEWPORTS[device])
    return driver


@pytest.fixture
def open_page(browser, request):
    """Opens a file or an address. A script's error, or a refused load, fails the test.

    With SCREENSHOTS=FOLDER, the page is saved there as the test left it.
    """
    yield lambda page: browser.get(page.as_uri() if isinstance(page, Path) else page)
    if folder := os.environ.get("SCREENSHOTS"):
        name = re.sub(r"\W+", "-", request.node.name).strip("-")
        Path(folder, f"{name}.png").write_bytes(browser.get_screenshot_as_png())
    # A page that is left open could go on drawing while other tests run.
    browser.get("about:blank")
    assert browser.take_errors() == []
