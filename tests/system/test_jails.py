"""Collecting in a chroot, with no free descriptor, and under filters that kill."""

import functools
import re
import signal

import pytest

from scenarios import (
    assert_passes,
    assert_passes_quietly,
    figures,
    require_page_tracking,
    run_scenario,
)
from support import LINK_SHARED, compile_program, run

OPTIONAL_CALLS = """mincore sched_setaffinity sched_getaffinity userfaultfd ioctl process_vm_readv
    sysinfo mremap dup3 getcpu tgkill msync unshare rt_sigtimedwait ppoll""".split()


@pytest.mark.parametrize("options", ["", "verify=on"])
@pytest.mark.parametrize(
    "scenario",
    [
        "jailed_with_threads",
        "forked_in_jail",
        "jailed_without_its_descriptors",
        "without_free_descriptors",
    ],
)
def test_garbage_is_reclaimed_and_live_blocks_are_not(scenario, options):
    assert_passes_quietly(run_scenario("lives_in_jail", scenario, options))


def test_threads_that_cannot_be_counted_stop_collection_and_say_so():
    result = run_scenario("lives_in_jail", "forked_in_jail_with_threads")
    assert_passes(result)
    assert re.fullmatch("besom: a collection was skipped.*cannot be counted.*\n", result.stderr)


@functools.cache
def call_number(name):
    source = f"#include <sys/syscall.h>\nSYS_{name}"
    return int(run("cc", "-E", "-P", "-", input=source).stdout.split()[-1])


def under_filter(origin, *calls, **env):
    program = compile_program("meets_filter", *LINK_SHARED)
    return run(program, origin, *map(call_number, calls), env=env)


def assert_collects(result):
    assert_passes_quietly(result)
    assert figures(result)["reclaimed_mib"] > 40 and figures(result)["skipped"] == 0


@pytest.mark.parametrize("origin", ["inherited", "installed"])
@pytest.mark.parametrize("calls", [*OPTIONAL_CALLS[:8], " ".join(OPTIONAL_CALLS)])
def test_collects_without_calls_that_would_kill(origin, calls):
    assert_collects(under_filter(origin, *calls.split()))


@pytest.mark.parametrize("origin", ["inherited", "installed"])
def test_marking_stays_concurrent_where_the_filter_allows_it(origin):
    require_page_tracking()
    result = under_filter(origin, "mincore", "sched_setaffinity")
    assert_collects(result)
    assert figures(result)["concurrent"] > 0


def test_filter_that_kills_for_fork_needs_the_trial_turned_off():
    assert under_filter("inherited", "clone", ALONE=1).returncode == -signal.SIGSYS
    assert_collects(under_filter("inherited", "clone", ALONE=1, BESOM_OPTIONS="trial=off"))
