"""libgc's own test programs, linked with the system's libgc and run on Besom's."""

import pytest

from libgc_clients import WAYS, collections_in, on_besom, source_of
from support import assert_success, run

# What libgc's configure script defines for Debian's build.
FEATURES = """GC_THREADS PARALLEL_MARK THREAD_LOCAL_ALLOC GC_GCJ_SUPPORT ENABLE_DISCLAIM
    JAVA_FINALIZATION GC_ATOMIC_UNCOLLECTABLE ALL_INTERIOR_POINTERS HANDLE_FORK USE_MMAP USE_MUNMAP
    GC_BUILTIN_ATOMIC GC_ENABLE_SUSPEND_THREAD NO_EXECUTE_PERMISSION""".split()

CORD = ["cord/cordbscs.c", "cord/cordprnt.c", "cord/cordxtra.c"]

# Each program's arguments to the compiler, in which a list is a shared library.
PROGRAMS = {
    "gctest": ["tests/test.c"],
    "gctest-debug": ["-DGC_DEBUG", "tests/test.c"],
    "cordtest": ["cord/tests/cordtest.c", CORD],
    "test_cpp": ["tests/test_cpp.cc", "-lgccpp"],
    "staticrootstest": [
        "-DSTATICROOTSLIB2",
        "tests/staticrootstest.c",
        ["tests/staticrootslib.c"],
        ["-DSTATICROOTSLIB2", "tests/staticrootslib.c"],
    ],
    **{
        name: [f"tests/{name}.c"]
        for name in """disclaim_bench disclaim_test disclaim_weakmap_test huge_test
            initsecondarythread leak_test middle realloc_test smash_test subthread_create
            thread_leak_test threadkey_test""".split()
    },
}

# These exit with 0 whatever they find.
REPORTS = {
    "leak_test": "leak_test.c:",
    "thread_leak_test": "thread_leak_test.c:",
    "smash_test": "smash_test.c:",
}


def build(source, output, arguments):
    words = [
        build(source, output.with_name(f"lib{index}.so"), ["-shared", "-fPIC", *argument])
        if isinstance(argument, list)
        else argument
        for index, argument in enumerate(arguments)
    ]
    compiler = "c++" if "-lgccpp" in arguments else "cc"
    flags = ["-O2", "-g", "-w", "-pthread", "-Iinclude", *(f"-D{name}" for name in FEATURES)]
    assert_success(run(compiler, *flags, *words, "-lgc", "-o", output, cwd=source))
    return output


@pytest.fixture(scope="module", params=PROGRAMS)
def program(request, tmp_path_factory):
    source = source_of("libgc-dev")
    assert source, "the mirror lacks libgc's source"
    output = tmp_path_factory.mktemp("program") / request.param
    return build(source, output, PROGRAMS[request.param])


def assert_passes(program, folder, *prefix):
    result = run(*prefix, program, cwd=folder, timeout=900)
    assert_success(result)
    assert REPORTS.get(program.name, "") in result.stderr
    return result


def test_on_the_systems_libgc(program, tmp_path):
    assert_passes(program, tmp_path)


@pytest.mark.parametrize("way", WAYS)
def test_on_besom(program, way, tmp_path):
    result = assert_passes(program, tmp_path, *on_besom(way, "1M", tmp_path))
    assert program.name in REPORTS or "besom:" not in result.stderr
    assert collections_in(tmp_path) >= (50 if program.name.startswith("gctest") else 0)
