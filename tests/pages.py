"""Reading a page that is open in the browser."""

import json
import re


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    """The text of each match, in one call to the browser."""
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def text(browser, selector):
    (only,) = texts(browser, selector)
    return only


def overflows(browser, width):
    """Whether the page would scroll sideways in a window of that width."""
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        script = "const {scrollWidth, clientWidth} = document.documentElement;"
        return browser.execute_script(f"{script} return scrollWidth > clientWidth")
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def page_data(path):
    """What the command embedded in a page."""
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])
