"""The graph analyses behind `besom leaks` and `besom why`."""

from support import assert_success, command_parts, compile_program, run


def test_analyses_agree_with_the_model():
    parts = command_parts("snapshot/graph", "snapshot/graph_dominators", "support/support")
    checks = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
    program = compile_program("checks_graphs", *parts, *checks, "-lcmocka")
    assert_success(run(program))
