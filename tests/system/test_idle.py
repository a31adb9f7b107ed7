"""Memory that a program loses before it goes quiet."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from confinement import HARDENED, as_unit
from daemons import MIB, await_that, daemon


def switches(pid):
    return {
        task.name: [line for line in (task / "status").read_text().splitlines() if "ctxt" in line]
        for task in Path(f"/proc/{pid}/task").iterdir()
    }


def is_asleep(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return all(") S " in (task / "stat").read_text() for task in tasks)


@pytest.mark.parametrize(
    "options, ticks",
    [
        ("", ["allocate 100", "tick 100"]),
        ("page_tracking=off", ["tick 100"]),
        ("verify=on", ["tick 10"]),
    ],
)
def test_daemon_that_only_ticks_over_gives_back_what_it_lost(options, ticks):
    with daemon(options, listen=False) as server:
        server.order("keep 20", "burst 150", *ticks)
        await_that(lambda: server.resident() < 36 * MIB)
        assert server.order("check") == 20


@pytest.mark.parametrize("call", ["rt_sigaction", "clock_gettime"])
def test_return_from_a_wait_makes_no_call_that_a_filter_kills_for(call):
    with daemon(wrapper=as_unit([*HARDENED, f"~{call}"]), listen=False) as server:
        server.order("keep 20", "tick 10")
        time.sleep(1.2)
        assert server.order("check") == 20


def test_wait_that_job_control_cuts_short_makes_no_such_call_either():
    with daemon(wrapper=as_unit([*HARDENED, "~rt_sigaction"]), listen=False) as server:
        server.order("epoll 60000")
        await_that(lambda: is_asleep(server.pid))
        os.kill(server.pid, signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        os.kill(server.pid, signal.SIGCONT)
        assert server.process.stdout.readline() == "-1\n"


def test_malloc_trim_gives_it_back_at_once():
    with daemon("idle=off", listen=False) as server:
        server.order("keep 20", "burst 150")
        assert server.resident() > 170 * MIB
        assert server.order("trim") == 1
        assert server.resident() < 36 * MIB
        assert server.order("check") == 20


def test_program_that_trims_all_the_time_does_not_collect_all_the_time(tmp_path):
    with daemon(f"idle=off:stats={tmp_path}/stats", listen=False) as server:
        server.order("keep 20", *["trim"] * 300)
        server.finish()
    assert 2 <= json.loads((tmp_path / "stats").read_text())["collections_full"] < 30


@pytest.mark.parametrize("options", ["idle=off", "reclaim=off"])
def test_option_keeps_a_quiet_program_from_being_collected(options):
    with daemon(options) as server, daemon() as other:
        for each in (server, other):
            each.order("burst 40", "tick 10")
        await_that(lambda: other.resident() < 16 * MIB)
        assert server.status()["in_use_bytes"] >= 40 * MIB


def test_process_that_is_asleep_is_never_woken():
    with daemon() as server:
        server.order("keep 40", "burst 40")
        server.control("collect")
        # The marker threads wait a little for more work before they sleep for good.
        await_that(lambda: is_asleep(server.pid) and stays_asleep(server.pid, 0.2))
        assert stays_asleep(server.pid, 2.5)


def stays_asleep(pid, seconds):
    before = switches(pid)
    time.sleep(seconds)
    return switches(pid) == before
