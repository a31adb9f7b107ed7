"""The graph analyses behind `besom leaks` and `besom why`."""

from support import ROOT, assert_success, compile_program, run


def test_analyses_agree_with_the_model():
    sources = [ROOT / f"tools/besom/{name}.c" for name in ("graph", "graph_dominators", "support")]
    checks = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]
    program = compile_program("checks_graphs", *sources, f"-I{ROOT}/lib", *checks, "-lcmocka")
    assert_success(run(program))
