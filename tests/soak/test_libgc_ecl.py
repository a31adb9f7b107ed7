"""ECL's test suite: each test that passes on libgc passes on Besom."""

import re
import shutil

import pytest

from libgc_clients import WAYS, collections_in, on_besom, source_of
from support import run

# The parts of its `make check`.
SUITES = """executable ieee-fp eprocess package-ext hash-tables ansi+ mixed cmp emb ffi mop
    run-program mp complex unicode""".split()

# The first passes only if a thread that was just killed has yet to notice, and the others only if
# the kernel runs threads in turn.
RACES = {"SEM-INTERRUPTED-RESIGNALS", "MUTEX-003-FAIRNESS", "MUTEX-004-INTERRUPTIBLE"}
# A sender takes a slot and then fills it, and meanwhile the next sender can wake the reader.
RACES |= {"MBOX-N-TO-1-COMMUNICATION"}


def passes(folder, prefix=()):
    source = source_of("ecl")
    assert source, "the mirror lacks ECL's source"
    tests = shutil.copytree(source / "src/tests", folder / "tests")
    steps = [
        "(ext:install-bytecodes-compiler)",
        "(ext:install-c-compiler)",
        f'(load "{tests}/doit.lsp")',
        "(in-package cl-test)",
        f"(dolist (suite '({' '.join(SUITES)})) (2am-ecl:run suite))",
        '(ext:exit (progn (format t "~&The end~%") 0))',
    ]
    command = ["ecl", "-norc", *(word for step in steps for word in ("-eval", step))]
    settings = {"HOME": folder, "TMPDIR": folder, "TEST_IMAGE": shutil.which("ecl")}
    result = run(*prefix, *command, cwd=folder, env=settings, timeout=1800)
    (folder / "output").write_text(result.stdout + result.stderr)
    assert "The end" in result.stdout, result.stdout[-2000:] + result.stderr[-2000:]
    started = re.findall(r"Running test (\S+) ", result.stdout)
    failed = re.findall(r"^ (\S+):\n   (?:FAIL|CRASH)", result.stdout, re.MULTILINE)
    return {name.strip("|") for name in started} - set(failed) - RACES


@pytest.fixture(scope="module")
def on_libgc(tmp_path_factory):
    expected = passes(tmp_path_factory.mktemp("libgc"))
    print(f"{len(expected)} tests pass on libgc")
    assert len(expected) > 200
    return expected


@pytest.mark.parametrize("way", WAYS)
def test_suite_passes_as_far_as_on_libgc(on_libgc, way, tmp_path):
    assert on_libgc - passes(tmp_path, on_besom(way, "1M", tmp_path)) == set()
    assert collections_in(tmp_path) > (500 if way.endswith("stress") else 20)
