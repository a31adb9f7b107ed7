"""The page that `besom view` makes of a snapshot, in headless Chromium."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from pages import find, overflows, text, texts
from snapshots import Snapshot
from support import assert_success, besom, compile_program


@pytest.fixture
def show(open_page, tmp_path):
    def show_snapshot(snapshot):
        path = snapshot.save(tmp_path / "heap") if isinstance(snapshot, Snapshot) else snapshot
        assert_success(besom("view", path, "-o", tmp_path / "page.html"))
        open_page(tmp_path / "page.html")

    return show_snapshot


@pytest.fixture(scope="module")
def real_heap(tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshot") / "heap"
    program = compile_program("fills_heap", "-O0")
    assert_success(besom("run", f"--snapshot={path}", "--reclaim=off", "--", program, 10))
    return path


def labels(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.ariaLabel)"
    return browser.execute_script(script, f"#graph .node:has({selector})")


def node(browser, words):
    (only,) = find(browser, f"#graph .node[aria-label*='{words}']")
    return only


def path(browser):
    return [hop.strip() for hop in texts(browser, "#path li")]


def test_real_heap_is_grouped_by_site_with_leaks_and_cycles_marked(browser, show, real_heap):
    show(real_heap)
    assert text(browser, "#summary").endswith("Leaked: 1,128 bytes in 12 blocks.")
    assert text(browser, "#total-indirect p:has(b)") == "900 B in 9 blocks"
    (direct,) = labels(browser, ".diamond.direct")
    assert direct.endswith("called by lose_list, 100 B in 1 block")
    assert len(labels(browser, ".hexagon.cycle")) == len(find(browser, "#graph .arrow.cycle")) == 2
    assert node(browser, "grow_tree").accessible_name.endswith("16.0 KiB in 1,023 blocks")


def test_click_shows_the_path_from_a_named_root(browser, show, real_heap):
    show(real_heap)
    node(browser, "make_payload").click()
    root = "the global `cache` in fills_heap"
    assert path(browser) == [root, "push 999 blocks in a row", "push", "make_payload"]
    assert len(find(browser, "#graph .arrow.chosen")) == 4
    assert [frame.split()[0] for frame in texts(browser, "#details .stack li")] == [
        "make_payload",
        "fill_cache",
        "main",
    ]
    node(browser, "Indirect leak").click()
    assert texts(browser, "#details h3")[0] == "Lost along with"
    assert len(find(browser, "#path .direct")) == 1


def test_keyboard_reaches_every_node_and_follows_a_path(browser, show, real_heap):
    show(real_heap)
    (tab_stop,) = find(browser, "#graph [tabindex='0']")
    tab_stop.send_keys(Keys.ENTER)
    visited = []
    for _ in labels(browser, ".shape"):
        ActionChains(browser).send_keys(Keys.RIGHT, Keys.ENTER).perform()
        visited += labels(browser, ".chosen")
    assert sorted(visited) == sorted(labels(browser, ".shape"))

    find(browser, "#filter")[0].send_keys("GROW_TREE", Keys.TAB, Keys.TAB, Keys.ENTER)
    assert path(browser) == ["the global `tree` in fills_heap", "grow_tree"]
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    assert text(browser, "#details h2") == "the global `tree` in fills_heap"


def test_controls_have_names_and_fit_a_narrow_window(browser, show, real_heap):
    show(real_heap)
    controls = find(browser, ":is(input, select, #details button):not([hidden])")
    assert all(control.accessible_name for control in controls)
    assert not overflows(browser, 340)


def test_thousands_of_sites_make_a_small_page_that_loses_no_block(browser, show, tmp_path):
    snapshot = Snapshot()
    last = snapshot.root(snapshot.block(8))
    for site in range(1, 5001):
        last = snapshot.block(site, snapshot.stack(site, 9000, 9001), source=last)
    snapshot.block(1, snapshot.stack(7777))
    show(snapshot)
    assert (tmp_path / "page.html").stat().st_size < 300_000
    assert len(labels(browser, ".direct")) == 1
    few = len(labels(browser, ".shape"))
    Select(find(browser, "#room")[0]).select_by_value("80")
    assert few < 40 and len(labels(browser, ".shape")) >= 80

    assert text(browser, "#matches") == "50 of 301 groups"
    for _ in range(6):
        find(browser, "#more")[0].click()
    counts = texts(browser, "#groups td:nth-child(3)")
    assert sum(int(count.replace(",", "")) for count in counts) == 5002
    assert texts(browser, "#groups .code")[1] == "4,702 other sites"

    find(browser, "#groups button")[2].click()
    assert path(browser)[:2] == ["the mapping /arena at 0x7000", "through 4,989 blocks"]
    assert path(browser)[-2:] == [f"gone+{4999:#x}", f"gone+{5000:#x}"]


def test_sampled_sites_are_estimates(browser, show):
    snapshot = Snapshot(sample=2**20)
    snapshot.root(snapshot.block(1023, snapshot.stack(1)))
    snapshot.root(snapshot.block(1023))
    show(snapshot)
    assert texts(browser, "#groups td:nth-child(3)") == ["≈ 1,025", "1"]
    assert "has 2,046 bytes in 2 blocks" in text(browser, "#summary")


def test_names_from_the_program_stay_text(browser, show):
    name = b"<img src=x onerror=alert(1)><!--\xff"
    snapshot = Snapshot(program=b"</script>" + name)
    for records in snapshot.records.values():
        records[:] = [body.replace(b"gone", name).replace(b"arena", name) for body in records]
    snapshot.root(snapshot.block(8, snapshot.stack(1)))
    show(snapshot)
    shown = "<img src=x onerror=alert(1)><!--\\xff"
    assert text(browser, "h1") == f"</script>{shown} (process 7)"
    assert path(browser) == [f"the mapping /{shown} at 0x7000", f"{shown}+0x1"]
    assert not find(browser, "img")


def test_empty_heap_says_so(browser, show):
    show(Snapshot())
    assert text(browser, "#summary") == "heap has 0 bytes in 0 blocks. None is leaked."
