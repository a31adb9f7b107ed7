"""Runs cases under each mode of confinement. `make test` takes a few, `make platforms` all."""

import errno
import json
import signal

import pytest

from confinement import MODES, confined, preloading
from support import BUILD, assert_success, run
from test_cases import SKIPPED_STATUS, SOURCES

# Between them they take each of Besom's ways of asking the kernel, and none confines itself.
CHOSEN = """fork_threaded heap_guard_page heap_read_into_old kernel_epoll mapping_beyond_eof
    register_general root_mmap root_readonly_mapping root_stacks signal_all_blocked
    thread_main_exits""".split()

# These collect in a process that leaves no statistics.
ALSO_CHOSEN = ["mapping_shared_in_child"]

ALL = [
    pytest.param(name, marks=() if name in ALSO_CHOSEN else pytest.mark.exhaustive)
    for name in SOURCES
]

OPTIONS = {"default": "", "verify": "verify=on:free=ignore"}

GETPID, MINCORE, IOCTL, SCHED_SETAFFINITY, USERFAULTFD = 39, 27, 16, 203, 323
PAGEMAP_SCAN = 0xC0606610
KILLED = -signal.SIGSYS


def outcome_of_call(mode, *arguments):
    """The call's errno, or the signal that it brought, negated."""
    script = "exit(syscall($ARGV[0] + 0, -1, $ARGV[1] + 0, 0) < 0 ? $! + 0 : 0)"
    return run(*confined(mode), "perl", "-e", script, *arguments).returncode


@pytest.mark.parametrize(
    "mode, call, outcome",
    [
        ("container", [USERFAULTFD], errno.EPERM),
        ("container", [IOCTL, PAGEMAP_SCAN], errno.EBADF),
        ("old-kernel", [IOCTL, PAGEMAP_SCAN], errno.ENOTTY),
        ("service", [GETPID], 0),
        ("service", [MINCORE], KILLED),
        ("service", [SCHED_SETAFFINITY], KILLED),
        ("allow-list", [USERFAULTFD], KILLED),
    ],
)
def test_mode_confines(mode, call, outcome):
    assert outcome_of_call(mode, *call) == outcome


def run_confined(name, mode, options):
    result = run(*confined(mode), *preloading(options), BUILD / "tests/cases" / name)
    if result.returncode == SKIPPED_STATUS:
        pytest.skip(result.stderr.strip())
    return result


def assert_passed(result):
    assert_success(result)
    assert result.stdout.splitlines()[-1] == "ok"


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", CHOSEN)
def test_case_passes_and_garbage_is_collected(name, mode, options, tmp_path):
    result = run_confined(name, mode, f"{OPTIONS[options]}:stats='{tmp_path}/%p'")
    assert_passed(result)
    statistics = [json.loads(path.read_text()) for path in tmp_path.iterdir()]
    assert sum(process["reclaimed_bytes"] for process in statistics) > 0
    assert sum(process["collections_skipped"] for process in statistics) == 0


def skip_if_confinement_itself_stops(name, mode):
    case = BUILD / "tests/cases" / name
    if run(*confined(mode), case).returncode != 0 and run(case).returncode == 0:
        pytest.skip(f"{name} cannot run in this mode on glibc's malloc either")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("options", ["", "verify=on"], ids=["default", "verify"])
@pytest.mark.parametrize("name", ALL)
def test_any_case_passes(name, options, mode):
    result = run_confined(name, mode, options)
    if result.returncode != 0:
        skip_if_confinement_itself_stops(name, mode)
    assert_passed(result)
