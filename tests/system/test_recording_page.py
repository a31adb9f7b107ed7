"""The page that `besom view` makes of a recording, in headless Chromium."""

import itertools
import json
import math

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from pages import find, overflows, text, texts
from recordings import SAMPLE, recording_text
from support import BUILD, assert_success, besom, run

LESSON = {
    # Steps 1 to 10.
    "build": """allocate 0 old, allocate 1, allocate 2, allocate 3, allocate 4 old, root 0,
        link 0 1, link 1 2, link 1 3, link 4 4""",
    # Step 11.
    "drop": "unlink 1 3",
    "auto 10": "",
    # Steps 12 to 22.
    "collect young": """collect young, find_root 0, remembered 0 1, queue 1 0, mark 1, queue 2 1,
        mark 2, sweep 3, promote 1, promote 2, done 4 1""",
    # Steps 23 to 37.
    "collect counts": """unroot 0, collect counts, count 0 0, count 1 1, count 2 1, count 4 1,
        queue 0, release 0 1 0, queue 1, free 0, release 1 2 0, queue 2, free 1, free 2,
        done 1 3""",
}
LAST = 37


@pytest.fixture
def show(open_page, tmp_path):
    def show_recording(contents=recording_text(LESSON), name="lesson.json"):
        (tmp_path / name).write_text(contents)
        assert_success(besom("view", name, "-o", "page.html", cwd=tmp_path))
        open_page(tmp_path / "page.html")

    return show_recording


def control(browser, name):
    return find(browser, f"#{name}")[0]


def position(browser):
    script = "return ['step', 'slider'].map(id => document.getElementById(id).valueAsNumber)"
    field, slider = browser.execute_script(script)
    assert field == slider
    return field


def go_to(browser, step):
    control(browser, "step").send_keys(Keys.CONTROL, "a", Keys.NULL, str(step), Keys.ENTER)


def blocks(browser, style):
    return sorted(map(int, texts(browser, f"#graph .shape.{style} text:not(.badge)")))


def arrows(browser, selector=""):
    script = "return [...document.querySelectorAll(arguments[0])].map(arrow => arrow.dataset)"
    found = browser.execute_script(script, f"#graph .arrow{selector}")
    return sorted((int(arrow["from"]), int(arrow["to"])) for arrow in found)


def centres(browser):
    script = """return [...document.querySelectorAll("#graph .node")].map(node => {
        const box = node.querySelector(".outline").getBoundingClientRect();
        return [Number(node.dataset.id), box.x + box.width / 2, box.y + box.height / 2];
    })"""
    return {block: (x, y) for block, x, y in browser.execute_script(script)}


def test_buttons_step_and_stop_at_the_ends(browser, show):
    show()
    assert position(browser) == 12
    moves = [("next", 13), ("back", 12), ("start", 0), ("back", 0), ("end", LAST), ("next", LAST)]
    for button, expected in moves:
        control(browser, button).click()
        assert position(browser) == expected
    assert texts(browser, "button[aria-disabled=true]") == ["Next", "End"]


def test_field_slider_and_command_list_choose_a_step(browser, show):
    show()
    for typed, expected in [(11, 11), (999, LAST), (-4, 0), (2.6, 3), (Keys.DELETE, 3)]:
        go_to(browser, typed)
        assert position(browser) == expected
    control(browser, "slider").send_keys(Keys.ARROW_RIGHT)
    assert (position(browser), text(browser, "#sentence")) == (4, "Block 3 is allocated.")
    assert texts(browser, "#command :checked") == ["build"]
    Select(control(browser, "command")).select_by_visible_text("collect counts")
    assert position(browser) == 23


def test_keys_step_and_play(browser, show):
    show()
    for key, expected in [(Keys.RIGHT, 13), (Keys.LEFT, 12), (Keys.END, LAST), (Keys.HOME, 0)]:
        ActionChains(browser).send_keys(key).perform()
        assert position(browser) == expected
    for label in ("Pause", "Play"):
        ActionChains(browser).send_keys(Keys.SPACE).perform()
        assert text(browser, "#play") == label
    ActionChains(browser).send_keys(Keys.HOME, Keys.TAB * 3, Keys.ENTER, Keys.SPACE).perform()
    assert (position(browser), text(browser, "#play")) == (2, "Play")


def test_play_follows_the_speed_and_stops_at_the_end(browser, show):
    show()
    browser.execute_script(
        """window.timers = new Map();
        let last = 0;
        window.setInterval = (tick, ms) => timers.set(++last, {tick, ms}) && last;
        window.clearInterval = timer => timers.delete(timer);"""
    )

    def tick(times=1):
        """Returns the period of each timer that is left."""
        script = """for (let n = 0; n < arguments[0]; n++) timers.forEach(timer => timer.tick());
            return [...timers.values()].map(timer => Math.round(timer.ms));"""
        return browser.execute_script(script, times)

    control(browser, "play").click()
    assert (tick(), position(browser)) == ([1000], 13)
    for speed, period in [("3", 333), ("10", 100)]:
        Select(control(browser, "speed")).select_by_value(speed)
        assert tick() == [period]
    control(browser, "back").click()
    assert (tick(), position(browser)) == ([], 14)
    control(browser, "play").click()
    assert (tick(50), position(browser), text(browser, "#play")) == ([], LAST, "Play")
    control(browser, "play").click()
    assert (tick(), position(browser)) == ([100], 1)


