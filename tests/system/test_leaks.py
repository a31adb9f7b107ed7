"""`besom leaks`, `snapshot`, `why` and `diff` on running programs."""

import contextlib
import json
import os
import re
import signal

import pytest

from snapshots import leaks, sites, totals, valgrind_lost
from support import COMMAND, HANG_SECONDS, TESTS, assert_success, besom, compile_program
from support import started

LIST = (4000, 100)
EVERYTHING = ("list", "cycle", "thread", "cache")


def program(level="-O2"):
    return compile_program("leaks_in_steps", level)


def functions(site):
    return [frame["function"] for frame in site["stack"]]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_totals_equal_valgrinds_and_each_leak_has_its_kind(level):
    result = leaks("--", program(level), *EVERYTHING)
    assert result.returncode == 23
    assert totals(result.report) == valgrind_lost(program(level), *EVERYTHING) == (5355, 112)
    found = {}
    for site in result.report["sites"]:
        key = next(name for name in functions(site) if name.startswith("lose_")), site["kind"]
        found[key] = found.get(key, 0) + site["bytes"]
    assert found == {
        ("lose_list", "direct"): 40,
        ("lose_list", "indirect"): 3960,
        ("lose_cycle", "cycle"): 560,
        ("lose_cycle", "indirect"): 18,
        ("lose_in_thread", "direct"): 777,
    }


