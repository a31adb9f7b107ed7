"""The page that `besom view` makes of a recording."""

import itertools
import json
import math

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from pages import cramped_cells, everywhere, find, in_both_browsers, is_in_sight, overflows, press
from pages import scroll_to, text, texts
from player import arrows, blocks, centres, control, download, go_to, position, press_control
from recordings import SAMPLE, recording_text
from support import BUILD, HANG_SECONDS, assert_success, besom, run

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
    states = ("root", "young", "old", "queued", "marked", "freed", "spared")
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


@in_both_browsers
def test_keys_still_step_and_play_after_a_click(browser, show):
    show()
    for clicked in "#start", "#speed", "#command", "#slider", "#blocks th", ".zoom button":
        press(browser, find(browser, clicked)[0])
        ActionChains(browser).send_keys(Keys.ESCAPE).perform()  # closes a list
        ActionChains(browser).send_keys(Keys.HOME, Keys.RIGHT * 3, Keys.LEFT).perform()
        assert position(browser) == 2
        assert texts(browser, "select :checked") == ["1 step/s", "build"]
    for clicked in "#start", "#speed":
        press(browser, find(browser, clicked)[0])
        for label in "Pause", "Play":
            ActionChains(browser).send_keys(Keys.ESCAPE, Keys.SPACE).perform()
            assert text(browser, "#play") == label


@in_both_browsers
def test_step_is_in_the_address(browser, show):
    show()
    press_control(browser, "next")
    page, step = browser.current_url.split("#")
    assert step == "step=13"
    browser.refresh()
    assert position(browser) == 13
    for typed, expected in ("step=0", 0), ("step=999", LAST), ("step=x", LAST):
        browser.get(f"{page}#{typed}")
        wait_for_address(browser, expected)
        assert position(browser) == expected
    # More changes than a browser allows a page.
    browser.execute_script(
        "for (let n = 0; n < 301; n++) document.getElementById(n % 2 ? 'next' : 'back').click()"
    )
    press_control(browser, "back")
    wait_for_address(browser, LAST - 2)


def wait_for_address(browser, step):
    wait = WebDriverWait(browser, HANG_SECONDS, 0.05)
    wait.until(lambda _: browser.current_url.endswith(f"#step={step}"))


@everywhere
def test_young_collection_explains_dirty_cards_and_says_who_held_the_garbage(browser, show):
    show(SAMPLE.read_text())
    go_to(browser, 19)
    assert "dirty card: a small stretch of the heap" in text(browser, "#sentence")
    assert "cards of 512 bytes" in text(browser, "#glossary")
    picture = control(browser, "graph").rect
    go_to(browser, 33)
    assert text(browser, "#sentence").endswith("Old block 3 held blocks 4 and 5.")
    assert (blocks(browser, "marked"), blocks(browser, "spared")) == ([1, 2], [3, 4, 5, 7])
    assert texts(browser, ".caption[visibility=visible]") == ["held by 3"] * 2
    assert arrows(browser, ".holding") == [(3, 4), (4, 5), (5, 4)]
    assert "unreachable, held by 3" in texts(browser, "#blocks tr")[5]
    assert control(browser, "graph").rect == picture
    go_to(browser, 34)
    assert blocks(browser, "unreachable") == [3, 4, 5, 7]
    assert not overflows(browser) and not cramped_cells(browser)


@everywhere
def test_controls_stay_in_sight_wherever_the_page_is_scrolled(browser, show):
    show()
    assert all(is_in_sight(browser, each) for each in find(browser, "#sentence, #graph"))
    for part in "graph", "blocks", "glossary":
        scroll_to(browser, control(browser, part))
        assert all(is_in_sight(browser, each) for each in find(browser, "#back, #play, #slider"))


def test_page_gives_up_its_recording_for_the_live_lab(browser, show):
    show(SAMPLE.read_text())
    name, contents = download(browser, "save-recording")
    assert f"heap-lab --serve {name}" in text(browser, "#advice")
    assert json.loads(contents) == json.loads(SAMPLE.read_text())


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
