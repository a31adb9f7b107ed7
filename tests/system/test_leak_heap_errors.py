"""Bad frees under `besom leaks`, and bad writes under --check-heap."""

import collections
import re
import signal

import pytest

from snapshots import leaks, totals
from support import LINK_SHARED, assert_success, besom, compile_program, run, run_preloaded
from support import seeded_random

SMALL, LARGE, HUGE = 24, 100000, 10 << 20


def program():
    return compile_program("damages_heap", "-O1")


def damage(size, steps, *flags):
    return leaks(*flags, "--", program(), size, *steps.split())


def errors(result):
    """Each one's kind, and the functions that made the bad call, the free and the block."""
    stacks = ("stack", "free_stack", "allocation_stack")
    assert result.returncode == (26 if result.report["heap_errors"] else 0), result.stderr
    return [
        (error["kind"], *(error[key][0]["function"] if error[key] else None for key in stacks))
        for error in result.report["heap_errors"]
    ]


TWICE = ("double_free", "release_again", "release", "make")
BAD_FREES = {
    "make release release_again": TWICE,
    "make release replace release_again": TWICE,
    "churn make release replace release_again": TWICE,
    "make move release_again": ("double_free", "release_again", "move", "make"),
    "make release move": ("double_free", "move", "release", "make"),
    "make release_inside release": ("invalid_free", "release_inside", None, "make"),
    "make release release_inside": ("invalid_free", "release_inside", "release", "make"),
    "release_global": ("invalid_free", "release_global", None, None),
}


@pytest.mark.parametrize("size", [200, LARGE])
@pytest.mark.parametrize("steps", BAD_FREES)
def test_a_bad_free_has_its_stacks(steps, size):
    assert errors(damage(size, steps)) == [BAD_FREES[steps]]


def test_the_text_shows_all_three_stacks_and_the_program_goes_on():
    result = damage(SMALL, "make release release_again release_again read_first")
    frames = r"(?:\n +#\d.*)+\n +"
    assert re.search(
        r"Double free of a block of 24 bytes .*, and 1 more like it\n"
        rf" +Freed again by free:{frames}First freed by free:{frames}Allocated by malloc:\n"
        r" +#0 +make at \S*damages_heap.c:\d+",
        result.stderr,
    )
    assert "2 heap errors" in result.stderr and "no leaks" not in result.stderr
    assert len(result.stdout) == 1


@pytest.mark.parametrize("steps", ["in_child {}", "in_child {} die", "{} become_true"])
def test_a_bad_free_fails_the_run_whatever_becomes_of_its_process(steps):
    result = damage(SMALL, steps.format("make release release_again"), "--error-exitcode=0")
    assert errors(result) == [TWICE] and result.report["heap_errors"][0]["count"] == 1


@pytest.mark.parametrize("flag", ["--sample=512K", "--reclaim"])
def test_a_double_free_is_caught_in_the_modes_for_production(flag):
    [error] = errors(damage(SMALL, "make release release_again", flag))
    assert error[:2] == TWICE[:2]


def test_without_the_command_a_bad_free_aborts_and_the_snapshot_has_it(tmp_path):
    steps = [SMALL, "make", "release", "release_again"]
    result = run_preloaded(program(), *steps, options=f"snapshot='{tmp_path}/last'")
    assert result.returncode == -signal.SIGABRT and "double free of" in result.stderr
    assert errors(leaks(tmp_path / "last")) == [TWICE]


AFTER_FREE = ("write_after_free", None, "release", "make")
BAD_WRITES = {
    "make overrun release": ("overflow", None, "release", "make"),
    "make overrun_far": ("overflow", None, None, "make"),
    "make overrun become_true": ("overflow", None, None, "make"),
    "make overrun grow": ("overflow", None, "grow", "make"),
    "make shrink overrun": ("overflow", None, None, "shrink"),
    "make_aligned overrun": ("overflow", None, None, "make_aligned"),
    "make release write_first": AFTER_FREE,
    "make release replace write_last": AFTER_FREE,
    "churn make release write_last churn": AFTER_FREE,
    "make move write_first": ("write_after_free", None, "move", "make"),
}


@pytest.mark.parametrize("size", [256, 4096, HUGE])
@pytest.mark.parametrize("steps", BAD_WRITES)
def test_a_bad_write_has_its_stacks(steps, size):
    result = damage(size, steps, "--check-heap")
    assert errors(result) == [BAD_WRITES[steps]]
    [error] = result.report["heap_errors"]
    size -= "shrink" in steps
    offsets = {"overrun": size, "overrun_far": size + 15, "write_first": 0, "write_last": size - 1}
    [offset] = [offsets[step] for step in steps.split() if step in offsets]
    assert (error["count"], error["block_bytes"], error["offset"]) == (1, size, offset)


@pytest.mark.parametrize("size", [1, 16, 16367, 16368, 20480])
def test_a_block_may_be_used_to_its_last_byte(size):
    assert errors(damage(size, "make fill grow fill shrink fill release", "--check-heap")) == []


def test_the_report_says_that_reads_are_not_checked():
    result = damage(SMALL, "make release read_first", "--check-heap")
    assert errors(result) == [] and "Reads are not checked." in result.stderr
    assert result.report["heap_checked"]


def test_valgrind_sees_the_same_errors():
    steps = "make overrun release write_first release_again release_global"
    text = run("valgrind", "-q", "--undef-value-errors=no", program(), SMALL, *steps.split()).stderr
    places = re.findall(r"(\d+) bytes (after|inside) a block of size 24 (\w+)|data symbol", text)
    assert places == [("0", "after", "alloc"), *[("0", "inside", "free")] * 2, ("", "", "")]
    kinds = sorted(error[0] for error in errors(damage(SMALL, steps, "--check-heap")))
    assert kinds == ["double_free", "invalid_free", "overflow", "write_after_free"]


@pytest.mark.parametrize("flags", ["", "--sample=64K", "--reclaim --stress=8M"])
def test_a_random_program_has_exactly_the_errors_that_it_made(flags):
    seed = seeded_random().getrandbits(30)
    result = leaks(
        "--check-heap", *flags.split(), "--", compile_program("damages_heap_at_random"), seed
    )
    found = collections.Counter()
    for error in result.report["heap_errors"]:
        found[error["kind"]] += error["count"]
    made = zip(["overflow", "write_after_free", "double_free"], map(int, result.stdout.split()))
    assert (found, totals(result.report)) == (dict(made), (0, 0))


@pytest.mark.parametrize(
    "command", [("perl", "-e", "%h = map { $_, 'x' x $_ } 1..3000"), ("/usr/bin/python3", "-c", "")]
)
def test_real_programs_have_no_heap_errors(command):
    assert_success(besom("leaks", "--check-heap", "--error-exitcode=0", "--", *command))


def test_verify_names_where_the_blocks_of_a_missing_barrier_were_allocated():
    misuser = compile_program("misuses_heap", *LINK_SHARED)
    result = leaks("--verify", "--", misuser, "bare_assignment")
    [error] = result.report["heap_errors"]
    assert (result.returncode, error["kind"]) == (26, "missing_barrier")
    assert "store_into_old_record" in [frame["function"] for frame in error["stack"]]
    assert "assign" in [frame["function"] for frame in error["allocation_stack"]]

    alone = run(misuser, "bare_assignment", env={"BESOM_OPTIONS": "verify=on:sample=1"})
    assert alone.returncode == -signal.SIGABRT
    offset = error["allocation_stack"][0]["offset"]
    assert f"would be lost was allocated at misuses_heap+{offset:#x}" in alone.stderr
