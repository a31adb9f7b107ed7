"""The files that `besom profile` writes and reads."""

import re
import struct

import pytest

from profiles import HEADER_BYTES, functions, profile, profiled, stored, under
from snapshots import Snapshot, leaks, record
from support import TESTS, assert_success, besom, compile_program, run, seeded_random

SAMPLE = TESTS / "samples/profile-format-1.profile"


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    """A stored profile of that program."""
    path = tmp_path_factory.mktemp("profile") / "phases"
    assert_success(besom("profile", f"--profile={path}", *profiled("phases")))
    return path


def saved(folder, contents):
    (folder / "stored").write_bytes(bytes(contents))
    return folder / "stored"


def test_text_answers_each_question(phases):
    text = besom("profile", phases).stdout
    firsts = re.findall(r"^== (.*) ==\n\n(.*)\n +#0 +(\w+)", text, re.MULTILINE)
    assert firsts == [
        (
            "Most held at the peak",
            "100.0%: 4000000 bytes (3.81 MiB) in 1000 blocks from malloc",
            "load_table",
        ),
        (
            "Most allocations",
            "95.1%: 20000 allocations of 391 KiB in all from malloc",
            "format_line",
        ),
        (
            "Most bytes allocated",
            "34.7%: 5000000 bytes (4.77 MiB) in 10 blocks from malloc",
            "copy_file",
        ),
        ("Most temporaries", "100.0%: 20000 of 20000 allocations from malloc", "format_line"),
    ]
    assert re.search(r"over time ==\n\n 3.81 MiB \| *[.#]*#", text)
    assert "peaked at 4000000 bytes (3.81 MiB) in 1000 blocks" in text
    assert (
        "Most held at the end ==\n\n100.0%: 77 bytes"
        in besom("profile", "--by=live", phases).stdout
    )


def test_text_merges_stacks_until_its_lists_say_something(tmp_path):
    path = saved(tmp_path, stored({(1, 2, 3, 4, 100 + each, 9): 10 for each in range(50)}))
    merged = besom("profile", path).stdout
    assert "100.0%: 500 bytes in 50 blocks" in merged
    assert "#3  gone+0x4\n    ... by 50 paths" in merged
    assert "96.0%: 48 more sites" in besom("profile", "--frames=6", "--top=2", path).stdout


def test_sites_are_shaped_like_those_of_leaks(phases):
    leak = leaks("--", compile_program("fills_heap", "-O0"), 1).report["sites"][0]
    site = profile(phases).report["sites"][0]
    assert {key: type(site[key]) for key in leak} == {key: type(leak[key]) for key in leak}
    assert site["stack"][0].keys() == leak["stack"][0].keys()
    assert functions(site) == ["load_table", "phases", "main"]


def test_folded_stacks_have_the_figure_that_is_asked_for(phases):
    def folded(*flags):
        return besom("profile", "--folded=-", *flags, phases).stdout.splitlines()

    assert folded() == ["main;phases;load_table;malloc 4000000"]
    assert folded("--by=temporary") == ["main;phases;serve;format_line;malloc 20000"]
    assert folded("--by=live") == ["main;phases;calloc 77"]
    assert sum(int(line.split()[-1]) for line in folded("--by=allocations")) == 21021


def pprof(path, *flags):
    """Each function's own and cumulative figure, as `go tool pprof` reads them."""
    home = {"HOME": path.parent, "GOTOOLCHAIN": "local"}
    result = run("go", "tool", "pprof", "-top", "-nodefraction=0", *flags, path, env=home)
    assert (result.returncode, result.stderr) == (0, "")
    rows = re.findall(r"^ *(\d+)B? +\S+% +\S+% +(\d+)B? +\S+% +(.*)", result.stdout, re.MULTILINE)
    return {name: (int(own), int(below)) for own, below, name in rows}


def test_go_s_pprof_reads_each_figure(phases, tmp_path):
    path = tmp_path / "out.pb.gz"
    report = profile("--pprof", path, phases).report
    assert pprof(path, "-unit=B") == {
        "load_table": (4_000_000, 4_000_000),
        "phases": (0, 4_000_000),
        "main": (0, 4_000_000),
    }
    keys = {
        "inuse_objects": "live_blocks",
        "inuse_space": "live_bytes",
        "alloc_objects": "allocations",
        "alloc_space": "allocated_bytes",
        "temporary_objects": "temporary_allocations",
        "peak_objects": "blocks",
    }
    for index, key in keys.items():
        rows = pprof(path, f"-sample_index={index}", *["-unit=B"] * ("space" in index))
        assert rows and all(below == under(report, name, key) for name, (_, below) in rows.items())
    frame = report["sites"][0]["stack"][0]
    assert f"load_table {frame['file']}:{frame['line']}" in pprof(path, "-unit=B", "-lines")


