"""What `besom profile` counts."""

import os
import re
import signal
import struct
from collections import Counter, defaultdict

import pytest

from confinement import confined
from profiles import functions, profile, profiled, under
from programs import PROGRAMS
from support import BUILD, COMMAND, assert_success, besom, compile_program, run
from support import seeded_random, started

CALLS = ["malloc", "calloc", "realloc", "posix_memalign", "free"]
SITE_KEYS = """bytes blocks allocations allocated_bytes temporary_allocations live_bytes
    live_blocks""".split()


class Model:
    """What a profile should say, worked out the slow way."""

    def __init__(self):
        self.slots, self.sites = {}, defaultdict(Counter)
        self.peak, self.newest = 0, None

    def free(self, slot):
        site, size = self.slots.pop(slot)
        temporary = int(self.newest == slot)
        self.sites[site].update(live_bytes=-size, live_blocks=-1, temporary_allocations=temporary)
        self.newest = None

    def allocate(self, slot, site, size):
        self.slots[slot], self.newest = (site, size), slot
        self.sites[site].update(allocations=1, allocated_bytes=size, live_bytes=size, live_blocks=1)
        if (total := sum(size for _, size in self.slots.values())) > self.peak:
            self.peak = total
            for counts in self.sites.values():
                counts["bytes"], counts["blocks"] = counts["live_bytes"], counts["live_blocks"]


def random_steps(rng, model):
    slot = 0
    for _ in range(4000):
        slot = slot if rng.random() < 0.3 else rng.randrange(200)
        site, size = rng.randrange(3), 1 + rng.randrange(rng.choice([64, 64, 2000, 70000]))
        call = rng.choice(["realloc", "free"] if slot in model.slots else CALLS[:-1])
        if slot in model.slots:
            model.free(slot)
        if call != "free":
            model.allocate(slot, (f"site_{site}", call), size)
        yield struct.pack("<4I", CALLS.index(call), site, slot, 0 if call == "free" else size)


@pytest.mark.parametrize("options", ["", "free=ignore", "sample=16K"])
def test_random_calls_are_counted_as_a_model_counts_them(options, tmp_path):
    model = Model()
    (tmp_path / "steps").write_bytes(b"".join(random_steps(seeded_random(), model)))
    with open(tmp_path / "steps") as steps:
        program = compile_program("obeys_allocations", "-O0")
        result = profile("--", program, stdin=steps, input=None, env={"BESOM_OPTIONS": options})
    assert_success(result)
    found = defaultdict(Counter)
    for site in result.report["sites"]:
        name = functions(site)[-2] if site["stack"] else ""
        found[name, site["allocator"]].update({key: site[key] for key in SITE_KEYS})
    for key in SITE_KEYS:
        expected = sum(counts[key] for counts in model.sites.values())
        total = result.report[f"peak_{key}" if key in ("bytes", "blocks") else key]
        assert total == sum(counts[key] for counts in found.values()) == expected, key
    if "sample" not in options:
        assert {k: +v for k, v in found.items()} == {k: +v for k, v in model.sites.items()}


def heaptrack(command, folder):
    """Its allocations, temporaries and peak. It prints the last with four digits."""
    said = run("heaptrack", "-o", "tracked", *command, cwd=folder).stderr
    counts = re.search(r"\tallocations:\s+(\d+).*temporary allocations:\s+(\d+)", said, re.S)
    (data,) = folder.glob("tracked.*")
    printed = run("heaptrack_print", "-p0", "-a0", "-T0", "-f", data).stdout
    peak = re.search(r"peak heap memory consumption: ([\d.]+)M", printed)
    return int(counts[1]), int(counts[2]), float(peak[1]) * 1e6


# heaptrack counts 72 KB that its own libstdc++ allocates, so each peak is well over 100 times that.
REAL_PROGRAMS = {
    "lua": ["lua5.4", "-e", "t = {} for i = 1, 1e5 do t[i % 8e4] = {i, tostring(i)} end"],
    "perl": ["perl", "-e", 'my %h = map { ("k$_", [$_, "v$_", {a => $_}]) } 1 .. 30000'],
    "sqlite": PROGRAMS["sqlite"],
}


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_program_has_heaptrack_s_peak_and_counts(name, tmp_path):
    allocations, temporaries, peak = heaptrack(REAL_PROGRAMS[name], tmp_path)
    report = profile("--", *REAL_PROGRAMS[name]).report
    assert allocations > 100_000
    assert report["allocations"] == pytest.approx(allocations, rel=0.01)
    assert report["peak_bytes"] == pytest.approx(peak, rel=0.01)
    assert report["temporary_allocations"] == pytest.approx(temporaries, abs=allocations / 1000)


