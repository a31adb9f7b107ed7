"""What `besom audit` finds in one process."""

import os
import re

import pytest

from support import assert_success, besom, compile_program

SIZES = pytest.mark.parametrize("nodes, garbage_mib", [(100000, 64), (1000, 0), (20, 0)])


def audit(how, nodes, garbage_mib):
    return besom("audit", "--", compile_program("hides_pointers"), how, nodes, garbage_mib)


@SIZES
@pytest.mark.parametrize("how", ["xor", "compress"])
def test_hidden_links_are_caught_and_the_program_is_unharmed(how, nodes, garbage_mib):
    result = audit(how, nodes, garbage_mib)
    assert (result.returncode, result.stdout) == (24, f"{nodes}\n")
    assert re.search(r"\d+ +48 +later freed +0x[0-9a-f]+ in process \d+", result.stderr)
    assert "besom_pin" in result.stderr


@SIZES
@pytest.mark.parametrize("how", ["leak", "pin"])
def test_a_leak_or_a_pinned_block_is_no_finding(how, nodes, garbage_mib):
    result = audit(how, nodes, garbage_mib)
    assert result.returncode == 0
    assert result.stderr.startswith("besom audit: no findings in")


@pytest.mark.parametrize("call", ["free", "realloc"])
def test_handling_the_block_before_a_leak_is_no_finding(call):
    result = besom("audit", "--", compile_program("frees_beside_leaks"), call)
    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith("besom audit: no findings in")


def test_findings_of_a_child_process_count():
    program = compile_program("hides_pointers")
    assert besom("audit", "--", "sh", "-c", f"'{program}' xor 1000 8; exit 3").returncode == 24


def table(result):
    rows = re.findall(r"^ +(\d+) +(\d+) +later freed", result.stderr, re.MULTILINE)
    return [(int(count), int(size)) for count, size in rows]


def test_findings_of_all_processes_are_grouped_with_the_largest_group_first():
    program = compile_program("hides_many_sizes")
    result = besom("audit", "--", "sh", "-c", f"'{program}' 10; '{program}' 10")
    assert result.returncode == 24
    assert table(result)[:3] == [(6, 64), (2, 103), (2, 104)]


def test_findings_beyond_the_room_to_describe_them_are_counted():
    result = besom("audit", "--", compile_program("hides_many_sizes"), 17000)
    assert result.returncode == 24
    assert re.search(
        r"and 16364 smaller groups\n +and 61\d blocks that there was no room", result.stderr
    )


def test_pointer_that_the_optimizer_hides_is_caught_and_the_advice_cures_it():
    if "clang" in os.environ.get("CC", ""):
        pytest.skip("the optimization and its cure are gcc's")
    result = besom("audit", "--", compile_program("loses_pointer_to_optimizer"))
    assert result.returncode == 24
    assert re.search(r"64 +later changed .*\n +#0 +count_visits", result.stderr)
    cure = re.search(r"-f[\w-]+", result.stderr.partition("optimizer may")[2])[0]
    assert_success(besom("audit", "--", compile_program("loses_pointer_to_optimizer", cure)))


def test_a_finding_shows_where_its_blocks_were_allocated():
    pattern = r"later freed .*\n +#0 +\w+ at \S+hides_pointers.c:\d+"
    assert re.search(pattern, audit("xor", 1000, 0).stderr)