@pytest.mark.parametrize(
    "command",
    ["perl -e1", "sort in", "tar cf out in", "sed s/a/b/ in", "find . -name in", "ls -l"],
)
def test_real_programs_agree_with_valgrind_lost(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").write_text("b\na\n")
    result = leaks("--", *command.split())
    assert totals(result.report) == valgrind_lost(*command.split())
    assert result.returncode == (23 if result.report["sites"] else 0)


def test_stack_has_inlined_frames_and_their_lines():
    result = leaks("--", program(), "list")
    source = TESTS / "programs/leaks_in_steps.c"
    lines = source.read_text().splitlines()
    site = result.report["sites"][0]
    assert functions(site)[:3] == ["node_new", "lose_list", "main"]
    for frame, text in zip(site["stack"], ["calloc(", "node_new(40", "take()"]):
        assert frame["file"] == str(source) and text in lines[frame["line"] - 1]
    assert re.search(r"#0 +node_new at \S*leaks_in_steps.c:\d+ \(inlined\)", result.stderr)


def test_without_leaks_the_status_and_output_are_the_programs():
    result = leaks("--", program(), "cache", "mapping", "wait", "_exit")
    assert (result.returncode, result.stdout) == (3, f"{result.report['pid']}\n")
    assert result.stderr.startswith("besom leaks: no leaks in")
    assert totals(result.report, "reachable") == (200 * 72 + 88, 201)


@pytest.mark.parametrize("ending", ["_exit", "close"])
def test_report_survives_an_abrupt_end(ending):
    result = leaks("--", program(), "list", ending)
    assert (result.returncode, totals(result.report)) == (23, LIST)
    assert "leaked 4000 bytes in 100 blocks" in result.stderr


@contextlib.contextmanager
def waiting(*arguments, **keywords):
    """The command, once its program waits for input. The program's id is in `program`."""
    with started([COMMAND, *arguments], **keywords) as process:
        process.program = int(process.stdout.readline())
        yield process


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("target", ["command", "program", "group"])
def test_signal_gives_a_report_and_leaves_no_files(number, target, tmp_path):
    settings = {"env": {"TMPDIR": tmp_path}}
    settings["preexec_fn"] = lambda: signal.signal(number, signal.SIG_DFL)
    with waiting("leaks", "--", program(), "list", "wait", **settings) as process:
        assert [path.stat().st_mode & 0o66 for path in tmp_path.iterdir()] == [0]
        ids = {"command": process.pid, "program": process.program, "group": -process.pid}
        os.kill(ids[target], number)
        assert process.wait(HANG_SECONDS) == 23
        assert "leaked 4000 bytes in 100 blocks" in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_a_program_that_was_not_checked_does_not_pass():
    killed = besom("leaks", "--", program(), "list", "die")
    static = besom("leaks", "--", compile_program("leaks_in_steps", "-static"), "list")
    assert (killed.returncode, static.returncode) == (-signal.SIGKILL, 125)
    assert "not checked" in killed.stderr and "not checked" in static.stderr


def test_a_killed_child_is_mentioned():
    assert (
        "1 child process was not checked" in besom("leaks", "--", program(), "fork", "die").stderr
    )


def test_children_are_followed_and_inherited_leaks_count_once():
    report = leaks("--", program(), "list", "fork", "cycle").report
    assert [totals(process) for process in report["processes"]] == [LIST, (578, 11)]
    assert totals(report) == (4578, 111)


def test_a_site_that_leaks_in_two_processes_is_one_site():
    report = leaks("--", "sh", "-c", '"$0" list; "$0" list; exit', program()).report
    assert sites(report) == [("indirect", 7920, 198), ("direct", 80, 2)]
    assert len(set(report["sites"][0]["pids"])) == 2


def test_a_process_that_outlives_the_program_is_reported_too():
    result = leaks("--", program(), "daemon")
    assert totals(result.report) == LIST
    assert "is still running" in result.stderr


def test_reclaimed_leaks_are_still_reported():
    report = leaks("--reclaim", "--", program(), "much").report
    assert sites(report) == [("direct", 10**8, 20000)]
    assert report["reclaimed_bytes"] > 10**7


def test_sampling_finds_the_site_and_keeps_the_total_exact():
    report = leaks("--sample=512K", "--", program(), "much").report
    assert totals(report) == (10**8, 20000)
    assert "lose_much" in functions(report["sites"][0])


def test_a_suppression_also_hides_what_its_blocks_lead_to(tmp_path):
    (tmp_path / "lsan").write_text("leak:lose_in_thread\n")
    (tmp_path / "valgrind").write_text(
        "{\nring\nMemcheck:Leak\nfun:calloc\n...\nfun:lose_cycle\n}\n"
    )
    files = [f"--suppressions={tmp_path / name}" for name in ("lsan", "valgrind")]
    report = leaks(*files, "--", program(), *EVERYTHING).report
    assert (totals(report), totals(report, "suppressed")) == (LIST, (1355, 12))
    assert [entry["bytes"] for entry in report["suppressions"]] == [777, 578]


def test_generated_suppressions_hide_those_leaks_and_no_others(tmp_path):
    known = tmp_path / "known"
    assert besom("leaks", "--gen-suppressions", known, "--", program(), "cycle").returncode == 23
    assert totals(leaks("--suppressions", known, "--", program(), "cycle", "list").report) == LIST


def test_the_last_snapshot_can_be_kept_and_gives_the_same_report(tmp_path):
    report = leaks("--snapshot", tmp_path / "kept", "--", program(), *EVERYTHING).report
    assert leaks(tmp_path / "kept").report == report
    assert (tmp_path / "kept").stat().st_mode & 0o777 == 0o600


@pytest.fixture(scope="module")
def two_snapshots(tmp_path_factory):
    """One is asked of the command, and one of the program."""
    old, new = (tmp_path_factory.mktemp("snapshots") / name for name in ("old", "new"))
    steps = ["cache", "wait", "list", "cache", "mapping", "hold"]
    with waiting("leaks", "--json", new.with_name("json"), "--", program(), *steps) as process:
        assert_success(besom("snapshot", process.pid, "-o", old))
        print(file=process.stdin, flush=True)
        assert_success(besom("snapshot", process.stdout.readline().strip(), "-o", new))
        process.communicate("\n", HANG_SECONDS)
    assert totals(json.loads(new.with_name("json").read_text())) == LIST
    return old, new


def test_snapshots_of_a_running_program_are_private_and_show_its_leaks(two_snapshots):
    assert [totals(leaks(path).report) for path in two_snapshots] == [(0, 0), LIST]
    assert [path.stat().st_mode & 0o777 for path in two_snapshots] == [0o600, 0o600]


@pytest.mark.parametrize(
    "function, expected",
    [
        ("fill_cache", r"holds 28800 bytes.* 400 blocks.*\n +the global `cache` in leaks_in_steps"),
        ("hold_on_stack", r"the stack of thread \d+ \(leaks_in_steps\), in hold_on_stack"),
        ("keep_in_mapping", r"an anonymous mapping at 0x"),
    ],
)
def test_why_names_the_root(two_snapshots, function, expected):
    result = besom("why", two_snapshots[1], function)
    assert re.search(expected, result.stdout), result.stdout + result.stderr


def test_diff_tells_a_leak_from_a_growing_cache(two_snapshots):
    text = besom("diff", *two_snapshots).stdout
    assert re.search(r"Lost: \+4000 bytes in \+100 blocks, .*/s.*\n.*\n.*lose_list", text)
    assert re.search(
        r"reachable: \+14400 bytes \(\+14.1 KiB\) in \+200 blocks, .*/s.*\n.*\n.*fill_cache", text
    )


def test_a_snapshot_can_go_to_standard_output(tmp_path):
    with waiting("leaks", "--", program(), "list", "wait") as process:
        with open(tmp_path / "sent", "wb") as sent:
            assert_success(besom("snapshot", process.pid, "-o", "-", stdout=sent, cwd=tmp_path))
    assert totals(leaks(tmp_path / "sent").report) == LIST


def test_a_process_that_does_not_listen_is_unharmed_and_so_is_the_file(tmp_path):
    (tmp_path / "old").write_text("kept")
    with waiting("run", "--", program(), "wait") as process:
        result = besom("snapshot", process.pid, "-o", tmp_path / "old")
        process.communicate("\n", HANG_SECONDS)
    assert (result.returncode, process.returncode) == (125, 0)
    assert "does not listen" in result.stderr
    assert (tmp_path / "old").read_text() == "kept"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["snapshot", "-o", "out"], "too few arguments"),
        (["snapshot", "server", "-o", "out"], "'server' is not a process id"),
        (["snapshot", "99999999"], "name the file to write"),
        (["snapshot", "99999999", "-o", "out"], "there is no process 99999999"),
        (["diff", "a", "b", "c"], "too many arguments"),
        (["leaks", "--json", "nowhere/out", "--", "true"], "cannot write nowhere/out"),
    ],
)
def test_a_mistake_is_named(arguments, message, tmp_path):
    result = besom(*arguments, cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (125, True), result.stderr
