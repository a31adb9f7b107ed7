"""Reading heap snapshots by docs/formats.md alone, so that the library is tested without the
command, and the page with it."""

import collections
import os
import socket
import struct
from pathlib import Path
from types import SimpleNamespace as Record

MAGIC = b"\x7fBESOM\r\n"
CAUSES = "request exit immediate signal".split()
ALLOCATORS = (
    "malloc calloc realloc reallocarray memalign aligned_alloc posix_memalign valloc pvalloc "
    "besom_alloc free"
).split()
ROOT_KINDS = "global stack register tls mapping kernel pin runtime".split()
LEAK_KINDS = "direct indirect cycle".split()

Block = collections.namedtuple("Block", "address size stack")


def _numbers(data):
    number = shift = 0
    for byte in data:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield number
            number = shift = 0


def _record(fields, layout, data):
    return Record(**dict(zip(fields.split(), struct.unpack_from(layout, data))))


class Snapshot:
    """Lists that are numbered from 1 in the file start with None here."""

    def __init__(self, data):
        assert data[:12] == MAGIC + struct.pack("<I", 1)
        self.modules, self.stacks, self.threads, self.mappings = [None], [None], [None], [None]
        self.blocks, self.edges, self.roots, self.reclaimed = [], [], [], []
        self.heap_errors = []
        self.totals = self.failure = self.other_bytes = None
        readers = (
            "process module stack thread mapping blocks edges roots reclaimed end failure "
            "heap_error other_memory alias"
        )
        at, last_kind = 16, 0
        while at < len(data):
            kind, size = struct.unpack_from("<II", data, at)
            assert kind >= last_kind or at + 8 + size == len(data)
            getattr(self, "_read_" + readers.split()[kind - 1])(data[at + 8 : at + 8 + size])
            at, last_kind = at + 8 + size, kind
        assert self.failure or self.totals == (len(self.blocks), len(self.edges), len(self.roots))

    def _read_process(self, data):
        fields = "id parent cause signal flags started taken date sample"
        self.process = _record(fields, "<5I4x4Q", data)
        self.process.cause = CAUSES[self.process.cause]
        self.process.arguments = os.fsdecode(data[56:]).split("\0")[:-1]

    def _read_module(self, data):
        module = _record("start end bias flags id_size build_id", "<3Q2I32s", data)
        module.build_id = module.build_id[: module.id_size].hex()
        module.path = Path(os.fsdecode(data[64:]))
        self.modules.append(module)

    def _read_alias(self, data):
        self.modules[struct.unpack_from("<I", data)[0]].alias = os.fsdecode(data[4:])

    def _read_stack(self, data):
        allocator, flags = struct.unpack_from("<II", data)
        frames = list(struct.iter_unpack("<QI4x", data[8:]))
        self.stacks.append(Record(allocator=ALLOCATORS[allocator], inherited=flags, frames=frames))

    def _read_thread(self, data):
        self.threads.append(Record(id=struct.unpack_from("<I", data)[0], name=data[8:].decode()))

    def _read_mapping(self, data):
        self.mappings.append(_record("start end", "<QQ", data))

    def _read_blocks(self, data):
        address = 0
        for step, size, stack, _ in zip(*[_numbers(data)] * 4):
            address += step
            self.blocks.append(Block(address, size, stack))

    def _read_edges(self, data):
        source = 0
        for step, packed in zip(*[_numbers(data)] * 2):
            source += step
            self.edges.append((source, source + (packed >> 2) * (-1 if packed & 2 else 1)))

    def _read_roots(self, data):
        for slot, address, module, block, owner, kind in struct.iter_unpack("<QQI4x3I4x", data):
            frame = (address, module)
            self.roots.append(
                Record(slot=slot, frame=frame, block=block, owner=owner, kind=ROOT_KINDS[kind])
            )

    def _read_reclaimed(self, data):
        for at in range(0, len(data), 40):
            fields = "stack kind blocks bytes estimated_blocks estimated_bytes"
            self.reclaimed.append(_record(fields, "<II4Q", data[at : at + 40]))
            self.reclaimed[-1].kind = LEAK_KINDS[self.reclaimed[-1].kind]

    def _read_heap_error(self, data):
        fields = "kind stack allocation_stack free_stack count address block size"
        self.heap_errors.append(_record(fields, "<4I4Q", data))

    def _read_other_memory(self, data):
        (self.other_bytes,) = struct.unpack("<Q", data)

    def _read_end(self, data):
        self.totals = struct.unpack("<3Q", data)

    def _read_failure(self, data):
        self.failure = data.decode()

    def lost(self):
        """The blocks that no root leads to."""
        assert not self.failure
        targets = collections.defaultdict(list)
        for source, target in self.edges:
            targets[source].append(target)
        reached, waiting = set(), [root.block for root in self.roots]
        while waiting:
            if (number := waiting.pop()) not in reached:
                reached.add(number)
                waiting += targets[number]
        return [block for number, block in enumerate(self.blocks) if number not in reached]

    def lost_sizes(self):
        """How many blocks of each size are lost."""
        return collections.Counter(block.size for block in self.lost())


def read(path):
    return Snapshot(Path(path).read_bytes())


def address_of(process_id):
    return f"\0besom/{os.stat('/proc/self/ns/pid').st_ino}/{process_id}"


def ask(process_id):
    """A snapshot of a process that is listening."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address_of(process_id))
        with connection.makefile("rb") as stream:
            return Snapshot(stream.read())
