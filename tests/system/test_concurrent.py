"""Marking while the program runs, and marking on several threads."""

import json
import signal

import pytest

from scenarios import assert_passes_quietly, figures, require_page_tracking, run_scenario
from support import assert_success, besom


def move_pointers(scenario, options, **keywords):
    return run_scenario("moves_pointers", scenario, options, **keywords)


def assert_marked_concurrently(result):
    assert_passes_quietly(result)
    assert figures(result)["concurrent"] >= 3


@pytest.mark.parametrize("verify", ["off", "on"])
@pytest.mark.parametrize("markers", [1, 8])
def test_pointers_that_move_during_marking_are_found(markers, verify):
    require_page_tracking()
    assert_marked_concurrently(move_pointers("threads", f"markers={markers}:verify={verify}"))


@pytest.mark.parametrize("verify", ["off", "on"])
def test_cards_alone_suffice_when_few_blocks_are_plain(verify):
    options = f"page_tracking=off:markers=2:verify={verify}"
    assert_marked_concurrently(move_pointers("threads_with_few_plain_blocks", options))


@pytest.mark.parametrize(
    "options", ["concurrent=off:markers=4", "page_tracking=off:fork_marking=off:growth=25"]
)
def test_marking_in_a_pause_finds_them_too(options):
    """A heap that grew to eight times its plain blocks would rightly be marked concurrently."""
    result = move_pointers("threads", options)
    assert_passes_quietly(result)
    assert figures(result)["concurrent"] == 0


@pytest.mark.parametrize("verify", ["off", "on"])
@pytest.mark.parametrize("scenario", ["forks", "forks_without_handlers"])
def test_both_sides_of_a_fork_during_marking_go_on(scenario, verify):
    require_page_tracking()
    assert_marked_concurrently(move_pointers(scenario, f"young=off:markers=8:verify={verify}"))


def test_marking_finishes_when_no_thread_can_be_started():
    require_page_tracking()
    assert_marked_concurrently(move_pointers("no_new_threads", "young=off:markers=8"))


@pytest.mark.parametrize(
    "scenario, options, starts_threads",
    [
        ("one_thread", "markers=4", True),
        ("one_thread", "markers=4:concurrent=off", True),
        ("one_thread", "markers=1", False),
        ("idle_while_marking", "markers=4", True),
    ],
)
def test_marker_threads_come_as_allowed_and_go_again(scenario, options, starts_threads, tmp_path):
    require_page_tracking()
    log = tmp_path / "calls"
    strace = ["strace", "-e", "trace=clone,clone3", "-o", log]
    assert_passes_quietly(move_pointers(scenario, f"young=off:{options}", under=strace))
    assert ("CLONE_THREAD" in log.read_text()) == starts_threads


def test_trace_of_a_program_killed_during_marking_has_every_pause(tmp_path):
    require_page_tracking()
    trace = tmp_path / "trace.json"
    result = move_pointers("killed_while_marking", f"young=off:trace='{trace}'")
    assert result.returncode == -signal.SIGKILL
    events = json.loads(trace.read_text().rstrip(",\n") + "]")
    pauses = [event["name"] for event in events if event.get("cat") == "pause"]
    assert pauses.count("concurrent finish") == figures(result)["concurrent"] > 0
    assert pauses[-1] == "concurrent start"
    report = besom("pauses", trace)
    assert_success(report)
    assert "concurrent finish" in report.stdout + report.stderr
