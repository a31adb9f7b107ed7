"""The snapshots that the library writes: at the end, on request, sampled and while reclaiming."""

import collections
import contextlib
import math
import os
import resource
import signal
import socket
import subprocess
import sys

import pytest
import snapshot_reader
from snapshot_reader import ask, read
from support import LIBRARY, LINK_ARCHIVE, TESTS
from support import assert_success, compile_program, run, run_preloaded, started

LIST, CYCLE, STRING = {24: 10}, {40: 2}, {17: 1}
LEVELS = ["-O0", "-O2"]


def program(level="-O2"):
    return compile_program("loses_blocks", level)


def recording(folder, extra=""):
    return f"reclaim=off:listen=on:snapshot='{folder}/%p':{extra}"


def final_snapshot(folder, *arguments, level="-O2", extra="", **keywords):
    result = run_preloaded(program(level), *arguments, options=recording(folder, extra), **keywords)
    assert_success(result)
    assert result.stderr == ""
    return read(folder / str(result.pid))


@contextlib.contextmanager
def running(options, *arguments, level="-O2"):
    preload = {"LD_PRELOAD": LIBRARY, "BESOM_OPTIONS": options}
    with started([program(level), *arguments], preload, preexec_fn=default_signals) as process:
        assert process.stdout.readline()
        yield process


def default_signals():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def order(process, letter):
    """Returns the id of the process that has carried it out."""
    process.stdin.write(letter)
    process.stdin.flush()
    return int(process.stdout.readline())


def is_asleep(stat):
    """A thread that ends after it was listed was not."""
    try:
        return ") S " in open(stat).read()
    except (FileNotFoundError, ProcessLookupError):
        return False


def await_sleep(process):
    """Until its threads have gone back to waiting."""
    tasks = f"/proc/{process.pid}/task"
    while not all(is_asleep(f"{tasks}/{task}/stat") for task in os.listdir(tasks)):
        os.sched_yield()


def functions(snapshot, frames):
    """The names of those frames that lie in the main program."""
    main = next(module for module in snapshot.modules[1:] if module.flags & 2)
    calls = [hex(at - 1 - main.bias) for at, module in frames if snapshot.modules[module] is main]
    return subprocess.check_output(["addr2line", "-fe", main.path, *calls], text=True).splitlines()[
        ::2
    ]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "way", "return exit _exit _Exit quick_exit exit_group thread_exit pthread_exit".split()
)
def test_each_way_of_exiting_leaves_an_exact_private_snapshot(tmp_path, way, level):
    options = "reclaim=off:listen=on:snapshot=final"
    result = run_preloaded(program(level), "ends", way, options=options, cwd=tmp_path)
    assert result.returncode == (0 if way == "pthread_exit" else 7)
    assert os.listdir(tmp_path) == ["final"]
    assert (tmp_path / "final").stat().st_mode & 0o777 == 0o600
    snapshot = read(tmp_path / "final")
    assert snapshot.lost_sizes() == LIST | CYCLE | STRING
    assert b"sixteen" not in (tmp_path / "final").read_bytes()
    assert (snapshot.process.id, snapshot.process.arguments[1:]) == (result.pid, ["ends", way])
    is_orderly = way in ("return", "exit", "pthread_exit")
    assert snapshot.process.cause == ("exit" if is_orderly else "immediate")


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_fatal_signal_leaves_an_exact_snapshot_and_still_kills(tmp_path, number, level):
    with running(recording(tmp_path), "ends", "waiting", level=level) as process:
        await_sleep(process)
        process.send_signal(number)
        assert process.wait() == -number
    snapshot = read(tmp_path / str(process.pid))
    assert (snapshot.process.cause, snapshot.process.signal) == ("signal", number)
    assert snapshot.lost_sizes() == LIST | CYCLE | STRING


@pytest.mark.parametrize(
    "handler, status", [("none", -15), ("exits", 7), ("resets", -15), ("once", -15)]
)
def test_a_signal_inside_the_allocator_leaves_a_snapshot(tmp_path, handler, status):
    for _ in range(8):
        with running(recording(tmp_path), "ends", f"busy_handler_{handler}") as process:
            process.terminate()
            assert process.wait() == status
        lost = read(tmp_path / str(process.pid)).lost_sizes()
        assert lost[40] == 2 and set(lost) <= {24, 40, 17}


