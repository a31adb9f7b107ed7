"""The page that `besom pauses --html` writes, in headless Chromium."""

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

from pages import find
from support import besom
from traces import SAMPLE, known_events, span, trace_text


@pytest.fixture
def show(open_page, tmp_path):
    """Opens the page for some traces, and returns the report that the terminal got."""

    def show_traces(*texts, options=()):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_text(text)
        result = besom("pauses", "--html=page.html", *options, *range(len(texts)), cwd=tmp_path)
        assert result.stderr == ""
        open_page(tmp_path / "page.html")
        return result.stdout

    return show_traces


def marks(browser, chart, name):
    (path,) = find(browser, f"#{chart} path[data-name='{name}']")
    steps = path.get_attribute("d")
    assert "NaN" not in steps
    return steps.count("M") + steps.count("L")


def test_page_draws_every_chart(browser, show):
    show(trace_text(known_events()), options=["--budget=2ms"])
    assert (marks(browser, "pauses", "young"), marks(browser, "pauses", "full")) == (899, 1)
    assert (marks(browser, "heap", "heap"), marks(browser, "heap", "live")) == (2, 2)
    assert (marks(browser, "distribution", "young"), marks(browser, "distribution", "full")) == (
        10,
        1,
    )
    assert marks(browser, "utilisation", "pauses only") == 41
    assert find(browser, "#budget")[0].text == "Over the budget of 2.00 ms."


def test_page_has_the_terminal_s_figures(browser, show):
    printed = [line.split() for line in show(SAMPLE.read_text()).splitlines()[2:] if line]
    assert [row.text.split() for row in find(browser, "tr")] == printed != []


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
    assert find(browser, "td")[0].text == name
    assert not find(browser, "img")


def test_each_process_can_be_chosen(browser, show):
    show(*(trace_text([span("pause", "full", 1, n)], program=f"job{n}") for n in (1, 2)))
    assert find(browser, "h1")[0].text.startswith("job2")
    Select(find(browser, "select")[0]).select_by_index(1)
    assert find(browser, "h1")[0].text.startswith("job1")


def test_page_with_no_pauses_says_so(browser, show):
    show(trace_text([], end=0))
    assert find(browser, "#summary")[0].text.startswith("No pauses")


def test_long_trace_makes_a_small_page_that_keeps_its_outlier(browser, show, tmp_path):
    events = [span("pause", "young", 5 * n, 3 if n == 77777 else 1) for n in range(200_000)]
    show(trace_text(events), options=["--budget=2us"])
    assert (tmp_path / "page.html").stat().st_size < 500_000
    assert marks(browser, "pauses", "young") == 10000
    assert find(browser, "#budget")[0].text.startswith("Over")
