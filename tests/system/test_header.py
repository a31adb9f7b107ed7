"""besom.h with each compiler, language and way of linking; and C++ programs, preloaded."""

import re

import pytest

from scenarios import assert_passes_quietly
from support import (
    LINK_ARCHIVE,
    LINK_SHARED,
    ROOT,
    TESTS,
    assert_success,
    compile_program,
    run,
    run_with_stats,
)

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", "-pedantic"]
LANGUAGES = {
    "gcc": ["-std=c99"],
    "clang": ["-std=c99"],
    "g++": ["-x", "c++", "-std=c++11", "-Wold-style-cast"],
    "clang++": ["-x", "c++", "-std=c++17", "-Wold-style-cast"],
}
LINKS = {"shared": LINK_SHARED, "archive": LINK_ARCHIVE}


def compile_strictly(compiler, source, *flags):
    strict = [*LANGUAGES[compiler], *STRICT, f"-I{ROOT / 'include'}", "-pthread"]
    return run(compiler, *strict, source, "-x", "none", *flags)


# Every pair of choices occurs at least once.
@pytest.mark.parametrize(
    "compiler, flags, link",
    [
        ("gcc", "-O3", "shared"),
        ("gcc", "-O0 -DBESOM_NO_INLINE", "archive"),
        ("clang", "-O3 -DBESOM_NO_INLINE", "shared"),
        ("clang", "-O0", "archive"),
        ("g++", "-O3", "archive"),
        ("g++", "-O0 -DBESOM_NO_INLINE", "shared"),
        ("clang++", "-O3", "shared"),
        ("clang++", "-O0 -DBESOM_NO_INLINE", "archive"),
    ],
)
def test_whole_api_builds_without_warnings_and_works(compiler, flags, link, tmp_path):
    program = tmp_path / "program"
    source = TESTS / "programs/uses_api.c"
    assert_success(compile_strictly(compiler, source, *flags.split(), *LINKS[link], "-o", program))
    assert_passes_quietly(run(program))
    assert_passes_quietly(run(program, env={"BESOM_OPTIONS": "verify=on"}))


@pytest.mark.parametrize("compiler", LANGUAGES)
def test_write_compiles_only_where_an_assignment_would(compiler, tmp_path):
    def compiles(arguments):
        source = tmp_path / "write.c"
        source.write_text(
            "#include <besom.h>\n"
            "struct node { struct node *next; struct node *const fixed; long number; };\n"
            f"void store(struct node *node) {{ BESOM_WRITE({arguments}); }}\n"
        )
        return compile_strictly(compiler, source, "-fsyntax-only").returncode == 0

    assert compiles("node->next, node")
    for wrong in "&node->number", "node->number", "*node":
        assert not compiles(f"node->next, {wrong}")
    assert not compiles("node->fixed, node")
    assert not compiles("node + 1, node")


def test_cxx_program_keeps_its_objects_and_exceptions():
    program = compile_program("uses_new.cc", "-std=c++17")
    result, stats = run_with_stats(program, options="stress=512K")
    assert_passes_quietly(result)
    assert stats["reclaimed_bytes"] > 4 << 20


def test_example_in_the_manual_prints_what_the_manual_says(tmp_path):
    manual = (ROOT / "docs/api.md").read_text()
    code, output = re.search(
        r"## Example\n.*?```c\n(.*?)```.*?```text\n(.*?)```", manual, re.S
    ).groups()
    source, program = tmp_path / "example.c", tmp_path / "example"
    source.write_text(code)
    assert_success(compile_strictly("gcc", source, "-O2", *LINK_SHARED, "-o", program))
    result = run(program, env={"BESOM_OPTIONS": "verify=on"})
    assert (result.returncode, result.stdout, result.stderr) == (0, output, "")
