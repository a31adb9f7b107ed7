"""Limits that only the whole machine can set. `make platforms` runs these in virtual machines."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest

from scenarios import assert_passes, assert_passes_quietly, figures, run_scenario
from support import BUILD, LINK_SHARED, assert_success, compile_program, run, run_preloaded

pytestmark = pytest.mark.skipif(
    "DISPOSABLE_MACHINE" not in os.environ, reason="this would change the machine's settings"
)

CGROUPS = Path("/sys/fs/cgroup")
KIB_PER_MIB = 1024
LIMIT_MIB = 64

# Without a limit, these let the scenario grow past 96 MiB.
WASTEFUL = "young=off:growth=400"


@pytest.fixture
def limit_mib():
    return LIMIT_MIB


@pytest.fixture(params=["own group", "parent group"])
def in_limited_cgroup(request, tmp_path, limit_mib):
    """The words to put before a command, in whichever version of cgroups is mounted."""
    is_version_1 = (CGROUPS / "memory").is_dir()
    parent = (CGROUPS / "memory" if is_version_1 else CGROUPS) / tmp_path.name
    own = parent / "own"
    own.mkdir(parents=True)
    if not is_version_1:
        (parent / "cgroup.subtree_control").write_text("+memory")
    limited = own if request.param == "own group" else parent
    limit = limited / ("memory.limit_in_bytes" if is_version_1 else "memory.max")
    limit.write_text(f"{limit_mib}M")
    yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', own / "cgroup.procs"]
    own.rmdir()
    parent.rmdir()


def test_leaking_program_stays_within_its_cgroup(in_limited_cgroup):
    result = run_scenario("meets_limits", "steady_leak", WASTEFUL, under=in_limited_cgroup)
    assert_passes_quietly(result)
    assert figures(result)["peak_kib"] < LIMIT_MIB * KIB_PER_MIB


def test_it_is_killed_when_the_cgroup_is_ignored(in_limited_cgroup):
    options = f"{WASTEFUL}:limit=off"
    result = run_scenario("meets_limits", "steady_leak", options, under=in_limited_cgroup)
    assert result.returncode == -signal.SIGKILL


@pytest.mark.parametrize("limit_mib", [448])
def test_twin_gives_way_before_the_cgroup_runs_out(in_limited_cgroup, tmp_path):
    kills = kills_for_memory()
    options = f"page_tracking=off:young=off:growth=20:stats={tmp_path}/stats"
    result = run_scenario("meets_twin", "writes_everywhere", options, under=in_limited_cgroup)
    assert_passes_quietly(result)
    assert kills_for_memory() == kills
    assert "too little memory" in json.loads((tmp_path / "stats").read_text())["long_pause_reason"]


def kills_for_memory():
    return re.search(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())[1]


@contextlib.contextmanager
def strict_overcommit(room_mib):
    committed = int(re.search(r"Committed_AS: +(\d+)", Path("/proc/meminfo").read_text())[1])
    settings = Path("/proc/sys/vm")
    # The kernel withholds all of this from a process with as much address space as Besom reserves.
    committed += int((settings / "user_reserve_kbytes").read_text())
    (settings / "overcommit_kbytes").write_text(str(committed + room_mib * KIB_PER_MIB))
    (settings / "overcommit_memory").write_text("2")
    try:
        yield
    finally:
        (settings / "overcommit_memory").write_text("0")


@pytest.mark.parametrize("name", ["tls_thread", "fork_threaded"])
def test_case_passes_when_every_mapping_is_charged(name):
    with strict_overcommit(room_mib=384):
        result = run_preloaded(BUILD / "tests/cases" / name)
    assert_success(result)
    assert (result.stdout.splitlines()[-1], result.stderr) == ("ok", "")


def test_commit_limit_gives_enomem_and_a_collection_ends_it():
    program = compile_program("meets_commit_limit", *LINK_SHARED)
    with strict_overcommit(room_mib=128):
        result = run(program)
    assert_passes(result)
