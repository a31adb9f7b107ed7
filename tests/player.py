"""Reading and touching the player, and the graph that it shares with a snapshot's page."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from pages import find, pointer, press, texts


def control(browser, name):
    return find(browser, f"#{name}")[0]


def press_control(browser, name):
    press(browser, control(browser, name))


def press_view_button(browser, name):
    press(browser, find(browser, f".zoom [aria-label='{name}']")[0])


def position(browser):
    script = "return ['step', 'slider'].map(id => document.getElementById(id).valueAsNumber)"
    field, slider = browser.execute_script(script)
    assert field == slider
    return field


def go_to(browser, step):
    browser.execute_script("arguments[0].focus(), arguments[0].select()", control(browser, "step"))
    ActionChains(browser).send_keys(str(step), Keys.ENTER).perform()


def blocks(browser, style):
    return sorted(map(int, texts(browser, f"#graph .shape.{style} text:not(.badge)")))


def arrows(browser, selector=""):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => ({...each.dataset}))"
    found = browser.execute_script(script, f"#graph .arrow{selector}")
    return sorted((int(arrow["from"]), int(arrow["to"])) for arrow in found)


def centres(browser):
    """Of each node, from the corner of the graph's box."""
    script = """return [...document.querySelectorAll("#graph .node")].map(node => {
        const {x, y} = node.ownerSVGElement.getBoundingClientRect();
        const {e, f} = node.getScreenCTM();
        return [Number(node.dataset.id), e - x, f - y];
    })"""
    return {block: (x, y) for block, x, y in browser.execute_script(script)}


def along_arrow(browser, source, target):
    """Spots of the graph's box, evenly from the arrow's tail to its head."""
    script = """const line = document.querySelector(arguments[0]);
        const box = line.ownerSVGElement.getBoundingClientRect();
        return Array.from({length: 21}, (_, index) => {
            const point = line.getPointAtLength(line.getTotalLength() * index / 20);
            const {x, y} = point.matrixTransform(line.getScreenCTM());
            return [x - box.x, y - box.y];
        })"""
    return browser.execute_script(script, f"[data-from='{source}'][data-to='{target}'] .line")


def unmoved(places):
    """To compare with later centres."""
    return {node: pytest.approx(place, abs=0.1) for node, place in places.items()}


def in_the_box(browser):
    size = control(browser, "graph").size
    places = centres(browser).items()
    return {node for node, (x, y) in places if 0 < x < size["width"] and 0 < y < size["height"]}


def in_window(browser, spots):
    """Brings the graph into sight, and finds these spots of its box in the window."""
    script = """const box = document.getElementById("graph");
        box.scrollIntoView({block: "center"});
        const {x, y} = box.getBoundingClientRect();
        return [x, y];"""
    left, top = browser.execute_script(script)
    return [(round(left + x), round(top + y)) for x, y in spots]


def drag(browser, *spots):
    """Through spots of the graph's box. With only one, it is a tap or a click."""
    first, *rest = in_window(browser, spots)
    actions = pointer(browser)
    actions.pointer_action.move_to_location(*first).pointer_down()
    for spot in rest:
        actions.pointer_action.move_to_location(*spot)
    actions.pointer_action.pointer_up()
    actions.perform()


def spread_fingers(browser, middle, before, after):
    """Two fingers, each that far from the middle."""
    ((x, y),) = in_window(browser, [middle])
    actions = ActionBuilder(browser, mouse=PointerInput("touch", "touch"))
    fingers = actions.pointer_inputs[0], actions.add_pointer_input("touch", "thumb")
    for finger, side in zip(fingers, (-1, 1)):
        finger.create_pointer_move(0, x + side * before, y)
        finger.create_pointer_down(button=0)
        finger.create_pointer_move(0, x + side * after, y)
        finger.create_pointer_up(0)
    actions.perform()


def turn_wheel(browser, spot, pixels):
    ((x, y),) = in_window(browser, [spot])
    actions = ActionBuilder(browser)
    actions.wheel_action.scroll(x, y, 0, pixels)
    actions.perform()


def after_frames(browser, count=3):
    script = """let [left, done] = arguments;
        (function wait() { left-- ? requestAnimationFrame(wait) : done(); })();"""
    browser.execute_async_script(script, count)


def download(browser, button):
    """Presses it, and returns the name and the text of the file that it offers."""
    browser.execute_script(
        """let blob;
        URL.createObjectURL = made => (blob = made, "blob:");
        window.offered = new Promise(resolve => HTMLAnchorElement.prototype.click = function() {
            blob.text().then(text => resolve([this.download, text]));
        });"""
    )
    press_control(browser, button)
    return browser.execute_async_script("window.offered.then(arguments[0])")
