"""The page that `besom leaks --html` writes."""

import re

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import assert_fits, assert_same_findings, everywhere, find, on, overflows, press
from pages import text, texts
from real_heaps import real_snapshot
from snapshots import MODULE, Snapshot, leaks
from support import compile_program


@pytest.fixture
def show(open_page, tmp_path):
    """Opens the page, and returns the JSON report of the same run."""

    def show_report(*arguments):
        arguments = [
            each.save(tmp_path / str(number)) if isinstance(each, Snapshot) else each
            for number, each in enumerate(arguments)
        ]
        report = leaks("--html=page.html", *arguments, cwd=tmp_path).report
        open_page(tmp_path / "page.html")
        return report

    return show_report


def test_page_has_the_report_s_totals_sites_and_stacks(browser, show):
    report = show("--", compile_program("fills_heap", "-O0"), 1)
    assert text(browser, "#summary").endswith(" leaked 1,128 bytes in 12 blocks.")
    assert texts(browser, ".tiles b")[:3] == ["100 B", "900 B", "128 B"]
    assert texts(browser, ".site .kind") == ["Indirect leak", "Direct leak"] + ["Leaked cycle"] * 2
    assert texts(browser, ".site:first-child li") == [
        f"{frame['function']} {frame['file']}:{frame['line']}"
        for frame in report["sites"][0]["stack"][:3]
    ]
    assert not overflows(browser, 340)

    last_stack = find(browser, ".stack")[-1]
    assert not last_stack.is_displayed()
    find(browser, "summary")[-1].send_keys(Keys.ENTER)
    assert last_stack.is_displayed()


def test_many_sites_share_their_frames_and_can_be_filtered(browser, show, tmp_path):
    snapshot = Snapshot()
    for site in range(1, 1001):
        block = snapshot.block(site, snapshot.stack(site, *range(0x5000, 0x5020)))
    snapshot.edges.append((block, block))
    show(snapshot)
    assert (tmp_path / "page.html").stat().st_size < 400_000
    assert text(browser, "#matches") == "50 of 1,000 sites"
    find(browser, "#more")[0].click()
    assert len(find(browser, ".site")) == 100
    find(browser, "#filter")[0].send_keys("0x3e")
    assert text(browser, "#matches") == "10 sites"
    assert not find(browser, "#more")[0].is_displayed()
    Select(find(browser, "#kind")[0]).select_by_value("cycle")
    assert texts(browser, ".site code") == ["gone+0x3e8"]


def test_processes_and_suppressions_are_listed_as_text(browser, show, tmp_path):
    name = b"<img src=x onerror=alert(1)>\xff"
    first, second = Snapshot(pid=7, program=b"</script>" + name), Snapshot(pid=8)
    first.records[MODULE] = [first.records[MODULE][0].replace(b"gone", name)]
    first.block(30, first.stack(1))
    second.block(20, second.stack(2))
    (tmp_path / "known").write_text("leak:gone\n")
    show("--suppressions=known", first, second)
    shown = "<img src=x onerror=alert(1)>\\xff"
    assert texts(browser, ".site code") == [f"{shown}+0x1"]
    assert texts(browser, "#processes td") == [f"</script>{shown} (process 7)", "1", "30"]
    assert texts(browser, "#suppressions td")[1:] == ["1", "20"]
    assert text(browser, "#total-suppressed b") == "20 B"
    assert not find(browser, "img")


def test_page_with_no_leaks_says_so(browser, show):
    snapshot = Snapshot()
    snapshot.root(snapshot.block(8))
    show(snapshot)
    assert text(browser, "#summary.clear").startswith("No leaks in")
    assert text(browser, "#total-reachable b") == "8 B"


@everywhere
def test_leaks_of_a_cplusplus_program_are_named_past_the_library_and_fit(browser, show):
    report = show(real_snapshot("c++"))
    assert text(browser, "#matches") == f"50 of {len(report['sites'])} sites"
    find(browser, "#filter")[0].send_keys("make_shared")
    assert [name.split("(")[0] for name in texts(browser, ".site code")] == [
        "shop::introduce_customers"
    ] * 2
    assert_fits(browser)
    press(browser, find(browser, "summary")[0])
    assert not find(browser, ".stack")[0].is_displayed()


def test_program_that_was_not_checked_gets_no_clean_verdict_and_no_totals(browser, show):
    report = show("--", compile_program("leaks_then_caches", "-static"))
    assert_same_findings(browser, report)
    assert find(browser, "#summary.alarm") and not find(browser, ".tiles")
    assert report["unchecked"][0]["reason"] in texts(browser, "#notes li")[0]


@on("chromium-desktop", "firefox-phone")
@pytest.mark.parametrize("steps", ["make release release", "make overrun release"])
def test_heap_errors_are_worded_as_in_the_terminal(browser, open_page, tmp_path, steps):
    command = [compile_program("damages_heap", "-O1"), 20, *steps.split()]
    result = leaks("--check-heap", "--html=page.html", "--", *command, cwd=tmp_path)
    open_page(tmp_path / "page.html")
    assert_same_findings(browser, result.report, notes=1)
    assert text(browser, "#errors summary") in result.stderr.splitlines()
    assert texts(browser, "#errors h3") == re.findall(r"^  (\w.*):$", result.stderr, re.M) != []
    assert_fits(browser)
