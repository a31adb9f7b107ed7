"""The page that `besom view` makes of a snapshot."""

import collections
import struct

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from pages import (
    assert_fits,
    assert_same_findings,
    assert_same_warnings,
    everywhere,
    find,
    in_both_browsers,
    is_in_sight,
    is_phone,
    overflows,
    press,
    scroll_to,
    text,
    texts,
)
from real_heaps import real_snapshot
from snapshots import MAPPING, Snapshot, leaks
from support import assert_success, besom, compile_program


@pytest.fixture
def show(open_page, tmp_path):
    def show_snapshot(snapshot, *flags):
        path = snapshot.save(tmp_path / "heap") if isinstance(snapshot, Snapshot) else snapshot
        assert_success(besom("view", *flags, path, "-o", tmp_path / "page.html"))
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
    assert text(browser, "#summary").endswith(" leaked 1,128 bytes in 12 blocks.")
    assert text(browser, "#total-indirect p:has(b)") == "900 B in 9 blocks"
    (direct,) = labels(browser, ".diamond.direct")
    assert direct == "Direct leak: push ← lose_list fills_heap.c:12, 100 B in 1 block"
    assert len(labels(browser, ".hexagon.cycle")) == len(find(browser, "#graph .arrow.cycle")) == 2
    assert node(browser, "grow_tree").accessible_name.endswith("16.0 KiB in 1,023 blocks")


@in_both_browsers
def test_click_shows_the_path_from_a_named_root(browser, show, real_heap):
    show(real_heap)
    press(browser, node(browser, "make_payload"))
    root = "the global `cache` in fills_heap"
    pushes = [f"push ← fill_cache via fills_heap.c:{line}" for line in (27, 24)]
    assert path(browser) == [root, f"{pushes[0]} 999 blocks in a row", pushes[1], "make_payload"]
    assert len(find(browser, "#graph .arrow.chosen")) == 4
    assert [frame.split()[0] for frame in texts(browser, "#details .stack li")] == [
        "make_payload",
        "fill_cache",
        "main",
    ]
    press(browser, node(browser, "Indirect leak"))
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

    find(browser, "#filter")[0].send_keys("GROW_TREE", Keys.TAB * 6, Keys.ENTER)
    assert path(browser) == ["the global `tree` in fills_heap", "grow_tree"]
    ActionChains(browser).send_keys(Keys.TAB * 2, Keys.ENTER).perform()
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
    assert (tmp_path / "page.html").stat().st_size < 400_000
    assert len(labels(browser, ".direct")) == 1
    few = len(labels(browser, ".shape"))
    Select(find(browser, "#room")[0]).select_by_value("80")
    assert few < 40 and len(labels(browser, ".shape")) >= 80

    assert text(browser, "#matches") == "50 of 301 groups"
    for _ in range(6):
        find(browser, "#more")[0].click()
    counts = texts(browser, "#groups td:nth-child(3)")
    assert sum(int(count.replace(",", "")) for count in counts) == 5002
    assert texts(browser, "#groups .code")[0] == "4,702 other sites"

    press(browser, find(browser, "#groups button")[1])
    assert path(browser)[:2] == ["the mapping /arena at 0x7000", "through 4,989 blocks"]
    assert path(browser)[-2:] == [f"gone+{4999:#x}", f"gone+{5000:#x}"]


def test_sampled_sites_are_estimates(browser, show, tmp_path):
    snapshot = Snapshot(sample=2**20)
    snapshot.root(snapshot.block(1023, snapshot.stack(1)))
    snapshot.root(snapshot.block(1023))
    show(snapshot)
    assert texts(browser, "#groups td:nth-child(3)") == ["≈ 2", "1"]
    assert "has 2,046 bytes in 2 blocks" in text(browser, "#size")
    assert_same_findings(browser, leaks(tmp_path / "heap").report, notes=1)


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


def test_warning_of_missing_names_is_on_the_page(browser, show, tmp_path):
    snapshot = Snapshot()
    snapshot.block(8, snapshot.stack(1))
    show(snapshot)
    assert_same_warnings(browser, leaks(tmp_path / "heap").stderr)


def test_empty_heap_says_so(browser, show):
    show(Snapshot())
    assert text(browser, "#summary.clear") == "No leaks in ./made-up (process 7)."
    assert text(browser, "#size") == "heap has 0 bytes in 0 blocks."


def names(browser):
    return texts(browser, "#groups .code")


def filter_by(browser, words):
    find(browser, "#filter")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, words)
    return names(browser)


def test_reclaimed_leaks_are_leaks_as_in_the_terminal(browser, show, tmp_path):
    heap = tmp_path / "heap"
    assert_success(besom("run", f"--snapshot={heap}", "--", compile_program("leaks_then_caches")))
    report = leaks(heap).report
    assert report["leaked_bytes"] == 1_000_000 and report["reclaimed_bytes"] > 900_000
    show(heap)
    assert_same_findings(browser, report)
    assert text(browser, "#summary.alarm").endswith("1,000,000 bytes (977 KiB) in 100 blocks.")
    assert text(browser, "#total-direct p:has(b)") == "977 KiB in 100 blocks"
    assert filter_by(browser, "lose_blocks") == ["lose_blocks"]
    find(browser, "#groups tr")[0].click()
    assert text(browser, "#reclaimed").startswith("The collector has freed")


def test_suppressed_leaks_are_no_leaks_as_in_the_terminal(browser, show, real_heap, tmp_path):
    (tmp_path / "known").write_text("leak:lose_list\n")
    flag = f"--suppressions={tmp_path}/known"
    show(real_heap)
    size = text(browser, "#size")
    show(real_heap, flag)
    assert_same_findings(browser, leaks(flag, real_heap).report)
    assert text(browser, "#total-suppressed p:has(b)") == "1000 B in 10 blocks"
    assert text(browser, "#size") == size
    filter_by(browser, "lose_list")
    assert texts(browser, "#groups .kind") == ["Suppressed"] * 2
    assert not labels(browser, ".direct") and labels(browser, ".cycle")


