"""`besom leaks`, `why` and `diff` on snapshots that the tests make up."""

import json
import math
import random
import re
import resource
import struct

import pytest

import snapshots
from snapshots import Snapshot, address, leaks, record, sites, totals
from support import COMMAND, TESTS, assert_success, besom, run


def mixed_heap():
    """A lost list, a lost ring with a tail, and a reachable block to which the list points."""
    heap = Snapshot()
    in_list, in_ring, in_tail = heap.stack(0x10, 0x99), heap.stack(0x20, 0x99), heap.stack(0x30)
    last = heap.block(10, in_list, heap.block(10, in_list, heap.block(10, in_list)))
    first = heap.block(100, in_ring)
    second = heap.block(100, in_ring, first)
    heap.edges.append((second, first))
    heap.block(7, in_tail, second)
    heap.root(heap.block(1000, in_tail, last))
    return heap


@pytest.fixture
def mixed(tmp_path):
    return mixed_heap().save(tmp_path / "mixed.snap")


def assert_refused(result, message):
    assert (result.returncode, result.stdout) == (125, "")
    assert re.search(message, result.stderr), result.stderr


def test_sites_have_their_kinds_and_the_largest_comes_first(mixed):
    result = leaks(mixed)
    assert result.returncode == 23
    expected = [("cycle", 200, 2), ("indirect", 20, 2), ("direct", 10, 1), ("indirect", 7, 1)]
    assert sites(result.report) == expected
    assert (totals(result.report), totals(result.report, "reachable")) == ((237, 6), (1000, 1))
    assert result.stdout.startswith("Leaked cycle: 200 bytes in 2 blocks from malloc")
    assert "./made-up (process 7) leaked 237 bytes in 6 blocks." in result.stdout


def test_sample_of_format_1_still_reads():
    report = leaks(TESTS / "samples/snapshot-format-1.snap").report
    assert (report["program"], totals(report)) == ("./leaks_in_steps", (5355, 112))
    assert sites(report)[:2] == [("indirect", 3960, 99), ("direct", 777, 1)]


def test_empty_heap_has_no_leaks(tmp_path):
    result = leaks(Snapshot().save(tmp_path / "empty"))
    assert (result.returncode, sites(result.report)) == (0, [])
    assert result.stdout == "besom leaks: no leaks in ./made-up (process 7).\n"


def test_stacks_with_the_same_frames_are_one_site_with_what_was_reclaimed(tmp_path):
    heap = Snapshot()
    heap.block(8, heap.stack(0x10))
    heap.reclaim(heap.stack(0x10), 0, 5, 40)
    report = leaks(heap.save(tmp_path / "heap")).report
    assert (sites(report), totals(report, "reclaimed")) == ([("direct", 48, 6)], (40, 5))


def test_folded_stacks_go_from_the_outermost_frame_to_the_allocator(mixed, tmp_path):
    besom("leaks", "--folded", tmp_path / "folded", mixed)
    assert (tmp_path / "folded").read_text().splitlines()[::3] == [
        "gone+0x99;gone+0x20;malloc 200",
        "gone+0x30;malloc 7",
    ]


def test_text_counts_the_sites_that_it_leaves_out(tmp_path):
    heap = Snapshot()
    for size in range(1, 61):
        heap.block(size, heap.stack(size))
    result = leaks(heap.save(tmp_path / "heap"))
    assert len(result.report["sites"]) == 60
    assert "And 55 bytes in 10 blocks at 10 smaller sites" in result.stdout


def test_odd_bytes_in_a_name_stay_text(tmp_path):
    result = leaks(Snapshot(program=b"\xc3\xa9\xff\x1b[2J\n").save(tmp_path / "heap"))
    assert result.report["program"] == "é\\xff\x1b[2J\n"
    assert "é\\xff\\x1b[2J\\x0a (process 7)" in result.stdout


def test_sampled_sites_are_close_and_add_up_to_the_exact_total(tmp_path):
    generator = random.Random(1)
    heap = Snapshot(sample=4096)
    for size, count in [(1 << 19, 1), (40, 30000), (1000, 3000)]:
        stack = heap.stack(size % 0x1000 + 1)
        for _ in range(count):
            heap.block(size, stack if generator.random() > math.exp(-(size + 1) / 4096) else 0)
    report = leaks(heap.save(tmp_path / "heap")).report
    found = [size for _, size, _ in sites(report)]
    assert found == [pytest.approx(3e6, rel=0.1), pytest.approx(1.2e6, rel=0.2), 1 << 19]
    assert totals(report) == (sum(found), 33001) == (4200000 + (1 << 19), 33001)


