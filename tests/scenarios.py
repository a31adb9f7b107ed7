"""Running the programs in programs/ that hold several scenarios. See harness.h."""

from support import LINK_SHARED, assert_success, compile_program, run


def scenario_command(program, scenario):
    return [compile_program(program, *LINK_SHARED), scenario]


def run_scenario(program, scenario, options="", under=(), env=None):
    """`under` is a command to put in front, such as a debugger."""
    env = {"BESOM_OPTIONS": options, **(env or {})}
    return run(*under, *scenario_command(program, scenario), env=env)


def assert_passes_quietly(result):
    assert_success(result)
    assert (result.stdout.splitlines()[-1:], result.stderr) == (["ok"], "")