@pytest.mark.parametrize("handler, status", [("none", -15), ("lingers", 7)])
def test_a_signal_inside_the_allocator_does_not_wait_for_a_collection(tmp_path, handler, status):
    way = f"busy_beside_collector_handler_{handler}"
    for _ in range(40):
        with running(recording(tmp_path, "reclaim=on"), "ends", way) as process:
            process.terminate()
            assert process.wait() == status
        assert leaked_by_size(read(tmp_path / str(process.pid)))[40] == 2


@pytest.mark.parametrize("level", LEVELS)
def test_a_signal_that_the_program_raises_leaves_an_exact_snapshot(tmp_path, level):
    result = run_preloaded(program(level), "ends", "raise", options=recording(tmp_path))
    assert result.returncode == -signal.SIGTERM
    assert read(tmp_path / str(result.pid)).lost_sizes() == LIST | CYCLE | STRING


def test_unused_slots_of_a_waiting_libc_function_hide_nothing(tmp_path):
    with running(recording(tmp_path), "waits_in_libc") as process:
        await_sleep(process)
        assert ask(process.pid).lost_sizes() == STRING


def test_a_thread_that_is_recording_a_stack_hides_nothing(tmp_path):
    assert final_snapshot(tmp_path, "exits_while_unwinding").lost_sizes() == {40: 1}


def test_besoms_signal_stack_counts_only_while_it_is_in_use(tmp_path):
    assert final_snapshot(tmp_path, "uses_signal_stack").lost_sizes() == LIST
    assert not final_snapshot(tmp_path, "uses_signal_stack", "to_exit").lost()


def test_no_run_of_bytes_points_into_the_first_gigabytes_of_the_heap():
    """Besom's own tables hold such runs, and would hide a leak."""
    for _ in range(150):
        address = int(run_preloaded(program(), "prints_address").stdout, 16).to_bytes(8, "little")
        assert address[5] - address[4] not in range(-1, 4)


def test_a_killed_process_leaves_only_an_empty_partial_file(tmp_path):
    with running(recording(tmp_path), "ends", "waiting") as process:
        process.kill()
    files = {path.name: path.stat().st_size for path in tmp_path.iterdir()}
    assert files == {f"{process.pid}.partial": 0}


def test_the_program_sees_its_own_dispositions_and_descriptors(tmp_path):
    def ignore():
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    assert not final_snapshot(tmp_path, "reads_dispositions", preexec_fn=ignore).lost()


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    result = run_preloaded(program(), "ends", "return", options=f"snapshot='{tmp_path}/pipe'")
    assert result.returncode == 7
    assert os.listdir(tmp_path) == ["pipe"] and (tmp_path / "pipe").is_fifo()


def test_a_limit_on_file_size_does_not_kill_the_program(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    result = run_preloaded(program(), "leaks_on", 1, options=recording(tmp_path), preexec_fn=limit)
    assert_success(result)
    assert "File too large" in result.stderr


def test_a_path_that_cannot_be_written_gets_a_message(tmp_path):
    result = run_preloaded(program(), "leaks_on", 1, options=recording(tmp_path / "absent"))
    assert_success(result)
    assert "cannot write the snapshot" in result.stderr and "No such file" in result.stderr


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "scenario, lost",
    [
        ("loses_outside_main", LIST | {56: 1}),
        ("leaves_dangling_pointer", LIST),
        ("frees_neighbour_of_leak", {24: 1}),
        ("uses_up_descriptors", LIST),
    ],
)
def test_leaks_that_are_easily_missed_are_found(tmp_path, scenario, lost, level):
    assert final_snapshot(tmp_path, scenario, level=level).lost_sizes() == lost


def test_shrinking_a_block_erases_its_tail_without_touching_it(tmp_path):
    assert final_snapshot(tmp_path, "shrinks_sparse_block").lost_sizes() == {24: 3}


def test_a_program_linked_with_the_archive_has_the_same_leaks(tmp_path):
    linked = compile_program("loses_blocks", *LINK_ARCHIVE)
    result = run(linked, "ends", "return", env={"BESOM_OPTIONS": recording(tmp_path)})
    assert read(tmp_path / str(result.pid)).lost_sizes() == LIST | CYCLE | STRING


