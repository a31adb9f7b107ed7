"""`besom audit`."""

import json
import re

import pytest

from support import besom, compile_program

SIZES = pytest.mark.parametrize("nodes, garbage_mib", [(100000, 64), (1000, 0), (20, 0)])


def audit(how, nodes, garbage_mib):
    return besom("audit", "--", compile_program("hides_pointers"), how, nodes, garbage_mib)


def audit_log(*records, status=0):
    """The report on a program that does not load Besom, and writes the log itself."""
    log = "".join(json.dumps({"pid": 7, **record}) + "\n" for record in records)
    script = f'open(LOG, ">>", $ENV{{BESOM_AUDIT_LOG}}); print LOG <STDIN>; exit {status}'
    static = compile_program("executes_plainly", "-static")
    return besom("audit", "--", static, "perl", "-e", script, input=log)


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


def test_findings_are_grouped_with_the_largest_group_first():
    findings = [("changed", 32, "0x10"), ("freed", 64, "0x20"), ("freed", 64, "0x30")]
    findings += [("reached", 64, "0x40")]
    result = audit_log(*({"event": e, "size": size, "address": at} for e, size, at in findings))
    assert result.returncode == 24
    assert [" ".join(line.split()) for line in result.stderr.splitlines() if " 0x" in line] == [
        "2 64 later freed 0x20 in process 7",
        "1 32 later changed 0x10 in process 7",
        "1 64 reachable again 0x40 in process 7",
    ]


@pytest.mark.parametrize(
    "events, expected",
    [
        ([], "nothing could be checked.*no process used Besom"),
        (["started"], "nothing could be checked.*before the first check"),
        (["started", "skipped"], "nothing could be checked.*had to be skipped"),
        (["started", "checked", "skipped"], "no findings in 1 check of 1 process.\n.*1 more had"),
        (["started", "checked", "freed"], "1 line of the log could not be read"),
    ],
)
def test_report_says_how_much_was_checked(events, expected):
    result = audit_log(*({"event": event} for event in events), status=3)
    assert result.returncode == 3
    assert re.search(expected, result.stderr)


def test_a_finding_shows_where_its_blocks_were_allocated():
    pattern = r"later freed .*\n +#0 +\w+ at \S+hides_pointers.c:\d+"
    assert re.search(pattern, audit("xor", 1000, 0).stderr)