def test_leaks_that_no_sample_speaks_for_are_reported_without_a_stack(tmp_path):
    heap = Snapshot(sample=4096)
    heap.block(100000, heap.stack(0x10))
    heap.block(30)
    report = leaks(heap.save(tmp_path / "heap")).report
    assert sites(report) == [("direct", 100000, 1), ("direct", 30, 1)]
    assert report["sites"][1]["stack"] == []


@pytest.mark.parametrize("status, expected", [("42", 42), ("0", 0), ("256", 125), ("x", 125)])
def test_error_exitcode_replaces_23(mixed, status, expected):
    assert besom("leaks", "--error-exitcode", status, mixed).returncode == expected


def test_json_on_standard_output_moves_the_text_aside(mixed):
    result = besom("leaks", "--json", "-", mixed)
    assert totals(json.loads(result.stdout)) == (237, 6)
    assert "leaked 237 bytes" in result.stderr


def test_log_file_takes_the_text(mixed, tmp_path):
    result = besom("leaks", "--log-file", tmp_path / "log", mixed)
    assert (result.returncode, result.stdout, "leaked" in result.stderr) == (23, "", False)
    assert (tmp_path / "log").read_text() == besom("leaks", mixed).stdout
    assert_refused(besom("leaks", "--log-file", mixed, mixed), "would destroy the input")


def test_a_program_in_place_of_a_snapshot_gets_a_hint():
    assert_refused(besom("leaks", COMMAND), "not a Besom snapshot.*leaks -- PROGRAM")


def test_an_output_never_replaces_the_input(mixed):
    assert_refused(besom("leaks", "--json", mixed, mixed), "would destroy the input")
    assert mixed.read_bytes() == bytes(mixed_heap())


def test_a_failed_write_leaves_the_old_file_whole(mixed, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "old").write_text("kept")
    result = besom("leaks", "--json", tmp_path / "old", mixed, preexec_fn=limit_files)
    assert result.returncode == 125 and "File too large" in result.stderr
    assert (tmp_path / "old").read_text() == "kept"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mixed.snap", "old"]


def test_a_report_that_cannot_be_printed_is_an_error(mixed):
    result = run("sh", "-c", '"$0" leaks "$1" >/dev/full', COMMAND, mixed)
    assert_refused(result, "cannot write to standard output")


def damaged(change):
    heap = mixed_heap()
    change(heap)
    return bytes(heap)