@pytest.mark.parametrize("level", LEVELS)
def test_roots_are_named_and_ended_threads_keep_nothing(tmp_path, level):
    with running(recording(tmp_path), "uses_threads", level=level) as process:
        await_sleep(process)
        snapshot = ask(process.pid)
    assert snapshot.lost_sizes() == LIST | CYCLE | {72: 1, 88: 1, 200: 1}
    roots = {(snapshot.blocks[root.block].size, root.kind): root for root in snapshot.roots}
    assert snapshot.modules[roots[56, "global"].frame[1]].path == program(level)
    assert functions(snapshot, [roots[104, "stack"].frame]) == ["hold_in_thread"]
    assert snapshot.threads[roots[104, "stack"].owner].name == "holder"
    assert snapshot.threads[roots[120, "tls"].owner].name == "holder"
    assert snapshot.threads[roots[168, "tls"].owner].id == process.pid
    mapping = snapshot.mappings[roots[152, "mapping"].owner]
    assert mapping.start <= roots[152, "mapping"].slot < mapping.end
    assert (136, "kernel") in roots


@pytest.mark.parametrize("fate, lost", [("detached", {88: 1, 200: 1}), ("unjoined", {})])
def test_an_ended_thread_keeps_its_result_only_while_it_can_be_joined(tmp_path, fate, lost):
    assert final_snapshot(tmp_path, "abandons_thread", fate).lost_sizes() == LIST | {72: 1} | lost


def test_each_block_has_its_requested_size_and_its_allocator(tmp_path):
    snapshot = final_snapshot(tmp_path, "uses_each_allocator")
    stacks = {block.size: snapshot.stacks[block.stack] for block in snapshot.lost()}
    expected = dict(zip([*range(101, 109), os.sysconf("SC_PAGE_SIZE")], snapshot_reader.ALLOCATORS))
    expected |= {2999999: "realloc", 0: "malloc"}
    assert {size: stack.allocator for size, stack in stacks.items()} == expected
    innermost = [stack.frames[0] for stack in stacks.values()]
    assert functions(snapshot, innermost) == ["uses_each_allocator"] * len(expected)


@pytest.mark.parametrize("level", LEVELS)
def test_stacks_that_differ_only_further_out_stay_apart(tmp_path, level):
    snapshot = final_snapshot(tmp_path, "takes_many_paths", level=level)
    sites = collections.Counter((block.size - 300, block.stack) for block in snapshot.lost())
    assert list(sites.values()) == [200] * 8
    for path, stack in sites:
        names = functions(snapshot, snapshot.stacks[stack].frames)
        assert names[1:7:2] == ["go_left" if path >> bit & 1 else "go_right" for bit in range(3)]
        assert names[-1] == "_start"


def test_frames_in_unloaded_libraries_name_the_right_one(tmp_path):
    plugins = {
        size: compile_program("loses_in_plugin", "-shared", "-fPIC", f"-DSIZE={size}")
        for size in (200, 900)
    }
    relative = [os.path.relpath(path, tmp_path) for path in plugins.values()]
    snapshot = final_snapshot(tmp_path, "reloads_plugin", *relative, cwd=tmp_path)
    assert snapshot.lost_sizes() == {200: 100, 900: 100}
    for size, stack in {block[1:] for block in snapshot.lost()}:
        frames = snapshot.stacks[stack].frames
        module = snapshot.modules[frames[0][1]]
        assert module.flags & 1 and module.path.resolve() == plugins[size]
        assert f"Build ID: {module.build_id}\n" in run("readelf", "-n", plugins[size]).stdout
        assert functions(snapshot, frames)[0] == "reloads_plugin"


def own_lost_sizes(snapshot):
    lost = snapshot.lost()
    return collections.Counter(b.size for b in lost if not snapshot.stacks[b.stack].inherited)


def test_each_child_with_memory_of_its_own_has_a_snapshot(tmp_path):
    result = run_preloaded(program(), "has_children", options=recording(tmp_path))
    assert_success(result)
    forked, _, executed = result.stdout.split()
    assert set(os.listdir(tmp_path)) == {str(result.pid), forked, executed}
    assert read(tmp_path / str(result.pid)).lost_sizes() == CYCLE | STRING
    assert read(tmp_path / executed).lost_sizes() == LIST
    assert read(tmp_path / forked).lost_sizes() == LIST | CYCLE
    assert own_lost_sizes(read(tmp_path / forked)) == LIST


def test_children_forked_among_allocating_threads_can_record(tmp_path):
    result = run_preloaded(program(), "forks_among_threads", options=recording(tmp_path))
    assert_success(result)
    lost = [own_lost_sizes(read(tmp_path / child)) for child in result.stdout.split()]
    assert lost == [LIST] * 10
    assert not read(tmp_path / str(result.pid)).lost()


