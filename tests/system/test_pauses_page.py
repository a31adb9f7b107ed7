"""The page that `besom pauses --html` writes."""

import json

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from pages import (
    assert_fits,
    assert_same_warnings,
    everywhere,
    find,
    in_both_browsers,
    pointer,
    press,
    scroll_to,
    text,
    texts,
)
from real_heaps import real_trace, run_real
from support import LIBRARY, besom, compile_program, seeded_random
from traces import SAMPLE, event, known_events, span, trace_text


@pytest.fixture
def show(open_page, tmp_path):
    """Opens the page for some traces, and returns the report that the terminal got."""

    def show_traces(*traces, options=()):
        for number, trace in enumerate(traces):
            (tmp_path / str(number)).write_text(trace)
        result = besom("pauses", "--html=page.html", *options, *range(len(traces)), cwd=tmp_path)
        assert result.stderr == ""
        open_page(tmp_path / "page.html")
        return result.stdout

    return show_traces


def marks(browser, chart, name):
    (path,) = find(browser, f"#{chart} path[data-name='{name}']")
    steps = path.get_attribute("d")
    assert "NaN" not in steps
    return steps.count("M") + steps.count("L")


def rows(browser, selector=".figures tr"):
    script = """return [...document.querySelectorAll(arguments[0])]
        .map(row => [...row.cells].map(cell => cell.textContent))"""
    return browser.execute_script(script, selector)


def figures(browser):
    return [" ".join(row).replace(",", "").split() for row in rows(browser)]


def printed_figures(report):
    return [line.split() for line in report.splitlines() if line.startswith("  ")]


def test_page_draws_every_chart(browser, show):
    report = show(trace_text(known_events()), options=["--budget=2ms", "--stall-budget=1s"])
    assert (marks(browser, "pauses", "young"), marks(browser, "pauses", "full")) == (899, 1)
    assert (marks(browser, "heap", "heap"), marks(browser, "heap", "live")) == (2, 2)
    assert (marks(browser, "distribution", "young"), marks(browser, "distribution", "full")) == (
        10,
        1,
    )
    assert marks(browser, "utilisation", "pauses only") == 41
    assert texts(browser, ".verdict.alarm") + texts(browser, ".verdict.clear") == (
        report.splitlines()[-2:]
    )


@everywhere
@pytest.mark.parametrize("program", ["sample", "sqlite3", "c++"])
def test_page_has_the_terminal_s_figures_and_opens_on_the_longest_pause(browser, show, program):
    trace = (SAMPLE if program == "sample" else real_trace(program)).read_text()
    report = show(trace)
    assert figures(browser) == printed_figures(report) != []
    assert text(browser, "#summary") in report
    events = json.loads(trace)
    longest = max(
        (each for each in events if each.get("cat") == "pause"), key=lambda each: each["dur"]
    )
    phases = [
        each
        for each in events
        if each.get("cat") == "phase" and 0 <= each["ts"] - longest["ts"] < longest["dur"]
    ]
    assert text(browser, "#chosen").startswith(longest["name"])
    assert (
        len([row for row in rows(browser, "#phases tr") if row[0] != "the rest"]) == len(phases) > 0
    )
    assert_fits(browser)


THREE_PAUSES = [
    span("pause", "young", 200_000, 100),
    span("phase", "dirty", 200_000, 100),
    span("pause", "full", 500_000, 4000),
    span("phase", "stop", 500_000, 400),
    span("phase", "mark", 500_400, 3000),
    span("pause", "concurrent start", 800_000, 2000),
    span("phase", "roots", 800_000, 2000),
]


@everywhere
def test_click_or_tap_shows_a_pause_s_phases_and_a_drag_zooms_the_tables(browser, show):
    show(trace_text(THREE_PAUSES))
    assert "The longest took 4.00 ms, at 500 ms." in text(browser, "#summary")
    assert [row[:3] for row in rows(browser, "#phases tr")] == [
        ["stop the threads", "400 us", "10.0%"],
        ["mark", "3.00 ms", "75.0%"],
        ["the rest", "600 us", "15.0%"],
    ]
    press(browser, find(browser, "#pauses path[data-name=young]")[0])
    assert text(browser, "#chosen") == "young: 100 us at 200 ms"
    assert texts(browser, "#phases th") == ["scan dirty blocks"]

    drag = pointer(browser)
    chart = scroll_to(browser, find(browser, "#pauses > svg")[0])
    drag.pointer_action.move_to(chart, -20, 0).pointer_down().move_by(30, 0).move_by(40, 0)
    # A finger that is lifted while it moves is a fling, and the next tap would only stop that.
    drag.pointer_action.pause(0.2).pointer_up()
    drag.perform()
    counts = {row[0]: row[1] for row in rows(browser)}
    assert [counts[name] for name in ("young", "full", "all pauses", "scan roots")] == list("0110")
    press(browser, find(browser, "#zoom-all")[0])
    assert text(browser, "#range") == "The tables are for the whole run."


@in_both_browsers
def test_keys_choose_pauses_and_zoom(browser, show):
    show(trace_text(THREE_PAUSES))
    (chart,) = find(browser, "#pauses")
    for key, name in [(Keys.RIGHT, "concurrent"), (Keys.RIGHT, "concurrent"), ("l", "full")]:
        chart.send_keys(key)
        assert text(browser, "#chosen").startswith(name)
    chart.send_keys("+")
    assert "from 375 ms to 625 ms" in text(browser, "#range")
    chart.send_keys(Keys.LEFT)
    assert text(browser, "#chosen").startswith("young")
    assert "from 75 ms to 325 ms" in text(browser, "#range")


