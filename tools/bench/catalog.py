"""What the benchmarks run: the workloads, and the heaps that each runs on."""

from dataclasses import dataclass

from programs import PROGRAMS


@dataclass(frozen=True)
class Workload:
    name: str
    command: list[str]
    is_ours: bool = False  # the command starts with the name of a file in workloads/
    has_variants: bool = False  # it allocates through heap.h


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
    *(Workload(name, command) for name, command in PROGRAMS.items()),
]

GROUPS = {"programs": list(PROGRAMS), "churn": ["churn-1", "churn-2"]}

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