def test_go_s_pprof_sees_inlined_calls(tmp_path):
    (tmp_path / "steps").write_bytes(struct.pack("<4I", 0, 1, 0, 500))
    with open(tmp_path / "steps") as steps:
        program = compile_program("obeys_allocations", "-O0")
        profile("--pprof", tmp_path / "out", "--", program, stdin=steps, input=None)
    rows = pprof(tmp_path / "out", "-unit=B")
    assert rows == {"obey (inline)": (500, 500), "site_1": (0, 500), "main": (0, 500)}


def test_snapshot_gives_its_live_blocks_in_every_form(tmp_path):
    snapshot = Snapshot()
    snapshot.block(30, snapshot.stack(1, 2), source=snapshot.root(snapshot.block(5)))
    snapshot.block(200, snapshot.stack(3, 2))
    snapshot.reclaim(1, 0, 9, 900)
    path = saved(tmp_path, snapshot)
    result = profile("--pprof=out", "--folded=folded", path, cwd=tmp_path)
    sites = [(site["kind"], site["bytes"]) for site in result.report["sites"]]
    assert sites == [("direct", 200), ("reachable", 30), ("reachable", 5)]
    assert "200 bytes in 1 block from malloc, leaked (direct)" in result.stdout
    assert (tmp_path / "folded").read_text().startswith("gone+0x2;gone+0x3;malloc 200\n")
    rows = pprof(tmp_path / "out", "-unit=B")
    assert (rows["gone+0x2"], rows["(no stack)"]) == ((0, 230), (5, 5))
    assert "holds no temporaries" in besom("profile", "--by=temporary", path).stderr
    assert "not both" in besom("profile", path, SAMPLE).stderr


def test_sample_of_format_1_opens_whole():
    report = profile(SAMPLE).report
    keys = "peak_bytes peak_blocks allocations allocated_bytes temporary_allocations live_bytes"
    assert [report[key] for key in keys.split()] == [4_000_000, 1000, 21021, 14_400_077, 20000, 77]
    assert (report["program"], len(report["sites"])) == ("./profiled", 5)
    assert len(report["sites"][0]["stack"]) == 3 and len(report["timeline"]) > 200


def test_unknown_record_is_passed_over(tmp_path):
    path = saved(tmp_path, stored({(1,): 10}, extra=record(99, b"tomorrow")))
    assert profile(path).report["peak_bytes"] == 10


WHOLE = stored({(1,): 10})


@pytest.mark.parametrize(
    "contents, complaint",
    [
        (b"", "is empty"),
        (b"words", "is neither a Besom snapshot nor a Besom profile"),
        (WHOLE[:-8], "is truncated"),
        (WHOLE[:20], "is truncated"),
        (stored({}, version=2), "format version 2, and this besom reads version 1"),
        (WHOLE[:-1] + b"\x09", "the record of a stack at byte"),
        (stored({}, extra=struct.pack("<II", 99, 1 << 30)), "runs past the end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_with_its_cause(contents, complaint, tmp_path):
    result = besom("profile", saved(tmp_path, contents))
    assert (result.returncode, result.stdout) == (125, "") and complaint in result.stderr


def test_randomly_damaged_profile_is_read_or_refused(tmp_path):
    rng, whole = seeded_random(), stored({(1, 2): 10, (3, 2): 20})
    outputs = [f"--{form}=/dev/null" for form in ("json", "html", "folded", "pprof")]
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(3):
            place = rng.choice([rng.randrange(16, 130), rng.randrange(HEADER_BYTES, len(whole))])
            damaged[place] = rng.choice([0, 1, 15, 255])
        assert besom("profile", *outputs, saved(tmp_path, damaged)).returncode in (0, 125)


@pytest.mark.parametrize("flag", ["--by=size", "--top=0", "--frames=many", "--json=/absent/out"])
def test_bad_flag_is_refused_before_the_program_runs(flag):
    result = besom("profile", flag, "--", "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "")
    assert flag.partition("=")[2] in result.stderr