def random_events(chance, start, end):
    """Some of every kind, none across the ends."""
    events = []
    for time in range(start + 10, end - 4000, 4000):
        length = chance.randrange(2, 3000)
        events += [
            span("pause", chance.choice(["young", "full"]), time, length),
            span(
                "phase", chance.choice(["roots", "mark"]), time + 1, chance.uniform(0, length - 1)
            ),
            span(
                "assist",
                chance.choice(["assist", "sweep"]),
                time + chance.randrange(2000),
                chance.uniform(0, 1900),
            ),
            span("concurrent", "mark", time, chance.uniform(0, 3000)),
            event("swept", "i", time, args={"reclaimed_bytes": chance.randrange(1 << 20)}),
        ]
    return events


def test_zoomed_tables_are_what_the_terminal_says_of_that_part_alone(browser, show):
    chance = seeded_random()
    part = random_events(chance, 4000, 250_000)
    first = span("pause", "full", 1, 3500)  # the longest, so the zoom goes to the start
    expected = printed_figures(show(trace_text([first, *part], end=250_000)))
    show(trace_text([first, *part, *random_events(chance, 250_000, 1_000_000)]))
    find(browser, "#zoom-in")[0].click()
    assert sorted(figures(browser)) == sorted(expected)


def test_pointing_names_a_pause_and_dragging_zooms(browser, show):
    show(trace_text(known_events()))
    actions = webdriver.ActionChains(browser, duration=0)
    actions.move_to_element(find(browser, "#pauses path[data-name=full]")[0]).perform()
    assert find(browser, "#pauses .readout")[0].text == "full: 5.00 ms at 950 ms"
    actions.move_to_element(find(browser, "#pauses svg")[0]).click_and_hold()
    actions.move_by_offset(100, 0).release().perform()
    assert 50 < marks(browser, "pauses", "young") < 150
    actions.double_click().perform()
    assert marks(browser, "pauses", "young") == 899


def test_text_from_the_program_stays_text(browser, show):
    name = "</script><!--<img src=x onerror=alert(1)>&amp;é"
    show(trace_text([span("pause", name, 1, 1)], program=name))
    assert find(browser, "h1")[0].text == f"{name} (process 7)"
    assert find(browser, ".figures td")[0].text == name
    assert not find(browser, "img")


def test_each_process_can_be_chosen(browser, show):
    jobs = [trace_text([span("pause", "full", 1, n)], program=f"job{n}") for n in (1, 2)]
    report = show(*jobs, trace_text([]))
    assert text(browser, "#notes") == report.splitlines()[-1] == "1 other process had no pauses."
    assert find(browser, "h1")[0].text.startswith("job2")
    Select(find(browser, "select")[0]).select_by_index(1)
    assert find(browser, "h1")[0].text.startswith("job1")


def test_page_with_no_pauses_says_so(browser, show):
    show(trace_text([], end=0))
    assert find(browser, "#summary")[0].text.startswith("No pauses")


def test_run_that_does_not_reclaim_says_why_and_draws_its_heap(browser, open_page, tmp_path):
    report = run_real("c++", "pauses", "--reclaim=off", f"--html={tmp_path}/page.html").stderr
    open_page(tmp_path / "page.html")
    assert "reclaim is off" in text(browser, "#summary") and text(browser, "#summary") in report
    assert marks(browser, "heap", "heap") > 5


def test_longest_stall_is_shaded_and_can_be_zoomed_to(browser, show):
    assists = [span("assist", "assist", time, 4000) for time in (796_000, 802_000)]
    show(trace_text(THREE_PAUSES + assists))
    assert "took 10.0 ms, at 796 ms" in text(browser, "#summary")
    find(browser, "#zoom-stall")[0].click()
    assert "from 795 ms to 807 ms" in text(browser, "#range")
    assert text(browser, "#chosen").startswith("concurrent start")
    band, chart = (find(browser, each)[0].rect for each in ("rect.band", "#pauses"))
    assert 0.7 < band["width"] / chart["width"] < 10 / 12


def test_long_trace_makes_a_small_page_that_keeps_its_outlier_whole(browser, show, tmp_path):
    events = [span("pause", "young", 10 * n, 3 if n == 7777 else 2) for n in range(60_000)]
    events += [span("phase", "mark", 10 * n, 1 if n == 7777 else 2) for n in range(60_000)]
    show(trace_text(events, end=600_000), options=["--budget=2us"])
    assert (tmp_path / "page.html").stat().st_size < 600_000
    assert marks(browser, "pauses", "young") == 10000
    assert text(browser, ".verdict").startswith("Over")
    assert rows(browser, "#phases tr")[0][:2] == ["mark", "1.00 us"]
    find(browser, "#zoom-in")[0].click()
    assert rows(browser)[1] == ["young", "≈ 15,000", "-", "-", "-", "3.00 us", "≈ 30.0 ms"]


def test_warning_about_the_program_is_on_the_page(browser, open_page, tmp_path):
    static = compile_program("executes_plainly", "-static")
    command = [static, "env", f"LD_PRELOAD={LIBRARY}", "true"]
    result = besom("pauses", "--html=page.html", "--", *command, cwd=tmp_path)
    open_page(tmp_path / "page.html")
    assert_same_warnings(browser, result.stderr)
