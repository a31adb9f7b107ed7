"""Besom's messages, files and threads must never hurt the program."""

import os
import re

import pytest

from scenarios import UNAVAILABLE, assert_passes_quietly, run_scenario
from support import LIBRARY, LINK_SHARED, compile_program, run


def suffer(scenario, options="", limit="", **popen):
    program = compile_program("suffers_output", *LINK_SHARED)
    script = f'{limit}\nexec "$0" {scenario}'
    result = run("sh", "-c", script, program, env={"BESOM_OPTIONS": options}, **popen)
    if result.returncode == UNAVAILABLE:
        pytest.skip("the kernel refuses what the scenario needs")
    assert (result.returncode, result.stdout) == (0, "ok\n"), result
    return result


@pytest.fixture
def pipe():
    reader, writer = os.pipe()
    with open(reader, "rb") as reading, open(writer, "wb") as writing:
        yield reading, writing


def test_io_uring_is_warned_of_once_and_only_while_reclaiming():
    assert re.fullmatch("besom: .*io_uring.*\n", suffer("two_rings").stderr)
    assert suffer("two_rings", "reclaim=off").stderr == ""


@pytest.mark.parametrize("scenario", ["warn", "leak_in_sandbox"])
def test_warning_into_a_closed_pipe(scenario, pipe):
    pipe[0].close()
    suffer(scenario, stderr=pipe[1])


@pytest.mark.parametrize("scenario", ["warn", "leak_in_sandbox"])
def test_warning_past_the_limit_on_file_size(scenario, tmp_path):
    with open(tmp_path / "errors", "w") as errors:
        suffer(scenario, limit="ulimit -f 0", stderr=errors)


def test_sandboxed_program_is_told_that_nothing_is_collected():
    assert "seccomp filter" in suffer("leak_in_sandbox").stderr


def test_warning_stays_out_of_a_file_that_took_the_number_of_standard_error():
    suffer("warn_into_own_file")


def test_trace_to_a_reader_that_leaves(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = f"head -c 10 '{tmp_path}/pipe' >/dev/null &"
    assert "Broken pipe" in suffer("collect_often", f"trace='{tmp_path}/pipe'", reader).stderr


def test_trace_to_a_reader_that_stalls(pipe):
    writer = pipe[1].fileno()
    result = suffer("collect_often", f"trace=/dev/fd/{writer}", pass_fds=[writer])
    assert "cannot write the trace" in result.stderr


def test_trace_and_statistics_past_the_limit_on_file_size(tmp_path):
    options = f"trace='{tmp_path}/trace':stats='{tmp_path}/stats'"
    assert suffer("collect_often", options, "ulimit -f 0").stderr.count("File too large") == 2


def test_no_marker_thread_takes_the_last_that_the_program_may_start():
    # Only a full collection starts any, and how many are full would depend on the machine's speed.
    assert_passes_quietly(run_scenario("suffers_output", "start_threads_at_the_limit", "young=off"))


def test_core_from_gdb_has_the_heap_but_not_the_reservation(tmp_path):
    program = compile_program("fills_and_stops")
    commands = [f"set exec-wrapper env LD_PRELOAD={LIBRARY}", "run", "gcore core"]
    gdb = ["gdb", "-nx", "-batch", *(word for command in commands for word in ("-ex", command))]
    run("sh", "-c", 'ulimit -f 200000; exec "$@"', "sh", *gdb, program, cwd=tmp_path)
    core = (tmp_path / "core").read_bytes()
    assert len(core) < 40 << 20
    assert b"\x5d" * (1 << 20) in core