def test_timeline_rises_to_the_peak_stays_and_falls():
    report = profile(*profiled("phases")).report
    points = report["timeline"]
    assert [point["ms"] for point in points] == sorted(point["ms"] for point in points)
    assert (points[0]["bytes"], points[-1]["bytes"]) == (0, 77)
    assert max(point["bytes"] for point in points) == report["peak_bytes"] == 4_000_000
    high = [point["ms"] for point in points if point["bytes"] > 3_900_000]
    moment = report["duration_ms"] / 256
    assert 20 - moment < high[0] <= report["peak_ms"] <= high[-1]
    assert min(high[-1] - high[0], report["duration_ms"] - high[-1]) > 50 - 2 * moment
    assert points[-1]["allocations"] == report["allocations"] == 21021


def test_sampled_sites_are_fair_estimates():
    report = profile("--sample=4K", *profiled("phases")).report
    assert (report["peak_bytes"], report["allocations"]) == (4_000_000, 21021)
    assert under(report, "load_table", "bytes") == pytest.approx(4e6, rel=0.05)
    assert under(report, "copy_file", "allocations") == 20
    assert under(report, "format_line", "allocations") == pytest.approx(20000, rel=0.7)
    assert report["sample_bytes"] == 4096 and "estimates" in report["notes"][0]


def test_threads_lose_no_count():
    report = profile(*profiled("threads", 100_000)).report
    assert [under(report, "churn", key) for key in ("allocations", "live_bytes")] == [400_000, 0]
    assert 6400 <= under(report, "churn", "bytes") <= 4 * 6400
    assert ["churn"] in map(functions, report["sites"])
    sampled = profile("--sample=64K", *profiled("threads", 100_000)).report
    for key in "allocations", "allocated_bytes", "live_bytes":
        assert sampled[key] == report[key]


def test_reclaimed_blocks_count_as_freed():
    report = profile("--reclaim", "--verify", *profiled("leaks", 50_000)).report
    assert under(report, "leak", "allocated_bytes") == 200_000_000
    assert report["live_bytes"] <= report["peak_bytes"] < 150_000_000


def test_forked_child_counts_only_its_own_and_the_peak_is_the_largest_process_s():
    report = profile(*profiled("forks")).report
    parent, child = report["processes"]
    assert (parent["peak_bytes"], parent["live_bytes"]) == (4_000_000, 4_000_000)
    assert (child["peak_bytes"], child["allocations"], child["live_bytes"]) == (1_000_000, 2, 0)
    assert (report["peak_bytes"], report["allocations"]) == (4_000_000, 1002)
    assert under(report, "copy_file", "bytes") == 0


def test_only_selects_among_the_programs_of_a_script():
    script = ("--", "sh", "-c", 'ls / >/dev/null; exec "$@"', "sh", *profiled("churns", 500)[1:])
    names = [os.path.basename(each["program"]) for each in profile(*script).report["processes"]]
    assert {"sh", "ls", "profiled"} == set(names)
    assert profile("--only=profiled", *script).report["allocations"] == 500
    result = besom("profile", "--only=absent", *script)
    assert result.returncode == 125 and "no process has the name or id 'absent'" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_program_that_dies_is_reported_whole(number):
    result = profile(*profiled("dies", int(number)))
    assert result.returncode == -number
    assert under(result.report, "load_table", "live_bytes") == 4_000_000
    assert f"died of signal {int(number)}" in result.stderr


def test_program_keeps_its_output_and_status():
    result = besom("profile", "--", "sh", "-c", "cat; exit 3", input="words")
    assert (result.returncode, result.stdout) == (3, "words")


def test_static_program_is_not_taken_for_one_that_allocates_nothing():
    result = besom("profile", "--", compile_program("stands_in", "-static"))
    assert result.returncode == 125 and "was not profiled" in result.stderr
    assert "peaked" not in result.stderr


