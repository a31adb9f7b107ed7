"""The cross-built libraries: their fences and fast paths, and a few cases under qemu-user."""

import functools
import json
import platform
import re

import pytest

from support import BUILD, ROOT, TESTS, assert_success, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="nothing is cross-built")

LIBRARY = BUILD / "aarch64/libbesom.so"
TOOL = "aarch64-linux-gnu-"
QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"]


@functools.cache
def instructions_of(source):
    listing = run(f"{TOOL}objdump", "-d", "--no-show-raw-insn", BUILD / f"aarch64/lib/{source}.o")
    assert_success(listing)
    return re.findall(r"^ +[0-9a-f]+:\t(\w+)", listing.stdout, re.MULTILINE)


def exports(library):
    return set(run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split())


@pytest.mark.parametrize("name", ["libbesom.so", "compat/libgc.so.1"])
def test_both_architectures_export_the_same(name):
    assert exports(BUILD / "aarch64" / name) == exports(BUILD / name) != set()


# An emulator on x86-64 runs as well without these. tests/ordering shows why each is needed.
@pytest.mark.parametrize(
    "source, instruction",
    [
        ("api/besom.c", "stlrb"),
        ("dirty/cards.c", "dmb"),
        ("heap/central.c", "dmb"),
        ("heap/large.c", "dmb"),
        ("heap/span.c", "stlrb"),
        ("mark/scan.c", "dmb"),
        ("mark/work.c", "stlr"),
        ("world/safe_region.c", "stlr"),
        ("world/safe_region.c", "ldar"),
    ],
)
def test_the_orderings_reach_the_machine_code(source, instruction):
    assert instruction in instructions_of(source)


@pytest.mark.parametrize(
    "case, settings",
    [
        ("register_vector", []),
        ("context_setjmp_in_heap", []),
        ("pointer_top_byte", ["-R", "512G"]),
    ],
)
def test_case_collects_under_qemu_user(case, settings, tmp_path):
    program, stats = tmp_path / case, tmp_path / "stats"
    flags = ["-O2", "-fno-builtin", "-pthread", f"-I{ROOT}/include"]
    assert_success(run(f"{TOOL}gcc", *flags, TESTS / f"cases/{case}.c", "-o", program))
    preload = ["-E", f"LD_PRELOAD=./{LIBRARY.name}", "-E", f"BESOM_OPTIONS=stats={stats}"]
    assert_success(run(*QEMU, *settings, *preload, program, cwd=LIBRARY.parent))
    figures = json.loads(stats.read_text())
    assert figures["collections_skipped"] == 0 and figures["reclaimed_bytes"] > 100 << 20
