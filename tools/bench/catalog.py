"""What the benchmarks run: the workloads, and the heaps that each runs on."""

from dataclasses import dataclass

from programs import PROGRAMS


@dataclass(frozen=True)
class Workload:
    name: str
    command: list[str]
    is_ours: bool = False  # the command starts with the name of a file in workloads/
    has_variants: bool = False  # it allocates through heap.h
    is_driver: bool = False  # it takes the heap's settings as arguments, for what it starts


@dataclass(frozen=True)
class Heap:
    name: str
    preload: str = ""
    options: str = ""
    variant: str = "free"  # the build of a workload that it needs; see workloads/heap.h

    def suits(self, workload: Workload) -> bool:
        if workload.has_variants:
            return not self.options  # the variant that leaks already shows what ignoring free does
        return self.variant == "free"


WORKLOADS = [
    Workload("trees", ["trees"], is_ours=True, has_variants=True),
    Workload("churn-1", ["churn", "1"], is_ours=True),
    Workload("churn-2", ["churn", "2"], is_ours=True),
    Workload("cache", ["cache"], is_ours=True, has_variants=True),
    Workload("cache-1g", ["cache", "1024", "16"], is_ours=True, has_variants=True),
    Workload("relay-1", ["relay", "1"], is_ours=True),
    Workload("relay-4", ["relay", "4", "5"], is_ours=True),
    Workload("grow", ["grow"], is_ours=True),
    Workload("large", ["large"], is_ours=True),
    Workload("shift", ["shift"], is_ours=True),
    Workload("crowd", ["crowd"], is_ours=True),
    Workload("startup", ["startup", "/bin/true"], is_ours=True, is_driver=True),
    Workload("forest-1x", ["forest", "16"], is_ours=True, has_variants=True),
    Workload("forest-10x", ["forest", "160"], is_ours=True, has_variants=True),
    *(Workload(name, command) for name, command in PROGRAMS.items()),
]

GROUPS = {
    "programs": list(PROGRAMS),
    "churn": ["churn-1", "churn-2"],
    "relay": ["relay-1", "relay-4"],
    "forest": ["forest-1x", "forest-10x"],
}

# The first is the one that the others are compared with.
HEAPS = [
    Heap("glibc"),
    Heap("mimalloc", "libmimalloc.so.2"),
    Heap("jemalloc", "libjemalloc.so.2"),
    Heap("tcmalloc", "libtcmalloc_minimal.so.4"),
    Heap("libgc", variant="libgc"),
    Heap("besom", "libbesom.so"),
    Heap("besom-ignore", "libbesom.so", options="free=ignore"),
    Heap("besom-leak", "libbesom.so", variant="leak"),
    Heap("besom-tracked", variant="tracked"),
]
