"""The cases, cross-built for AArch64, under qemu-user. It also stands in for the kernels that
Debian lacks: those with 39 or 42 bits of address."""

import json

import pytest

from support import BUILD, COMMAND, TESTS, assert_success, run

QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on"]
CASES = sorted(path.stem for path in (TESTS / "cases").glob("*.c") if "." not in path.stem)
SKIPPED_STATUS = 77

# What the emulator cannot do on glibc's malloc either is found by trying, but for these.
UNFIT = {
    "api_mallopt_keeps_pages": "the emulator has page faults of its own",
    "signal_eintr_not_lost": "/proc shows the emulator's system calls, so it waits for ever",
    "mapping_large_shared_file": "with no page map, all of the file is read",
    "process_drops_root_then_forks": "with no page map, all of the file is read",
}
NOT_COLLECTED = {
    "process_chroot": "the threads cannot be counted without /proc",
    "thread_main_exits": "the mappings cannot be read from /proc",
}

# Each of these depends on how a pointer is recognised, which is what a narrow window changes.
OF_POINTERS = [case for case in CASES if case.startswith(("pointer_", "context_set", "register_"))]
RUNS = [("48-bits", [], case) for case in CASES if case not in NOT_COLLECTED]
RUNS += [("42-bits", ["-R", "4096G"], case) for case in OF_POINTERS[::4]]
RUNS += [("39-bits", ["-R", "512G"], case) for case in [*OF_POINTERS, "heap_bounded"]]


def run_case(case, stats, settings=()):
    preload = ["-E", f"LD_PRELOAD={BUILD}/libbesom.so", "-E", f"BESOM_OPTIONS=stats={stats}"]
    return run(*QEMU, *settings, *preload, BUILD / "tests/cases" / case)


@pytest.mark.parametrize(
    "settings, case", [pytest.param(*r[1:], id=f"{r[2]}-{r[0]}") for r in RUNS]
)
def test_case_passes(settings, case, tmp_path):
    if case in UNFIT:
        pytest.skip(UNFIT[case])
    result = run_case(case, tmp_path / "stats", settings)
    if result.returncode == SKIPPED_STATUS:
        pytest.skip(result.stderr.strip())
    if result.returncode and (plain := run(*QEMU, *settings, result.args[-1])).returncode:
        pytest.skip(f"{case} fails there without Besom too: {plain.stderr.strip()}")
    assert_success(result)
    if case in OF_POINTERS:
        assert json.loads((tmp_path / "stats").read_text())["collections_skipped"] == 0


@pytest.mark.parametrize("case, reason", NOT_COLLECTED.items(), ids=list(NOT_COLLECTED))
def test_where_it_cannot_collect_it_says_so_and_loses_no_block(case, reason, tmp_path):
    result = run_case(case, tmp_path / "stats")
    assert f"a collection was skipped, so memory may grow: {reason}" in result.stderr
    assert result.returncode == 0 or "peak memory was" in result.stderr, result


def command_on_arm(*arguments):
    return run(*QEMU, COMMAND, *arguments)


# The samples were written on x86-64. tests/system/test_aarch64.py goes the other way.
def test_snapshot_from_x86_64_opens():
    result = command_on_arm("leaks", TESTS / "samples/snapshot-format-1.snap")
    assert result.returncode == 23 and "in 112 blocks" in result.stdout, result


def test_trace_from_x86_64_opens():
    trace = TESTS / "samples/trace-format-1.json"
    pauses = sum(event.get("cat") == "pause" for event in json.loads(trace.read_text()))
    assert f"{pauses} pauses and" in command_on_arm("pauses", trace).stdout