WHOLE = bytes(mixed_heap())
BAD_FILES = {
    "empty": (b"", "is empty"),
    "foreign": (b"\x7fELF" + bytes(60), "is not a Besom snapshot"),
    "newer": (WHOLE[:8] + b"\2" + WHOLE[9:], "format version 2.*use a newer"),
    "failed": (snapshots.HEADER + record(snapshots.FAILURE, b"no room"), "be taken: no room"),
    "appended": (WHOLE + WHOLE, "more follows"),
    "huge count": (WHOLE[:-8] + struct.pack("<Q", 1 << 60), "impossible counts"),
    "missing root": (WHOLE[:-8] + struct.pack("<Q", 2), "records are missing"),
    "no process": (damaged(lambda heap: heap.records.pop(1)), "records are missing"),
    "no module": (damaged(lambda heap: heap.records.pop(2)), "record of a stack at byte"),
    "bad stack": (damaged(lambda heap: heap.block(1, 99)), "record of blocks"),
    "overlap": (damaged(lambda heap: heap.blocks.insert(0, (1 << 21, 0))), "record of blocks"),
    "bad edge": (damaged(lambda heap: heap.edges.append((0, 7))), "record of pointers"),
    "bad root": (damaged(lambda heap: heap.root(7)), "record of roots"),
    "bad owner": (damaged(lambda heap: heap.root(0, owner=2)), "record of roots"),
    "bad kind": (damaged(lambda heap: heap.reclaim(1, 3, 1, 1)), "record of reclaimed"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_its_name_and_the_cause(name, mixed, tmp_path):
    contents, message = BAD_FILES[name]
    bad = tmp_path / "bad"
    bad.write_bytes(contents)
    for command in [("leaks", bad), ("why", bad, "main"), ("diff", mixed, bad)]:
        assert_refused(besom(*command), f"besom: {re.escape(str(bad))} .*{message}")


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    for size in [*range(1, len(WHOLE), 7), len(WHOLE) - 32, len(WHOLE) - 1]:
        (tmp_path / "cut").write_bytes(WHOLE[:size])
        assert_refused(besom("leaks", tmp_path / "cut"), "is truncated")


def test_records_of_unknown_types_are_passed_over(tmp_path):
    (tmp_path / "heap").write_bytes(WHOLE[:-32] + record(99, b"later") + WHOLE[-32:])
    assert totals(leaks(tmp_path / "heap").report) == (237, 6)


def why(heap, folder, subject):
    result = besom("why", heap.save(folder / "heap"), subject)
    assert_success(result)
    return result.stdout


def test_why_takes_the_shortest_path_and_counts_only_what_is_not_shared(tmp_path):
    heap = Snapshot()
    far = heap.root(heap.block(1))
    near = heap.root(heap.block(2), snapshots.ON_STACK)
    middle = heap.block(4, source=far)
    wanted = heap.block(8, source=near)
    heap.block(16, source=wanted)
    shared = heap.block(32, source=wanted)
    heap.edges += [(middle, wanted), (middle, shared)]
    text = why(heap, tmp_path, hex(address(wanted) + 7))
    assert "retains 24 bytes in 2 blocks" in text
    assert "the stack of thread 8 (worker)" in text
    steps = re.findall(r"-> (0x\w+), \d+ B, retaining (\d+) B", text)
    assert steps == [(hex(address(near)), "2"), (hex(address(wanted)), "24")]


def test_why_of_a_function_counts_what_its_blocks_retain_together(tmp_path):
    heap = Snapshot()
    stack = heap.stack(0x10, 0x20)
    first, second = heap.root(heap.block(1, stack)), heap.root(heap.block(2, stack))
    heap.edges.append((second, heap.block(4, source=first)))
    heap.root(heap.block(8, stack), snapshots.KERNEL)
    heap.block(16, stack)
    text = why(heap, tmp_path, "gone+0x20")
    assert "11 bytes in 3 blocks, which together retain 15 bytes in 4 blocks" in text
    assert re.search(r"Lost.*16 bytes in 1 block", text)
    assert re.findall(r"holds (\d+) bytes.*\n +(.*)", text) == [
        ("8", "a pointer handed to the kernel"),
        ("3", "the mapping /arena at 0x7000"),
    ]


def test_why_leaves_out_the_middle_of_a_long_path(tmp_path):
    heap = Snapshot()
    block = heap.root(heap.block(8))
    for _ in range(999):
        block = heap.block(8, source=block)
    text = why(heap, tmp_path, hex(address(block)))
    assert "-> 976 more blocks" in text and text.count("-> 0x") == 24


@pytest.mark.parametrize(
    "block, expected",
    [
        (0, "nothing points to it"),
        (1, "lost blocks point.*\n +0x10000000"),
        (3, "in a cycle.*\n +-> 0x10300000.*\n +-> 0x10400000.*\n +-> back to the first"),
    ],
)
def test_why_says_how_a_block_is_lost(block, expected, tmp_path):
    assert re.search(expected, why(mixed_heap(), tmp_path, hex(address(block))))


@pytest.mark.parametrize(
    "subject, message",
    [
        (hex(address(0) + 10), "holds the address"),
        ("0x1", "holds the"),
        ("parse", "called 'parse'"),
    ],
)
def test_why_refuses_what_is_not_in_the_snapshot(mixed, subject, message):
    assert_refused(besom("why", mixed, subject), message)


def growing_heap(path, count, **process):
    heap = Snapshot(**process)
    for offset in sorted([0x10, 0x20, 0x30], reverse=count > 1):  # numbered differently each time
        stack = heap.stack(offset)
        for _ in range(count if offset != 0x30 else 1):
            block = heap.block(offset, stack)
            if offset != 0x10:
                heap.root(block)
    return heap.save(path)


def test_diff_gives_growth_by_site_and_second_with_lost_apart_from_reachable(tmp_path):
    old = growing_heap(tmp_path / "old", 1, seconds=1)
    result = besom("diff", old, growing_heap(tmp_path / "new", 11, seconds=3))
    assert_success(result)
    assert re.findall(r"(.*); now.*\n +#0 +(.*)", result.stdout) == [
        ("Lost: +160 bytes in +10 blocks, +80 B/s", "gone+0x10"),
        ("Still reachable: +320 bytes in +10 blocks, +160 B/s", "gone+0x20"),
    ]


@pytest.mark.parametrize("process, note", [({"pid": 9}, "another run"), ({}, "backwards in time")])
def test_diff_gives_no_rate_without_a_span_of_time(process, note, tmp_path):
    old = growing_heap(tmp_path / "old", 11, seconds=3)
    text = besom("diff", old, growing_heap(tmp_path / "new", 1, seconds=1, **process)).stdout
    assert note in text and "Lost: -160 bytes in -10 blocks; now" in text