def test_sites_of_sqlite_are_named_past_its_allocator_and_told_apart(browser, show):
    show(real_snapshot("sqlite3"))
    while (more := find(browser, "#more")[0]).is_displayed():
        more.click()
    found = names(browser)
    assert len(found) > 150 and max(collections.Counter(found).values()) <= 5
    assert not [name for name in found if name.startswith(("sqlite3Malloc", "sqlite3DbMalloc"))]
    assert sum(name.startswith("libsqlite3.so") for name in found) < len(found) / 10


def test_unnamed_wrapper_is_passed_over_and_callers_tell_twins_apart(browser, show):
    snapshot = Snapshot()
    for size, calls in enumerate([*([site] for site in range(2, 10)), [16, 17, 18], [16, 17, 19]]):
        snapshot.root(snapshot.block(100 + size, snapshot.stack(1, *calls)))
    show(snapshot)
    assert names(browser)[:3] == ["gone+0x10 ← gone+0x13", "gone+0x10 ← gone+0x12", "gone+0x9"]


@everywhere
def test_large_cache_comes_before_tiny_leaks_and_the_table_sorts(browser, show):
    show(real_snapshot("c++"))
    assert names(browser)[0].startswith("shop::Catalogue::cache_picture")
    assert texts(browser, "#groups .size")[0] == "95.0 MiB"
    press(browser, find(browser, "#sort-kind")[0])
    assert texts(browser, "#groups .kind") == ["Direct leak"] * 50
    for descending in (True, False):
        press(browser, find(browser, "#sort-blocks")[0])
        counts = [int(count.replace(",", "")) for count in texts(browser, "#groups .blocks")]
        assert counts == sorted(counts, reverse=descending) and (counts[0] > 1) == descending
    assert_fits(browser)


@everywhere
def test_any_part_of_a_row_chooses_it_and_keeps_the_place(browser, show):
    show(real_snapshot("sqlite3"))
    size = scroll_to(browser, find(browser, "#groups .size")[30])
    before = browser.execute_script("return scrollY")
    press(browser, size)
    assert browser.execute_script("return scrollY") == pytest.approx(
        before, abs=30 * is_phone(browser)
    )
    assert is_in_sight(browser, size) and is_in_sight(browser, find(browser, "#details h2")[0])
    assert (
        text(browser, "#groups .chosen .code") == text(browser, "#details h2") == names(browser)[30]
    )
    ActionChains(browser).send_keys(Keys.DOWN).perform()
    assert text(browser, "#details h2") == names(browser)[31]
    assert is_in_sight(browser, find(browser, "#groups .chosen")[0])
    assert_fits(browser)


def test_filter_finds_roots_and_allocators(browser, show):
    show(real_snapshot("c++"))
    found = filter_by(browser, "the_catalogue")
    assert found[0] == "the global `the_catalogue` in keeps_catalogue"
    assert found[1].startswith("shop::Catalogue::cache_picture")
    assert "held by the global `the_catalogue`" in texts(browser, "#groups .note")[1]
    assert not [name for name in found if "lose_receipt" in name]
    show(real_snapshot("sqlite3"))
    assert filter_by(browser, "realloc sqlite3")


def test_filter_finds_what_was_folded(browser, show):
    snapshot = Snapshot()
    for site in range(1, 401):
        snapshot.records[MAPPING].append(struct.pack("<QQ", 0x7000, 0x8000) + b"/pool%dx" % site)
        block = snapshot.block(1000 - site, snapshot.stack(0x1000 + site))
        snapshot.root(block, owner=site + 1)
    show(snapshot)
    assert filter_by(browser, "0x1170") == ["101 other sites"]
    assert text(browser, "#groups .note").endswith("includes gone+0x1170")
    assert filter_by(browser, "pool377x") == ["301 other roots"]
    assert filter_by(browser, "malloc 0x1001") == ["gone+0x1001"]
    assert filter_by(browser, "calloc") == []


FUNCTION_TITLES = {
    "parse": "parse",
    "void (anonymous namespace)::Tree<int>::add[abi:cxx11](void (*)(int)) const": "Tree<int>::add",
    "run(int)::{lambda(char)#1}::operator()(char) const &": "run::{lambda#1}::operator()",
    "std::ostream& operator<< <char>(std::ostream&, Row const&)": "operator<< <char>",
    "bool operator==<Pair<int> >(Pair<int>, int)": "operator==<Pair<int> >",
    "Path::operator->() const": "Path::operator->",
    "Pool::operator new[](unsigned long)": "Pool::operator new[]",
    "decltype (f({parm#1})) apply<(1>2), int>(int)": "apply<(1>2), int>",
    "Table<std::pair<int, long>, std::less<int> >::insert(int)": "Table<...>::insert",
    "<app::Row as app::Load>::load": "<app::Row as app::Load>::load",
}


def test_sites_are_named_without_results_parameters_or_long_templates(browser, show):
    show(Snapshot())
    script = "return arguments[0].map(name => frameTitle({function: name}))"
    assert browser.execute_script(script, [*FUNCTION_TITLES]) == [*FUNCTION_TITLES.values()]


@everywhere
def test_choosing_a_node_shows_its_details_without_scrolling(browser, show):
    show(real_snapshot("c++"))
    press(browser, node(browser, "Reachable: main").find_element("css selector", ".outline"))
    (heading,) = find(browser, "#details h2")
    assert heading.text == "main" and is_in_sight(browser, heading)
