"""One headless Chromium for all the tests of pages."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
    --disable-background-networking --disable-component-update --disable-dev-shm-usage
    --window-size=1200,900"""


@pytest.fixture(scope="session")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def open_page(browser):
    """Opens a file. A script's error, or an attempt to load anything else, fails the test."""
    yield lambda path: browser.get(path.as_uri())
    logged = browser.get_log("browser")
    # A page that is left open could go on drawing while other tests run.
    browser.get("about:blank")
    assert logged == []