@pytest.mark.parametrize("level", LEVELS)
def test_an_idle_server_answers_without_noticing(tmp_path, level):
    with running(recording(tmp_path), "serves", level=level) as process:
        for lists in (1, 2, 3):
            await_sleep(process)
            snapshot = ask(process.pid)
            assert snapshot.process.cause == "request"
            assert snapshot.lost_sizes() == {24: 10 * lists}
            order(process, "l")
        assert sorted(os.listdir(f"/proc/{process.pid}/fd")) == ["0", "1", "2"]
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize("extra", ["", "sample=64K:reclaim=on"])
def test_no_block_that_a_busy_thread_holds_shows_as_lost(tmp_path, extra):
    with running(recording(tmp_path, extra), "serves") as process:
        for _ in range(3):
            order(process, "t")
        for _ in range(15):
            assert set(ask(process.pid).lost_sizes()) <= {24}
        assert order(process, " ") == process.pid


def test_without_stacks_a_snapshot_lists_only_the_blocks_in_use():
    with running("listen=on", "serves") as process:
        snapshot = ask(process.pid)
        assert snapshot.process.flags == 2 and snapshot.stacks == [None]
        assert sum(block.size == 32 for block in snapshot.blocks) == 10
        order(process, "t")
        for _ in range(5):
            assert len(ask(process.pid).blocks) < 80


def test_listening_survives_a_change_of_user_and_a_fork():
    with running("listen=on", "serves") as process:
        order(process, "u")
        assert ask(process.pid).blocks
        child = order(process, "f")
        assert ask(child).process.parent == process.pid


def test_an_asker_that_hangs_up_does_no_harm(tmp_path):
    with running(recording(tmp_path), "serves") as process:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(snapshot_reader.address_of(process.pid))
        assert ask(process.pid).blocks
        assert order(process, " ") == process.pid


def test_a_process_listens_only_if_told_to():
    with running("sample=1M", "serves") as process, pytest.raises(ConnectionRefusedError):
        ask(process.pid)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_another_user_is_refused():
    script = "import os, snapshot_reader; os.setuid(4243); print(snapshot_reader.ask(%d).failure)"
    with running("listen=on", "serves") as process:
        result = run(sys.executable, "-c", script % process.pid, cwd=TESTS)
    assert result.stdout == "only its own user or root may ask for one\n"


def leaked_by_size(snapshot):
    """Blocks that are lost or have been reclaimed."""
    blocks = snapshot.lost_sizes()
    for total in snapshot.reclaimed:
        blocks[total.bytes // total.blocks] += total.blocks
    return blocks


@pytest.mark.parametrize("extra", ["", "stress=1M:verify=on"])
def test_reclaimed_leaks_are_counted_once_each_by_kind(tmp_path, extra):
    snapshot = final_snapshot(tmp_path, "leaks_on", 20000, extra=f"reclaim=on:{extra}")
    assert leaked_by_size(snapshot) == {24: 200000, 40: 40000, 3000: 20000}
    assert sum(block.size for block in snapshot.blocks) < 16 << 20
    kinds = collections.Counter()
    for total in snapshot.reclaimed:
        kinds[total.bytes // total.blocks, total.kind] += total.blocks
    assert set(kinds) == {(24, "direct"), (24, "indirect"), (40, "cycle"), (3000, "direct")}
    assert kinds[24, "indirect"] / kinds[24, "direct"] == pytest.approx(9, rel=0.01)


def test_sampling_is_unbiased_for_small_and_large_blocks_alike(tmp_path):
    rounds, interval = 20000, 1024
    snapshot = final_snapshot(
        tmp_path, "leaks_on", rounds, extra=f"sample={interval}:stress=1M:reclaim=on"
    )
    estimates = collections.Counter()
    for total in snapshot.reclaimed:
        if total.stack:
            estimates[total.bytes // total.blocks] += total.estimated_blocks
    for block in snapshot.lost():
        if block.stack:
            estimates[block.size] += 1 / chance(block.size, interval)
    for size, blocks in {24: 10 * rounds, 40: 2 * rounds, 3000: rounds}.items():
        deviation = math.sqrt(blocks * (1 / chance(size, interval) - 1))
        assert estimates[size] == pytest.approx(blocks, abs=7 * deviation)
    counted = [total.blocks for total in snapshot.reclaimed]
    assert sum(counted) + len(snapshot.lost()) == 13 * rounds


def chance(size, interval):
    return 1 - math.exp(-(size + 1) / interval)
