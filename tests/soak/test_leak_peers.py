"""The table in docs/leaks.md of what each tool finds, cell by cell against the tools themselves."""

import os
import re

import pytest

from support import ROOT, besom, compile_program, run

GLIB = ("leaks_glib_objects", "-l:libgobject-2.0.so.0", "-l:libglib-2.0.so.0")
ODD, DAMAGE = ("ends_oddly",), ("damages_heap", "-O1")

# By the row's heading: how to build the program, its arguments, and the function to be blamed.
CASES = {
    "a lost block": (ODD, "lose", "lose"),
    "a lost block in a worker under `chroot`": (ODD, "jailed_worker .", "lose"),
    "a lost block at an inline `exit_group`": (ODD, "exit_inline", "lose"),
    "a lost block at SIGSEGV": (ODD, "faults", "lose"),
    "a lost block at SIGHUP": (ODD, "raises 1", "lose"),
    "a lost block in a static program": ((*ODD, "-static"), "lose", "lose"),
    "a lost GLib object": (GLIB, "", "g_type_create_instance"),
    "a block that is still in use, wrongly": (DAMAGE, "24 make", "make"),
    "a double `free`": (DAMAGE, "24 make release release_again", "release_again"),
    "a `free` inside a block": (DAMAGE, "24 make release_inside release", "release_inside"),
    "a write past a block": (DAMAGE, "24 make overrun release", "make"),
    "a write to a freed block": (DAMAGE, "24 make release write_first", "make"),
    "the instruction that wrote": (DAMAGE, "24 make overrun release", "overrun"),
    "a read of a freed block": (DAMAGE, "24 make release read_first", "make"),
    "a use of an uninitialised value": (DAMAGE, "24 make read_first release", "read_first"),
}


def by_besom(command, folder):
    return besom("leaks", "--check-heap", "--", *command, cwd=folder).stderr


def by_valgrind(command, folder):
    return run("valgrind", "-q", "--leak-check=full", *command, cwd=folder).stderr


def by_leak_sanitizer(command, folder):
    library = run("gcc", "-print-file-name=liblsan.so").stdout.strip()
    settings = {"LD_PRELOAD": library, "LSAN_OPTIONS": "fast_unwind_on_malloc=0"}
    text = run(*command, env=settings, cwd=folder).stderr
    return text.partition("detected memory leaks")[2] + text.partition("double-free")[2]


def by_heaptrack(command, folder):
    """It waits for ever for a program that it is not loaded into."""
    run("timeout", "10", "heaptrack", "-o", folder / "tracked", *command, cwd=folder)
    only_leaks = "--print-leaks=1 --print-peaks=0 --print-allocators=0 --print-temporary=0 -n1000"
    files = list(folder.glob("tracked.*"))
    text = run("heaptrack_print", *only_leaks.split(), *files).stdout if files else ""
    return text.partition("MEMORY LEAKS")[2]


TOOLS = [by_besom, by_valgrind, by_leak_sanitizer, by_heaptrack]


def table():
    section = (ROOT / "docs/leaks.md").read_text().partition("## Beside other tools")[2]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")]
    return {heading: cells for heading, *cells in rows}


@pytest.mark.parametrize("row", CASES)
def test_each_tool_reports_what_the_table_says(row, tmp_path):
    build, arguments, culprit = CASES[row]
    if "chroot" in row and os.geteuid() != 0:
        pytest.skip("a jail needs root")
    command = [compile_program(*build), *arguments.split()]
    found = [bool(re.search(rf"\b{culprit}\b", tool(command, tmp_path))) for tool in TOOLS]
    assert found == [cell.startswith("yes") for cell in table()[row]]
