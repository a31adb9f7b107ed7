"""Runs `besom profile`, reads its reports, and writes profiles by the documented format."""

import json
import struct
import tempfile
from pathlib import Path

from snapshots import record
from support import besom, compile_program

PROGRAM, MODULE, STACK, BATCH = range(1, 5)
HEADER_BYTES = 104 + 512 * 16


def profiled(*arguments):
    """The command line of one of the programs in profiled.c."""
    return ("--", compile_program("profiled", "-O0"), *arguments)


def profile(*arguments, **keywords):
    """Runs `besom profile`. The result also has `report`, which is what --json wrote."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        result = besom("profile", "--json", path, *arguments, **keywords)
        assert path.exists(), f"no report; status {result.returncode}\n{result.stderr}"
        result.report = json.loads(path.read_text())
    return result


def functions(site):
    return [frame["function"] for frame in site["stack"]]


def under(report, function, key):
    """A figure of the sites that have the function in their stacks."""
    return sum(site[key] for site in report["sites"] if function in functions(site))


def stored(stacks, program=b"./made-up", module=b"/nowhere/gone", version=1, extra=b""):
    """A profile in which each stack, a tuple of offsets in `module`, holds one block of a size."""
    records = record(PROGRAM, program.ljust(64, b"\0")) + extra
    records += record(
        MODULE, struct.pack("<3Q2I32s", 0, 1 << 20, 0, 0, 0, b"") + module.ljust(64, b"\0")
    )
    for offsets, size in {(): 0, **stacks}.items():
        blocks = int(size > 0)
        counts = struct.pack("<II5q88x", 0, len(offsets), blocks, size, 0, blocks, size)
        frames = b"".join(struct.pack("<Q", 1 << 48 | offset) for offset in offsets)
        records += record(STACK, counts + frames)
    total, used = sum(stacks.values()), HEADER_BYTES + len(records)
    header = b"\x7fBESOMP\n" + struct.pack("<IIQII3QII", version, 0, used, 7, 1, 0, 0, 0, 0, 14)
    header += struct.pack("<3q2Q", total, total, len(stacks), 1000, 2000)
    return header.ljust(HEADER_BYTES, b"\0") + records
