"""The page that `besom profile --html` writes."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import find, on, overflows, press, text, texts
from profiles import profile, profiled, stored
from snapshots import Snapshot


@pytest.fixture
def show(open_page, tmp_path):
    def show_report(*arguments):
        if isinstance(arguments[0], bytes):
            (tmp_path / "stored").write_bytes(arguments[0])
            arguments = ["stored"]
        profile("--html=page.html", *arguments, cwd=tmp_path)
        open_page(tmp_path / "page.html")

    return show_report


def box(browser, name):
    return find(browser, f'#flame button[aria-label^="{name},"]')[0]


def share(browser, name):
    return pytest.approx(box(browser, name).rect["width"] / box(browser, "all").rect["width"], 0.02)


@on("chromium-desktop", "chromium-phone", "firefox-phone")
def test_flame_graph_zooms_and_searches(browser, show):
    show("--by=allocated", *profiled("phases"))
    assert texts(browser, ".tiles b") == ["3.81 MiB", "21,021", "13.7 MiB", "20,000", "77 B"]
    assert len(find(browser, "#heap .trace, #calls .trace")) == 2
    assert (share(browser, "serve"), share(browser, "load_table")) == (10.4 / 14.4, 4 / 14.4)
    assert not overflows(browser)

    find(browser, "#search")[0].send_keys("COPY")
    assert texts(browser, "#flame .found") == ["copy_file"]
    assert text(browser, "#found") == "9.54 MiB, 69.4%"

    press(browser, box(browser, "serve"))
    assert (share(browser, "serve"), share(browser, "copy_file")) == (1, 10 / 10.4)
    assert "load_table" not in texts(browser, "#flame button")
    assert text(browser, "#matches") == "3 sites"

    Select(find(browser, "#figure")[0]).select_by_value("allocations")
    assert share(browser, "format_line") == 1
    assert text(browser, "#found") == "20, 0.1%"  # its box is too narrow to draw
    assert texts(browser, ".site .size") == ["20,000", "10", "10"]

    press(browser, find(browser, "#zoom-out")[0])
    assert text(browser, "#matches") == "5 sites"


def test_keys_walk_the_graph_and_it_can_start_from_the_allocating_functions(browser, show):
    show(stored({(1, 5, 9): 30, (1, 6, 9): 20, (2, 9): 50}))
    box(browser, "all").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert text(browser, "#flame-readout").strip() == "30 B, 30.0% gone+0x5"
    browser.switch_to.active_element.send_keys(Keys.ENTER)
    assert share(browser, "gone+0x5") == 1
    browser.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert share(browser, "gone+0x5") == 0.3
    Select(find(browser, "#direction")[0]).select_by_value("inside")
    assert share(browser, "gone+0x1") == 0.5


def test_processes_have_a_line_each_and_names_stay_text(browser, show):
    show(*profiled("forks"))
    assert len(find(browser, "#heap .trace")) == 2
    assert texts(browser, "#processes .number") == ["3.81 MiB", "1,000", "977 KiB", "2"]
    name = b"<img src=x onerror=alert(1)>\xff"
    show(stored({(1,): 10}, program=b"<!--" + name, module=b"/" + name))
    assert texts(browser, "#flame button")[1] == "<img src=x onerror=alert(1)>\\xff+0x1"
    assert not find(browser, "img")


def test_snapshot_and_empty_profile_have_pages(browser, show):
    snapshot = Snapshot()
    snapshot.root(snapshot.block(30, snapshot.stack(1)))
    snapshot.block(10, snapshot.stack(2))
    show(bytes(snapshot))
    assert texts(browser, ".tiles b") == ["40 B", "2"] and not find(browser, "#heap")
    assert texts(browser, ".site .alarm") == ["", "Direct leak, "]
    show(stored({}))
    assert text(browser, "#matches") == "0 sites"


def test_many_stacks_make_a_small_page(browser, show, tmp_path):
    show("--by=allocations", *profiled("branches", 4096))
    assert (tmp_path / "page.html").stat().st_size < 700_000
    assert text(browser, "#matches") == "50 of 4,096 sites"
    assert len(texts(browser, "#flame button")) < 40
