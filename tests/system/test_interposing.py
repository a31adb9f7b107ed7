"""Besom's wrappers beside other libraries', and in each way of linking."""

import pytest

from support import (
    BUILD,
    LIBRARY,
    LINK_ARCHIVE,
    LINK_SHARED,
    assert_success,
    compile_program,
    run,
    run_preloaded,
)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
@pytest.mark.parametrize("order", ["{besom} {other}", "{other} {besom}"])
def test_another_librarys_wrapper_runs_exactly_once(order, hash_style):
    other = compile_program("wraps_calls", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}")
    libraries = order.format(besom=LIBRARY, other=other)
    result = run_preloaded(BUILD / "tests/cases/dlopen_deepbind", library=libraries)
    assert_success(result)
    assert result.stdout == "wrapped ok\n"


@pytest.mark.parametrize("flags", [LINK_SHARED, LINK_ARCHIVE], ids=["shared", "archive"])
@pytest.mark.parametrize(
    "name",
    ["signal_timeouts_kept", "thread_cancelled_in_wait", "kernel_messages", "dlopen_libc_handle"],
)
def test_case_passes_when_linked(name, flags):
    assert_success(run(compile_program(f"../cases/{name}.c", "-U_GNU_SOURCE", *flags)))


def test_every_thread_that_sets_a_timeout_finds_stdio_shielded():
    result = run_preloaded(compile_program("first_timeouts"))
    assert_success(result)
    assert result.stdout == "0 returned early\n"
