"""Zooming, panning and dragging, in the player's graph and in a snapshot's."""

import functools
import math

import pytest
from selenium.webdriver import ActionChains, Keys

from live_lab import LAB
from pages import everywhere, find, in_both_browsers, is_phone, overflows, press, text
from player import after_frames, centres, control, drag, in_the_box, press_view_button
from player import spread_fingers, turn_wheel, unmoved
from real_heaps import real_snapshot
from support import assert_success, besom, run


@pytest.fixture(scope="module")
def page_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")

    @functools.cache
    def make(name):
        """A real program's name, or a number of blocks."""
        if isinstance(name, str):
            source = real_snapshot(name)
        else:
            source = folder / f"{name}.json"
            script = f"preset teaching 1 {name}\ncollect young\ncollect full"
            assert_success(run(LAB, "-o", source, input=script))
        assert_success(besom("view", source, "-o", folder / f"{name}.html"))
        return folder / f"{name}.html"

    return make


def spread(browser):
    places = centres(browser)
    return math.dist(places[min(places)], places[max(places)])


def bare_spot(browser):
    """Where the graph's box has no node."""
    size, places = control(browser, "graph").size, centres(browser).values()
    spots = [(x, y) for x in range(60, int(size["width"]) - 60, 20) for y in range(80, 260, 20)]
    return max(spots, key=lambda spot: min(math.dist(spot, place) for place in places))


@everywhere
@pytest.mark.parametrize("heap", [200, "sqlite3"])
def test_graph_zooms_about_the_pointer_pans_and_fits_again(browser, open_page, page_of, heap):
    open_page(page_of(heap))
    press_view_button(browser, "Fit")
    whole, width, still = centres(browser), spread(browser), (170, 200)
    assert in_the_box(browser) == set(whole) and not overflows(browser)

    if is_phone(browser):
        spread_fingers(browser, still, 30, 75)
    else:
        turn_wheel(browser, still, -200)
    after_frames(browser)
    zoom, zoomed = spread(browser) / width, centres(browser)
    assert zoom > 1.2
    for node, place in whole.items():
        expected = [fixed + (at - fixed) * zoom for at, fixed in zip(place, still)]
        assert zoomed[node] == pytest.approx(expected, abs=3)

    x, y = bare_spot(browser)
    drag(browser, (x, y), (x - 20, y - 10), (x - 40, y - 30))
    for node, (x, y) in centres(browser).items():
        assert (x + 40, y + 30) == pytest.approx(zoomed[node], abs=1)
    press_view_button(browser, "Fit")
    assert centres(browser) == unmoved(whole)


@in_both_browsers
@pytest.mark.parametrize("heap", [16, "c++"])
def test_graph_takes_the_windows_width_and_obeys_keys(browser, open_page, page_of, heap):
    open_page(page_of(heap))
    before = control(browser, "graph").size["width"]
    browser.set_viewport(1390, 900)
    after_frames(browser)
    assert control(browser, "graph").size["width"] == pytest.approx(before + 190, abs=1)

    width = spread(browser)
    press_view_button(browser, "Zoom in")
    ActionChains(browser).send_keys("+-+").perform()
    assert spread(browser) == pytest.approx(width * 1.5**2)
    node, (x, y) = min(centres(browser).items())
    ActionChains(browser).key_down(Keys.SHIFT).send_keys(Keys.RIGHT).key_up(Keys.SHIFT).perform()
    assert centres(browser)[node] == pytest.approx((x - 80, y), abs=0.1)
    drag(browser, bare_spot(browser))
    ActionChains(browser).send_keys("0").perform()
    assert spread(browser) == pytest.approx(width)


STEP_AND_WATCH = """const box = document.querySelector("#graph > svg").getBoundingClientRect();
    const changes = new MutationObserver(() => {});
    changes.observe(document.body, {subtree: true, childList: true, attributes: true});
    return Array.from({length: arguments[0]}, () => {
        document.getElementById("next").click();
        const label = document.querySelector("#graph .shape.chosen text");
        const {a: scale, e: x, f: y} = label.getScreenCTM();
        return {
            inSight: box.left < x && x < box.right && box.top < y && y < box.bottom,
            letters: scale * parseFloat(getComputedStyle(label).fontSize),
            changes: changes.takeRecords().reduce(
                (sum, each) => sum + (each.addedNodes.length + each.removedNodes.length || 1), 0),
        };
    });"""


@everywhere
def test_large_heap_is_legible_followed_and_redrawn_only_in_part(browser, open_page, page_of):
    open_page(page_of(200))
    assert len(centres(browser)) == 200
    steps = browser.execute_script(STEP_AND_WATCH, 25)
    assert all(step["inSight"] and step["letters"] >= 10 for step in steps)
    assert max(step["changes"] for step in steps) < 100


def test_following_can_be_turned_off(browser, open_page, page_of):
    open_page(page_of(200))
    for button in "Zoom in", "Follow":
        press_view_button(browser, button)
    before = centres(browser)
    steps = browser.execute_script(STEP_AND_WATCH, 25)
    assert centres(browser) == before and not all(step["inSight"] for step in steps)


@in_both_browsers
def test_snapshots_graph_follows_the_chosen_group(browser, open_page, page_of):
    open_page(page_of("sqlite3"))
    for _ in range(3):
        press_view_button(browser, "Zoom in")
    hidden = min(set(centres(browser)) - in_the_box(browser))
    browser.execute_script(
        "arguments[0].dispatchEvent(new MouseEvent('click'))",
        find(browser, f".node[data-id='{hidden}']")[0],
    )
    assert hidden in in_the_box(browser)


@everywhere
def test_dragged_block_stays_until_the_graph_is_tidied(browser, open_page, page_of):
    open_page(page_of(16))
    before, spot = centres(browser), bare_spot(browser)
    drag(browser, before[3], (100, 100), spot)
    after_frames(browser)
    assert centres(browser) == {**unmoved(before), 3: pytest.approx(spot, abs=1.5)}
    for button in "end", "start", "end":
        press(browser, control(browser, button))
    after_frames(browser)
    assert text(browser, "#phase") == "Full collection"
    assert centres(browser)[3] == pytest.approx(spot, abs=1.5)
    press_view_button(browser, "Tidy")
    assert math.dist(centres(browser)[3], spot) > 5
