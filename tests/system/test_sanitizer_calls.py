"""A program's calls of LeakSanitizer mean to `besom leaks` what they mean to that."""

import json
import os
import re

import pytest

from support import (
    LINK_ARCHIVE,
    assert_success,
    besom,
    compile_program,
    run,
    run_preloaded,
    run_with_stats,
)

OWN = r'-DOWN_SUPPRESSIONS="# known\n\n\n  leak:^lose_known$\r\nleak:unused"'


def program(*flags):
    return compile_program("calls_sanitizer", *flags)


@pytest.fixture
def hunt(tmp_path):
    def hunt(*arguments):
        """The result's `lost` has the bytes of each site."""
        result = besom("leaks", "--json", tmp_path / "report", *arguments)
        result.report = json.loads((tmp_path / "report").read_text())
        result.lost = {site["bytes"] for site in result.report["sites"]}
        return result

    return hunt


def outcome_with_sanitizer(scenario, *flags, options=""):
    env = {"LSAN_OPTIONS": f"fast_unwind_on_malloc=0:{options}"}
    result = run(program(*flags, "-fsanitize=leak"), scenario, env=env)
    last_report = result.stderr.split("ERROR: LeakSanitizer")[-1]
    lost = set(map(int, re.findall(r"leak of (\d+) byte", last_report)))
    return result.returncode, result.stdout, lost


def outcome(result):
    return result.returncode, result.stdout, result.lost


@pytest.mark.parametrize(
    "scenario, expected",
    [
        ("ignores", (23, "", {104, 105, 107})),
        ("disables", (23, "", {111, 114, 115})),
        ("has_regions", (23, "", {122, 123, 125})),
        ("checks", (23, "0101", {150})),
        ("checks_for_good", (0, "00", set())),
        ("fails_check", (23, "", {141})),
    ],
)
def test_calls_have_the_same_outcome(hunt, scenario, expected):
    assert outcome_with_sanitizer(scenario) == expected
    assert outcome(hunt("--", program(), scenario)) == expected


# LeakSanitizer is no reference here: its checks race with those of other threads.
def test_threads_may_check_at_once(hunt):
    assert outcome(hunt("--", program(), "checks_in_threads")) == (0, "", set())


@pytest.mark.parametrize("flag", ["--sample=1M", "--reclaim"])
def test_ignoring_does_not_depend_on_how_leaks_are_hunted(hunt, flag):
    stress = ["--stress=1"] * (flag == "--reclaim")
    assert hunt(flag, *stress, "--", program(), "disables").report["leaked_blocks"] == 3


@pytest.mark.parametrize("flags", [(), ("-rdynamic",), ("-no-pie", "-fPIC"), LINK_ARCHIVE])
def test_a_programs_own_suppressions_count_whether_or_not_it_exports_them(hunt, flags):
    result = hunt("--", program(OWN, *flags), "loses")
    assert outcome(result) == outcome_with_sanitizer("loses", OWN) == (23, "", {151})
    (used,) = result.report["suppressions"]
    assert (used["name"], used["line"], used["bytes"]) == ("^lose_known$", 4, 150)
    assert "__lsan_default_suppressions" in used["file"] and "besom: " not in result.stderr


def test_a_stripped_program_can_export_its_own_suppressions(hunt):
    stripped = program('-DOWN_SUPPRESSIONS="leak:^calloc$"', "-rdynamic", "-s")
    assert hunt("--", stripped, "loses").lost == {151}


def test_own_suppressions_stay_with_their_program_and_its_snapshot(hunt, tmp_path):
    script = '"$0" loses; "$1" loses; "$0" loses'
    result = hunt("--", "dash", "-c", script, program(OWN), program())
    assert [site["bytes"] for site in result.report["sites"]] == [2 * 151, 151, 150]
    run_preloaded(program(OWN), "loses", options=f"snapshot='{tmp_path}/snapshot'")
    assert hunt(tmp_path / "snapshot").lost == {151}


def test_a_bad_line_in_own_suppressions_costs_only_itself(hunt):
    result = hunt("--", program(r'-DOWN_SUPPRESSIONS="leek:lose\nleak:lose_known"'), "loses")
    assert result.lost == {151} and re.search("besom: __lsan_default.*line 1", result.stderr)


def test_a_check_prints_its_leaks_at_once_and_heeds_suppressions(hunt, tmp_path):
    (known := tmp_path / "known").write_text("leak:lose_known\n")
    result = hunt("--suppressions", known, "--", program(), "checks")
    assert outcome(result) == (0, "0100", set())
    assert outcome_with_sanitizer("checks", options=f"suppressions={known}")[:2] == (0, "0100")
    assert re.search(r"Direct leak: 130 bytes.*\n +#0 +hide at", result.stderr)
    assert result.report["suppressed_bytes"] == result.report["suppressions"][0]["bytes"] == 150
    assert outcome(hunt("--", program(OWN), "checks")) == (0, "0100", set())


@pytest.mark.parametrize("status, said", [(7, "7"), (0, "00")])
def test_a_failed_last_check_ends_the_process_with_the_status_for_leaks(hunt, status, said):
    result = hunt(f"--error-exitcode={status}", "--", program(), "fails_check_in_child")
    assert outcome(result) == (status, said, {141})
    assert "called __lsan_do_leak_check" in result.stderr


def test_a_check_does_not_stand_in_for_the_one_at_the_end(hunt):
    result = hunt("--", program(), "is_killed_after_check")
    assert result.stdout == "0" and "not checked" in result.stderr
    assert "no leaks" not in result.stderr


def test_heap_errors_still_count_after_the_last_check(hunt):
    result = hunt("--", program(), "frees_twice_after_check")
    assert result.returncode == 26 and "1 heap error" in result.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_a_check_in_a_jail_says_that_it_has_no_answer(hunt, tmp_path):
    result = hunt("--", "env", "-C", tmp_path, program(), "checks_in_jail")
    assert outcome(result) == (23, "0", {144}) and "gets no answer" in result.stderr


def test_without_the_command_there_is_no_check():
    result = run_preloaded(program(), "checks")
    assert (result.returncode, result.stdout, result.stderr) == (0, "0000", "")


def test_the_collector_keeps_ignored_blocks():
    result, stats = run_with_stats(program(), "reads_ignored_blocks", options="stress=256K")
    assert_success(result)
    assert stats["reclaimed_bytes"] > 5_000_000
