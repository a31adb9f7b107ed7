"""What a program hears of its own mistakes, from Besom and from the tools that it runs under."""

import re
import signal

import pytest

from scenarios import assert_passes_quietly, run_scenario
from support import assert_success
from test_cmocka import MEMCHECK

BAD_FREES = {
    "small_twice": "double free",
    "tracked_twice": "double free",
    "large_twice": "double free",
    "small_interior": "16 bytes inside a block",
    "large_interior": "4096 bytes inside a block",
    "stack": "not in the heap",
}


def misuse(scenario, options="", **keywords):
    return run_scenario("misuses_heap", scenario, options, **keywords)


@pytest.mark.parametrize("options", ["", "verify=on"])
@pytest.mark.parametrize(
    "scenario, words", [*BAD_FREES.items(), ("realloc_of_stack", "invalid realloc")]
)
def test_bad_free_aborts_naming_the_address(scenario, words, options):
    result = misuse(scenario, options)
    assert result.returncode == -signal.SIGABRT
    assert re.fullmatch(f"besom: .*{result.stdout.strip()}.*\n", result.stderr)
    assert words in result.stderr


@pytest.mark.parametrize("scenario", [*BAD_FREES, "use_after_free"])
def test_bad_free_is_harmless_when_frees_are_ignored(scenario):
    assert_passes_quietly(misuse(scenario, "free=ignore"))


@pytest.mark.parametrize("store, offset", [("assignment", 8), ("getline", 16)])
def test_verify_names_the_store_that_missed_the_barrier(store, offset):
    result = misuse(f"bare_{store}", "verify=on")
    holder, lost = result.stdout.split()
    assert result.returncode == -signal.SIGABRT
    assert re.fullmatch(
        f"besom: verify: the tracked block {holder} .* offset {offset} "
        f"to the young block {lost} .*BESOM_WRITE.*\n",
        result.stderr,
    )


@pytest.mark.parametrize("store", ["assignment", "getline"])
def test_verify_is_quiet_about_a_store_inside_the_bracket(store):
    assert_passes_quietly(misuse(f"bracketed_{store}", "verify=on"))


@pytest.mark.parametrize(
    "scenario, place",
    [
        ("overrun", "0 bytes after a block of size 48 alloc'd"),
        ("large_overrun", "0 bytes after a block of size 100,000 alloc'd"),
        ("use_after_free", "0 bytes inside a block of size 48 free'd"),
    ],
)
def test_memcheck_reports_a_bad_access(scenario, place):
    result = misuse(scenario, under=MEMCHECK)
    assert result.returncode == 99
    assert result.stderr.count("Invalid write of size 1") == 1
    assert f"Address {result.stdout.split()[0]} is {place}" in result.stderr


def test_memcheck_reports_nothing_of_collections():
    assert_passes_quietly(misuse("nothing", "stress=256K", under=MEMCHECK))


def test_gdb_needs_no_signal_set_up():
    gdb = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "run", "--args"]
    result = misuse("threads", under=gdb)
    assert "ok" in result.stdout.splitlines() and "exited normally" in result.stdout
    assert "received signal" not in result.stdout


def test_collections_work_under_strace(tmp_path):
    log = tmp_path / "calls"
    assert_success(misuse("threads", under=["strace", "-f", "-o", log]))
    assert "--- SIGRT_1 " in log.read_text(), "no thread was stopped by signal"
