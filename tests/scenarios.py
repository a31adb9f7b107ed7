"""Running the programs in programs/ that hold several scenarios. See harness.h."""

import functools

import pytest

from support import LINK_SHARED, assert_success, compile_program, run

UNAVAILABLE = 77


def run_scenario(program, scenario, options="", under=()):
    """`under` is a command to put in front, such as a debugger."""
    executable = compile_program(program, *LINK_SHARED)
    result = run(*under, executable, scenario, env={"BESOM_OPTIONS": options})
    if result.returncode == UNAVAILABLE:
        pytest.skip(result.stderr)
    return result


def assert_passes(result):
    assert_success(result)
    assert result.stdout.splitlines()[-1:] == ["ok"]


def assert_passes_quietly(result):
    assert_passes(result)
    assert "besom:" not in result.stderr


def figures(result):
    """The lines of the form `name number` that a scenario printed."""
    lines = [line.split() for line in result.stdout.splitlines()]
    return {line[0]: int(line[1]) for line in lines if len(line) == 2}


@functools.cache
def kernel_tracks_pages():
    """Asks the kernel, not Besom, so that a fault in Besom cannot pass for a missing feature."""
    return figures(run_scenario("writes_old_pages", "probe_kernel"))["tracks"] == 1


def require_page_tracking():
    if not kernel_tracks_pages():
        pytest.skip("the kernel does not let this process track written pages")
