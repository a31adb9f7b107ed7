"""The cross-built libraries: their fences, and under qemu-user a few cases and the files that they
write. tests/machine/test_qemu_user.py has the rest."""

import functools
import json
import platform
import re

import pytest

from snapshots import leaks, totals
from support import BUILD, ROOT, TESTS, assert_success, besom, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="nothing is cross-built")

LIBRARY = BUILD / "aarch64/libbesom.so"
TOOL = "aarch64-linux-gnu-"
QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"]


@functools.cache
def instructions_of(source):
    listing = run(f"{TOOL}objdump", "-d", "--no-show-raw-insn", BUILD / f"aarch64/lib/{source}.o")
    assert_success(listing)
    return re.findall(r"^ +[0-9a-f]+:\t(\w+)", listing.stdout, re.MULTILINE)


def run_emulated(source, folder, options, *arguments, settings=()):
    program = folder / "program"
    flags = ["-O2", "-g", "-D_GNU_SOURCE", "-fno-builtin", "-pthread", f"-I{ROOT}/include"]
    assert_success(run(f"{TOOL}gcc", *flags, TESTS / source, "-o", program))
    preload = ["-E", f"LD_PRELOAD=./{LIBRARY.name}", "-E", f"BESOM_OPTIONS={options}"]
    assert_success(run(*QEMU, *settings, *preload, program, *arguments, cwd=LIBRARY.parent))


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
    stats = tmp_path / "stats"
    run_emulated(f"cases/{case}.c", tmp_path, f"stats={stats}", settings=settings)
    figures = json.loads(stats.read_text())
    assert figures["collections_skipped"] == 0 and figures["reclaimed_bytes"] > 100 << 20


def test_snapshot_opens_here_with_its_names(tmp_path):
    path = tmp_path / "snapshot"
    run_emulated("programs/leaks_in_steps.c", tmp_path, f"snapshot={path}", "list", "cycle")
    report = leaks(path).report
    assert totals(report) == (4578, 111)
    functions = [frame["function"] for frame in report["sites"][0]["stack"]]
    assert functions[:3] == ["node_new", "lose_list", "main"]


def test_trace_opens_here(tmp_path):
    trace, stats = tmp_path / "trace", tmp_path / "stats"
    run_emulated("programs/leaks_in_steps.c", tmp_path, f"trace={trace}:stats={stats}", "much")
    pauses = json.loads(stats.read_text())["pause_count"]
    assert pauses > 1 and f"{pauses} pauses and" in besom("pauses", trace).stdout
