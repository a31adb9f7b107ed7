"""The `log` option, and the rotation of logs and traces."""

import datetime
import os
import re
import shutil
import time

import pytest

from daemons import daemon
from support import assert_success, besom, compile_program, run, run_preloaded


def lines(path):
    """Without their dates and processes."""
    return [line.split(": ", 2)[2] for line in path.read_text().splitlines()]


def rotate(path):
    copy = shutil.copy(path, path.with_suffix(".1"))
    os.truncate(path, 0)
    return copy


def test_one_line_says_what_is_in_effect_and_no_more_follow(tmp_path):
    log = tmp_path / "log"
    log.write_text("yesterday: besom: its line\n")
    before = time.time()
    with daemon(f"log={log}:growth=70:limit=1G:page_tracking=off") as server:
        server.order("leak 100")
        assert server.finish() == ""
    old, line = log.read_text().splitlines()
    date, rest = line.split(" ", 1)
    assert before - 2 <= datetime.datetime.fromisoformat(date).timestamp() <= time.time()
    assert re.fullmatch(
        f"besom: process {server.pid}: version [0-9.]+ started in acts_as_daemon: free=honor "
        "growth=70 limit=1024M reclaim=on listen=on; a large heap will be marked in a forked twin; "
        "no page tracking: the option page_tracking is off",
        rest,
    )


@pytest.mark.parametrize(
    "date", ["1999-12-31", "2000-02-29", "2027-03-01", "2028-02-29", "2100-02-28", "2100-03-01"]
)
def test_date_is_right(tmp_path, date):
    seconds = int(datetime.datetime.fromisoformat(f"{date}T23:59:58Z").timestamp())
    program = compile_program("tells_false_time", "-rdynamic")
    assert_success(run_preloaded(program, options=f"log={tmp_path}/log", env={"SECONDS": seconds}))
    assert (tmp_path / "log").read_text().startswith(f"{date}T23:59:58Z ")


def test_log_can_go_to_standard_error():
    result = besom("run", "--log=stderr", "--", compile_program("acts_as_daemon"))
    assert re.fullmatch(r"besom: process \d+: version .*\n", result.stderr)


def test_each_change_gets_one_line(tmp_path):
    log = tmp_path / "log"
    with daemon(f"log={log}:limit=16M:idle=off") as server:
        server.order("keep 24", "leak 50")
        server.control("collect", "limit=1G", "growth=50", "reclaim=off")
    assert [re.sub(r": \d+M,", ":", line) for line in lines(log)[1:] if "marking" not in line] == [
        "live data is over the limit: with limit=16M",
        "now in effect: growth=100 limit=1024M reclaim=on",
        "live data is back under the limit: with limit=1024M",
        "now in effect: growth=50 limit=1024M reclaim=on",
        "now in effect: growth=50 limit=1024M reclaim=off",
    ]


def test_skipping_and_resuming_are_logged_once_and_shown(tmp_path):
    log = tmp_path / "log"
    if run("unshare", "--mount", "true").returncode:
        pytest.skip("needs a mount namespace")
    with daemon(f"log={log}:idle=off", wrapper=["unshare", "--mount"]) as server:
        server.order("thread", "cover 1", "close", "leak 100")
        status = server.status()
        assert status["skipping"] and status["collections_skipped"] > 1
        assert status["skip_reason"] in besom("status", server.pid).stdout
        result = besom("control", server.pid, "collect")
        assert result.returncode == 125 and status["skip_reason"] in result.stderr
        server.order("cover 0")
        server.control("collect")
        assert not server.status()["skipping"]
    assert [line for line in lines(log) if line.startswith("collection")] == [
        f"collection skipped, so memory may grow: {status['skip_reason']}",
        "collection resumed",
    ]


def test_lost_tracking_is_logged(tmp_path):
    log = tmp_path / "log"
    with daemon(f"log={log}") as server:
        if "untracked_reason" in server.status():
            pytest.skip("needs page tracking")
        server.order("keep 40", "lock")
        server.control("collect")
        assert server.status()["untracked_reason"] == "the program locks its memory"
        assert "page tracking lost: the program locks its memory" in lines(log)


def test_child_writes_to_a_log_that_it_could_not_open(tmp_path):
    log = tmp_path / "log"
    with daemon(f"log={log}") as server:
        server.order(f"user {os.geteuid() or 4242}")
        child = server.order("child 0")
        server.control("growth=50")
    assert f"process {child}: now in effect: growth=50" in log.read_text()


def test_log_survives_rotation_and_the_closing_of_its_descriptor(tmp_path):
    log = tmp_path / "log"
    with daemon(f"log={log}") as server:
        rotate(log)
        server.control("growth=50")
        server.order("close")
        server.control("growth=60")
    assert b"\0" not in log.read_bytes()
    assert [line.split()[3] for line in lines(log)] == ["growth=50", "growth=60"]


def test_both_halves_of_a_rotated_trace_can_be_read(tmp_path):
    trace = tmp_path / "trace"
    with daemon(f"trace={trace}:idle=off:markers=1") as server:
        server.order("leak 60")
        server.control("collect")
        first = rotate(trace)
        server.order("leak 60")
        total = server.status()["pause_count"]
        server.finish()
    counts = [
        int(re.search(r"(\d+) pauses", besom("pauses", path).stdout)[1]) for path in (first, trace)
    ]
    assert min(counts) > 0 and sum(counts) == total
