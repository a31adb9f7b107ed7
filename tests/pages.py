"""Reading and touching a page that is open in a browser."""

import json
import re

import pytest
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

VIEWPORTS = {"desktop": (1200, 900), "phone": (390, 800)}


def on(*devices):
    """Marks a test to run on each device, such as "firefox-phone"."""
    return pytest.mark.parametrize("browser", devices, indirect=True)


everywhere = on("chromium-desktop", "chromium-phone", "firefox-desktop", "firefox-phone")
in_both_browsers = on("chromium-desktop", "firefox-desktop")
on_phones = on("chromium-phone", "firefox-phone")


def is_phone(browser):
    return browser.viewport == VIEWPORTS["phone"]


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    """The text of each match, in one call to the browser."""
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def text(browser, selector):
    (only,) = texts(browser, selector)
    return only


def scroll_to(browser, element):
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    return element


def pointer(browser):
    """Actions with a finger on a phone, and with a mouse elsewhere."""
    kind = "touch" if is_phone(browser) else "mouse"
    return ActionBuilder(browser, mouse=PointerInput(kind, kind), duration=0)


def press(browser, element):
    """Taps or clicks the middle of an element."""
    actions = pointer(browser)
    actions.pointer_action.move_to(scroll_to(browser, element)).pointer_down().pointer_up()
    actions.perform()


def is_in_sight(browser, element):
    """Whether its middle is in the window, with nothing over it."""
    script = """const {x, y, width, height} = arguments[0].getBoundingClientRect();
        return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2))"""
    return browser.execute_script(script, element)


def overflows(browser, width=None):
    """Whether the page scrolls sideways, or would in a window of that width."""
    viewport = browser.viewport
    browser.set_viewport(width or viewport[0], viewport[1])
    script = """const root = document.documentElement;
        requestAnimationFrame(() => arguments[0](root.scrollWidth > root.clientWidth))"""
    try:
        return browser.execute_async_script(script)
    finally:
        browser.set_viewport(*viewport)


def cramped_cells(browser):
    """The text of each table cell that spills out of its box, or has only a few letters a line."""
    script = """return [...document.querySelectorAll("td, th")].filter(cell => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        const [ink, box] = [range, cell].map(each => each.getBoundingClientRect());
        const spills = ink.left < box.left - 1 || ink.right > box.right + 1;
        return ink.width && (spills || ink.height > Math.max(45, box.width));
    }).map(cell => cell.textContent)"""
    return browser.execute_script(script)


def overprinted_texts(browser):
    """Pairs of texts that lie on each other. What floats or scrolls may cover the rest."""
    script = """const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const floats = node => /fixed|sticky/.test(getComputedStyle(node).position) ||
        node.scrollHeight > node.clientHeight + 1 && getComputedStyle(node).overflowY !== "visible";
    const layerOf = node => !node || floats(node) ? node : layerOf(node.parentElement);
    const lines = [];
    for (let node; node = walker.nextNode();) {
        const parent = node.parentElement, range = document.createRange();
        if (!node.data.trim() || parent.closest(".graph") || !parent.checkVisibility()) continue;
        range.selectNodeContents(node);
        const layer = layerOf(parent);
        for (const {left, right, top, bottom} of range.getClientRects())
            lines.push({left, right, top, bottom, layer, text: node.data});
    }
    const share = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
    return lines.flatMap((a, index) => lines.slice(0, index).filter(b => a.layer === b.layer &&
        share(a, b, "left", "right") > 1 && share(a, b, "top", "bottom") > 4
    ).map(b => [b.text, a.text]))"""
    return browser.execute_script(script)


def assert_fits(browser):
    assert not overflows(browser), "it scrolls sideways"
    assert not (cells := cramped_cells(browser)), cells
    assert not (pairs := overprinted_texts(browser)), pairs


def assert_same_findings(browser, report, notes=0):
    """The page has the verdict of `besom leaks --json`, and its notes: at least so many."""
    assert (
        text(browser, "#summary").replace(",", "").lower()
        == report["verdict"].replace(",", "").lower()
    )
    shown = [
        note
        for note in texts(browser, "#notes li:not(.warning)")
        if not note.startswith("Not checked")
    ]
    assert shown == report["notes"] and len(shown) >= notes


def assert_same_warnings(browser, printed):
    """The page has each warning that the command printed, and there is at least one."""
    warnings = re.findall(r"^besom: (.*)", printed, re.MULTILINE)
    assert texts(browser, "#notes .warning") == [f"Warning: {each}" for each in warnings] != []


def page_data(path):
    """What the command embedded in a page."""
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])
