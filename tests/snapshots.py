"""Writes snapshots by the documented format, and reads reports on them."""

import json
import re
import struct
import tempfile
from pathlib import Path

from support import besom, run

PROCESS, MODULE, STACK, THREAD, MAPPING, BLOCKS, EDGES, ROOTS, RECLAIMED, END, FAILURE = range(
    1, 12
)
GLOBAL, ON_STACK, REGISTER, TLS, IN_MAPPING, KERNEL = range(6)
HEADER = b"\x7fBESOM\r\n" + struct.pack("<II", 1, 0)
FIRST_ADDRESS, SPACING = 0x10000000, 0x100000


def packed(*numbers):
    result = bytearray()
    for number in numbers:
        while number >= 0x80:
            result.append(number & 0x7F | 0x80)
            number >>= 7
        result.append(number)
    return bytes(result)


def record(kind, body):
    return struct.pack("<II", kind, len(body)) + body


def address(block):
    return FIRST_ADDRESS + block * SPACING


class Snapshot:
    """A heap whose frames are all in a file that does not exist, so they read `gone+0xN`."""

    def __init__(self, pid=7, seconds=0, sample=0, program=b"./made-up"):
        process = struct.pack("<6I4Q", pid, 1, 0, 0, 1, 0, 0, int(seconds * 1e9), 0, sample)
        module = struct.pack("<3Q2I32s", 0, 0x10000, 0, 0, 0, b"")
        self.records = {
            PROCESS: [process + program + b"\0"],
            MODULE: [module + b"/nowhere/gone"],
            STACK: [],
            THREAD: [struct.pack("<II", 8, 0) + b"worker"],
            MAPPING: [struct.pack("<QQ", 0x7000, 0x8000) + b"/arena"],
        }
        self.blocks, self.edges, self.roots, self.reclaimed = [], [], [], []

    def stack(self, *offsets, inherited=False):
        frames = b"".join(struct.pack("<QII", offset, 1, 0) for offset in offsets)
        self.records[STACK].append(struct.pack("<II", 0, inherited) + frames)
        return len(self.records[STACK])

    def block(self, size, stack=0, source=None):
        self.blocks.append((size, stack))
        if source is not None:
            self.edges.append((source, len(self.blocks) - 1))
        return len(self.blocks) - 1

    def root(self, block, kind=IN_MAPPING, owner=1):
        self.roots.append(struct.pack("<QQ6I", 0x7008, 0, 0, 0, block, owner, kind, 0))
        return block

    def reclaim(self, stack, kind, blocks, size):
        self.reclaimed.append(struct.pack("<II4Q", stack, kind, blocks, size, blocks, size))

    def __bytes__(self):
        blocks = [packed(address(index), *block, 0) for index, block in enumerate(self.blocks)]
        edges = [packed(a, abs(b - a) << 2 | (b < a) << 1) for a, b in sorted(self.edges)]
        end = struct.pack("<3Q", len(blocks), len(edges), len(self.roots))
        rest = {BLOCKS: blocks, EDGES: edges, ROOTS: self.roots, RECLAIMED: self.reclaimed}
        kinds = {**self.records, **rest, END: [end]}
        return HEADER + b"".join(record(kind, body) for kind in kinds for body in kinds[kind])

    def save(self, path):
        path.write_bytes(bytes(self))
        return path


def leaks(*arguments, **keywords):
    """Runs `besom leaks`. The result also has `report`, which is what --json wrote."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        result = besom("leaks", "--json", path, *arguments, **keywords)
        assert path.exists(), f"no report; status {result.returncode}\n{result.stderr}"
        result.report = json.loads(path.read_text())
    return result


def valgrind_lost(*command):
    """The bytes and blocks that are definitely or indirectly lost."""
    text = run("valgrind", "--undef-value-errors=no", "--read-inline-info=no", *command).stderr
    assert "HEAP SUMMARY" in text, text
    found = re.findall(
        r"(?:definitely|indirectly) lost: (\d+) bytes in (\d+)", text.replace(",", "")
    )
    return sum(int(size) for size, _ in found), sum(int(blocks) for _, blocks in found)


def totals(report, name="leaked"):
    return report[f"{name}_bytes"], report[f"{name}_blocks"]


def sites(report):
    return [(site["kind"], site["bytes"], site["blocks"]) for site in report["sites"]]
