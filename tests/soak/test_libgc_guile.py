"""Guile's test suite: each check that passes on libgc passes on Besom."""

import os
import re
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from libgc_clients import WAYS, collections_in, on_besom, source_of
from support import assert_success, run

# They look up names, or use fixed ports.
NEED_THE_NETWORK = {"net-db.test", "00-socket.test", "00-repl-server.test", "web-server.test"}

# It passes only if its few samples happen to fall evenly, and is otherwise "unresolved".
BY_CHANCE = "PASS: statprof.test: statistical sample counts within expected range"

# These fail on libgc too if a collection comes at the wrong moment. docs/libgc.md says why.
ASSUME_RARE_COLLECTIONS = re.compile(
    r"PASS: (guardians\.test: (?!exits$)|asyncs\.test: (preemption via|succeeds$))"
)

# Those of its programs in C that are about marking, finalizers, threads or stacks.
STANDALONE = """smob-mark smob-mark-race foreign-object-c pthread-create pthread-create-secondary
    scm-spawn-thread scm-with-guile with-guile-module scm-take-u8vector unwind""".split()


@pytest.fixture(scope="module")
def suite():
    source = source_of("guile-3.0")
    if not source:
        warnings.warn("apt has no source for Guile 3.0, so it runs the suite of 2.2")
        source = source_of("guile-2.2-libs")
    assert source, "the mirror lacks Guile's source"
    return source / "test-suite"


def passes_in(suite, name, folder, prefix):
    """A file has a process to itself, so that one which libgc cannot finish hides no other."""
    work = folder / name
    work.mkdir()
    driver = [suite / "guile-test", "--test-suite", suite / "tests", "--log-file", "log", name]
    start = ["guile-3.0", "--debug", "--no-auto-compile", "-L", suite, "-e", "main", "-s"]
    settings = {"HOME": work, "TMPDIR": work, "TEST_SUITE_DIR": suite}
    result = run(*prefix, *start, *driver, cwd=work, env=settings, timeout=1800)
    # Some checks have a path, an address or a descriptor in their name.
    log = (work / "log").read_text(errors="replace").replace(str(work), "")
    log = re.sub(r"\b[0-9a-f]{9,12}\b|\d+(?=>)", "N", log)
    ending = [f"PASS: {name}: exits"] * (result.returncode >= 0)
    ending += [f"PASS: {name}: succeeds"] * (result.returncode == 0)
    return Counter(line for line in log.splitlines() + ending if line.startswith("PASS: "))


def passes(suite, folder, prefix=()):
    names = {path.name for path in suite.glob("tests/*.test")} - NEED_THE_NETWORK
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = pool.map(lambda name: passes_in(suite, name, folder, prefix), sorted(names))
        return sum(counts, Counter())


@pytest.fixture(scope="module")
def on_libgc(suite, tmp_path_factory):
    expected = passes(suite, tmp_path_factory.mktemp("libgc"))
    del expected[BY_CHANCE]
    print(f"{expected.total()} checks pass on libgc")
    assert expected.total() > 30000
    return expected


@pytest.mark.parametrize("way", WAYS)
def test_suite_passes_as_far_as_on_libgc(suite, on_libgc, way, tmp_path):
    missing = list(on_libgc - passes(suite, tmp_path, on_besom(way, "1M", tmp_path)))
    if way.endswith("stress"):
        missing = [check for check in missing if not ASSUME_RARE_COLLECTIONS.match(check)]
    assert not missing, "\n".join(missing[:50])
    assert collections_in(tmp_path) > (1000 if way.endswith("stress") else 100)


@pytest.fixture(scope="module", params=STANDALONE)
def program(request, suite, tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "config.h").write_text("#define HAVE_STRING_H 1\n")
    flags = run("pkg-config", "--cflags", "--libs", "guile-3.0").stdout.split()
    source = suite / f"standalone/test-{request.param}.c"
    assert_success(run("cc", "-O2", "-w", "-I.", source, *flags, "-o", "program", cwd=folder))
    assert_success(run(folder / "program", cwd=folder, env={"HOME": folder}))
    return folder / "program"


@pytest.mark.parametrize("way", WAYS)
def test_standalone_program_passes(program, way, tmp_path):
    prefix = on_besom(way, "128K", tmp_path)
    assert_success(run(*prefix, program, cwd=tmp_path, env={"HOME": tmp_path}, timeout=900))
    assert collections_in(tmp_path) >= way.endswith("stress")