@pytest.mark.parametrize(
    "starter, source, flags, reason",
    [
        ("", "stands_in", ["-static"], "it is statically linked"),
        ("", "has_own_malloc", [], "it has its own malloc"),
        ("env -i", "stands_in", [], "it was started with a cleared environment"),
    ],
)
def test_program_that_cannot_be_profiled_is_named_once(starter, source, flags, reason):
    program = compile_program(source, *flags)
    result = profile("--", "sh", "-c", f'{starter} "$0"; {starter} "$0"; /absent; ls /', program)
    (note,) = [note for note in result.report["notes"] if "not profiled" in note]
    assert note.startswith(f"{program} was not profiled: {reason}") and note in result.stderr
    assert result.returncode == 0
    assert besom("profile", "--", "sh", "-c", f'exec {starter} "$0"', program).returncode == 125


def test_closing_descriptors_loses_no_stack():
    report = profile(*profiled("closes", 500)).report
    assert (len(report["sites"]), report["notes"]) == (500, [])


def test_file_that_cannot_grow_keeps_the_totals_and_says_so():
    result = profile(*profiled("cramped", 500))
    assert_success(result)
    assert result.report["allocations"] == 500 > under(result.report, "main", "allocations") > 0
    assert "could not grow" in result.stderr


@pytest.mark.parametrize("option", ["profile", "snapshot"])
def test_hardened_unit_gets_whole_stacks(option, tmp_path):
    path = tmp_path / "stored"
    command = [COMMAND, "run", f"--{option}={path}", *profiled("dies", 0)]
    assert_success(run(*confined("service"), *command))
    report = profile(path).report
    assert functions(report["sites"][0]) == ["load_table", "main"]
    assert "could not load libunwind" in report["notes"][-1]
    if option == "snapshot":
        assert "could not load libunwind" in besom("leaks", path).stdout


@pytest.mark.parametrize(
    "case", ["heap_sparse_realloc", "fork_without_handlers", "process_seccomp_fatal"]
)
def test_hard_case_passes_while_it_is_profiled(case):
    assert_success(profile("--reclaim", "--", BUILD / "tests/cases" / case))


def test_memory_does_not_grow_with_the_length_of_the_run(tmp_path):
    def cost(rounds):
        path = tmp_path / str(rounds)
        command = profiled("churns", rounds)[1:]
        timed = run("time", "-f", "%M", COMMAND, "run", f"--profile={path}", "--", *command)
        assert profile(path).report["allocations"] == rounds
        return path.stat().st_size, int(timed.stderr)

    (short_file, short_kib), (long_file, long_kib) = cost(10_000), cost(3_000_000)
    assert long_file == short_file and long_kib < short_kib + 1024


def test_collection_on_request_is_counted(tmp_path):
    flags = ["--listen", "--sample=4K", f"--profile={tmp_path}/live"]
    with started([COMMAND, "run", *flags, *profiled("waits", 1000)]) as server:
        assert server.stdout.readline() == "ready\n"
        assert profile(tmp_path / "live").report["live_bytes"] == 5_000_123
        assert_success(besom("control", server.pid, "collect"))
        assert 4_000_000 <= profile(tmp_path / "live").report["live_bytes"] < 4_100_000


def test_running_server_is_read_through_its_profile_or_a_snapshot(tmp_path):
    with started([COMMAND, "run", f"--profile={tmp_path}/live", *profiled("waits")]) as server:
        assert server.stdout.readline() == "ready\n"
        assert under(profile(tmp_path / "live").report, "load_table", "bytes") == 4_000_000
    with started([COMMAND, "run", "--listen", "--sample=1", *profiled("waits")]) as server:
        assert server.stdout.readline() == "ready\n"
        assert_success(besom("snapshot", server.pid, "-o", tmp_path / "snapshot"))
    result = profile(tmp_path / "snapshot")
    report = result.report
    assert (report["source"], report["pid"], report["timeline"]) == ("snapshot", server.pid, [])
    assert (report["peak_bytes"], report["allocations"]) == (4_000_123, 1001)
    assert functions(report["sites"][0]) == ["load_table", "waits", "main"]
    assert "Most bytes in use" in result.stdout