def test_picture_worklist_and_table_follow_a_young_collection(browser, show):
    show()
    go_to(browser, 17)
    assert text(browser, "#sentence") == "Block 2 joins the worklist, because block 1 refers to it."
    assert (blocks(browser, "square"), blocks(browser, "circle")) == ([0, 4], [1, 2, 3])
    assert [blocks(browser, state) for state in ("rooted", "queued", "marked")] == [[0], [2], [1]]
    assert arrows(browser) == [(0, 1), (1, 2), (4, 4)]
    assert arrows(browser, ".remembered") == [(0, 1)]
    assert texts(browser, "#worklist li") == ["2"]
    assert [row.text for row in find(browser, "#blocks tr")] == [
        "0 old root 1",
        "1 young marked 2",
        "2 young queued",
        "3 young unreachable",
        "4 old unreachable 4",
    ]
    go_to(browser, 22)
    assert (blocks(browser, "square"), blocks(browser, "freed")) == ([0, 1, 2, 4], [3])
    assert text(browser, "#sentence").startswith(
        "Done: 1 block freed and 4 kept. No root leads to block 4, but a young collection spares"
    )
    go_to(browser, 23)
    assert sorted(centres(browser)) == [0, 1, 2, 4]
    assert blocks(browser, "marked") == blocks(browser, "rooted") == []


def test_counting_shows_counts_and_the_cycle_that_it_misses(browser, show):
    show()
    go_to(browser, 31)
    assert texts(browser, "#graph text.badge") == ["0", "0", "1", "1"]
    assert texts(browser, "#worklist li") == ["1", "0"]
    go_to(browser, LAST)
    assert (blocks(browser, "freed"), arrows(browser)) == ([0, 1, 2], [(4, 4)])
    assert text(browser, "#sentence").endswith("block 4, but no count in a cycle ever falls to 0.")


def test_only_old_to_young_references_are_dashed(browser, show):
    script = """return [...document.querySelectorAll("#graph .line")]
        .filter(line => getComputedStyle(line).strokeDasharray !== "none")
        .map(line => line.parentNode.dataset)"""
    show()
    assert browser.execute_script(script) == [{"from": "0", "to": "1"}]
    go_to(browser, 20)
    assert browser.execute_script(script) == [{"from": "1", "to": "2"}]


def test_legend_tells_each_state_by_shape_alone(browser, show):
    show()
    script = """return [...document.querySelectorAll(".legend li:has(.shape)")].map(entry =>
        [entry.lastChild.data, [...entry.querySelectorAll("path")].map(
            path => path.getAttribute("d")).join()])"""
    outlines = dict(browser.execute_script(script))
    states = ("root", "young", "old", "queued", "marked", "freed")
    assert len({outlines[state] for state in states}) == len(states)


def test_forces_keep_blocks_apart_and_neighbours_close(browser, show):
    ring = [(block, (block + 1) % 12) for block in range(12)]
    steps = [f"allocate {block}" for block in range(16)] + [f"link {a} {b}" for a, b in ring]
    show(recording_text({"build": ",".join(steps)}))
    places = centres(browser)
    apart = {pair: math.dist(*map(places.get, pair)) for pair in itertools.permutations(places, 2)}
    assert min(apart.values()) > 40
    assert max(apart[pair] for pair in ring) < min(apart[block, block + 6] for block in range(6))
    go_to(browser, 16)
    assert centres(browser) == places


def test_block_can_be_dragged(browser, show):
    show()
    x, y = centres(browser)[3]
    drag = ActionChains(browser, duration=0).click_and_hold(find(browser, "[data-id='3']")[0])
    drag.move_by_offset(30, -20).perform()
    assert centres(browser)[3] == pytest.approx((x + 30, y - 20), abs=1)
    ActionChains(browser).release().perform()


def test_every_step_of_the_sample_has_a_sentence(browser, show):
    show(SAMPLE.read_text())
    steps = sum(len(command["steps"]) for command in json.loads(SAMPLE.read_text())["commands"])
    script = """document.getElementById("start").click();
        return Array.from({length: arguments[0]}, () => {
            document.getElementById("next").click();
            return document.getElementById("sentence").textContent;
        })"""
    sentences = browser.execute_script(script, steps)
    assert position(browser) == steps > 0
    assert all(sentence.endswith(".") and "undefined" not in sentence for sentence in sentences)


def test_every_control_has_a_name_and_fits_a_narrow_window(browser, show):
    show()
    assert all(each.accessible_name for each in find(browser, "button, input, select, #graph svg"))
    assert control(browser, "sentence").get_attribute("aria-live") == "polite"
    assert not overflows(browser, 340)


def test_text_from_the_file_stays_text(browser, show):
    command = "</script><!--<img src=x onerror=alert(1)>&amp;é"
    show(recording_text({command: "allocate 1"}), name="<img src=x>\udcff")
    assert (text(browser, "h1"), text(browser, "#command")) == ("<img src=x>\\xff", command)
    assert not find(browser, "img")


def test_recording_with_no_steps_shows_an_empty_heap(browser, show):
    show(recording_text({}))
    control(browser, "play").click()
    assert (position(browser), text(browser, "#sentence")) == (0, "The heap is empty.")


@pytest.mark.parametrize("seed", [1, 2])
def test_page_ends_with_the_blocks_that_heap_lab_kept(browser, show, tmp_path, seed):
    script = f"""preset eight\ncollect\npreset random {seed} 32\ncollect young\nauto 34
        cycle 3\nnew 9\ncollect counts\ncycle 2\ncollect young\nnew\nshow\n"""
    result = run(BUILD / "demos/heap-lab", "-o", tmp_path / "lab", input=script)
    assert_success(result)
    listed = [line.split()[:2] for line in result.stdout.rsplit("refers to\n")[-1].splitlines()]
    show((tmp_path / "lab").read_text())
    control(browser, "end").click()
    for shape, age in [("square", "old"), ("circle", "young")]:
        assert blocks(browser, shape) == [int(row[0]) for row in listed if row[1] == age] != []
