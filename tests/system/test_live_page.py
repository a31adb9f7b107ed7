"""The page of `heap-lab --serve`, used as a learner would."""

import json
import math

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from live_lab import LAB, served
from pages import everywhere, find, in_both_browsers, is_in_sight, on_phones, overflows, press, text
from player import arrows, blocks, centres, control, download, drag, in_the_box, position
from player import along_arrow, press_control, unmoved
from support import HANG_SECONDS, run


@pytest.fixture
def lab():
    with served() as server:
        yield server


def wait(browser):
    script = "return document.body.ariaBusy !== 'true'"
    WebDriverWait(browser, HANG_SECONDS, 0.02).until(lambda _: browser.execute_script(script))


def use(browser, *buttons):
    for button in buttons:
        press_control(browser, button)
        wait(browser)


def drag_link(browser, source, target):
    places = centres(browser)
    drag(browser, places[source], (places[source][0] + 9, places[source][1]), places[target])
    wait(browser)


def type_command(browser, command):
    control(browser, "typed").clear()
    control(browser, "typed").send_keys(command, Keys.ENTER)
    wait(browser)


@everywhere
def test_heap_is_built_by_hand_collected_and_brought_back(browser, lab, open_page):
    open_page(lab.address)
    use(browser, "add", "add", "add")
    places = centres(browser)
    drag_link(browser, 0, 1)
    drag_link(browser, 1, 2)
    drag(browser, places[0])
    use(browser, "root")
    assert (arrows(browser), blocks(browser, "rooted")) == ([(0, 1), (1, 2)], [0])
    assert centres(browser) == unmoved(places)

    arrow = along_arrow(browser, 1, 2)
    assert min(math.dist(spot, places[0]) for spot in arrow) > 22  # it goes around
    drag(browser, arrow[10])
    assert text(browser, "#link") == "Cut"
    use(browser, "link", "collect-full")
    assert text(browser, "#sentence").startswith("A full collection starts.")
    use(browser, "next")
    assert text(browser, "#sentence") == "The collector reads the root at block 0."
    use(browser, "end")
    assert (blocks(browser, "marked"), blocks(browser, "freed")) == ([0, 1], [2])

    use(browser, "undo", "undo")
    assert (blocks(browser, "young"), arrows(browser)) == ([0, 1, 2], [(0, 1), (1, 2)])
    drag(browser, centres(browser)[0])
    use(browser, "root")
    assert lab.history() == ["new"] * 3 + ["link 0 1", "link 1 2", "root 0", "unroot 0"]
    assert not overflows(browser)


@everywhere
def test_large_preset_is_loaded_in_sight_and_changed(browser, lab, open_page):
    open_page(lab.address)
    control(browser, "seed").send_keys(Keys.END, "2")
    control(browser, "size").send_keys("200")
    press(browser, find(browser, "#presets button")[0])
    wait(browser)
    assert len(centres(browser)) == 200 and is_in_sight(browser, control(browser, "graph"))
    places, linked = centres(browser), arrows(browser)
    size = control(browser, "graph").size
    middle = complex(size["width"], size["height"]) / 2
    source, *others = sorted(in_the_box(browser), key=lambda x: abs(complex(*places[x]) - middle))
    target = next(other for other in others if (source, other) not in linked)
    drag_link(browser, source, target)
    assert lab.history() == ["preset teaching 12 200", f"link {source} {target}"]


def test_blocks_that_are_added_after_a_drag_stay_in_the_picture(browser, lab, open_page):
    lab.send("new 2")
    open_page(lab.address)
    drag(browser, centres(browser)[0], (100, 100), (60, 80))
    for _ in range(3):
        type_command(browser, "new 8")
    assert in_the_box(browser) == set(range(26))


def test_each_collection_and_preset_and_the_lists_send_their_commands(browser, lab, open_page):
    open_page(lab.address)
    for preset in "random", "empty", "four", "eight":
        Select(control(browser, "preset")).select_by_visible_text(preset)
        find(browser, "#presets button")[0].click()
        wait(browser)
    for name, block in ("from", "7"), ("to", "7"):
        Select(control(browser, name)).select_by_visible_text(block)
    use(browser, "link", "collect-young", "collect-counts", "end")
    assert (blocks(browser, "freed"), blocks(browser, "spared")) == ([3], [4, 5, 7])
    assert lab.history() == [
        *("preset random 1", "clear", "preset four", "preset eight"),
        *("link 7 7", "collect young", "collect counts"),
    ]
    assert all(each.accessible_name for each in find(browser, "button, input, select"))


def test_what_cannot_be_done_is_said_and_changes_nothing(browser, lab, open_page):
    lab.send("preset eight")
    open_page(lab.address)
    drag_link(browser, 0, 1)
    assert "but 0 -> 1 exists" in text(browser, "#status.alarm")
    type_command(browser, "<img src=x> 1")
    assert 'found "<img"' in text(browser, "#status.alarm") and not find(browser, "img")
    type_command(browser, "collect full")
    drag_link(browser, 0, 6)
    assert "gone by the last step" in text(browser, "#status.alarm")
    assert lab.history() == ["preset eight", "collect full"]


@in_both_browsers
def test_work_survives_a_reload_and_is_saved_both_ways(browser, lab, open_page, tmp_path):
    lab.send("preset eight")
    open_page(lab.address)
    use(browser, "collect-young", "next")
    browser.refresh()
    assert position(browser) == 17
    for button in "save-recording", "save-page":
        name, contents = download(browser, button)
        (tmp_path / name).write_text(contents)
    assert json.loads((tmp_path / "heap-lab.json").read_text()) == lab.send("")
    continued = run(LAB, "heap-lab.json", "-o", "heap-lab.json", input="collect", cwd=tmp_path)
    assert continued.returncode == 0 and continued.stdout.endswith("freed: 3 4 5 7\n")

    assert lab.token not in contents and "connect-src" not in contents
    open_page(tmp_path / "heap-lab.html")
    assert position(browser) == 16 and "heap-lab --serve" in text(browser, "#advice")


def test_page_says_when_the_lab_has_ended_and_can_still_save(browser, lab, open_page):
    lab.send("new 2")
    open_page(lab.address)
    lab.process.terminate()
    lab.process.stdout.read()  # which the server holds open too
    use(browser, "add")
    assert "does not answer" in text(browser, "#status.alarm")
    assert all("/command" in error for error in browser.take_errors())
    assert json.loads(download(browser, "save-recording")[1])["commands"][0]["text"] == "new 2"


@on_phones
def test_phone_has_the_tools_the_picture_and_the_player_in_one_screen(browser, lab, open_page):
    lab.send("preset teaching 1")
    open_page(lab.address)
    parts = find(browser, ".tools button, #sentence, #graph .outline, #next, #slider")
    script = """const floor = document.querySelector(".dock").getBoundingClientRect().top;
        return arguments[0].filter(part => {
            const {top, bottom} = part.getBoundingClientRect();
            return top < 0 || bottom > (part.closest(".dock") ? innerHeight : floor);
        }).length"""
    assert len(parts) > 20 and browser.execute_script(script, parts) == 0
