"""What the benchmarks run: the workloads, and the heaps that each runs on."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leak_inputs import snapshot_name, write_snapshot
from libgc_programs import LANGUAGE_JOBS, LIBGC_PROGRAMS, write_language_jobs, write_libgc_inputs
from postgresql import POSTGRESQL
from programs import LONG_LUA, PROGRAMS, write_inputs


@dataclass(frozen=True)
class Heap:
    name: str
    preload: str = ""
    options: str = ""
    variant: str = "free"  # the build of a workload that it needs; see workloads/heap.h
    libraries: str = ""  # the folder of the build that the loader searches first
    launcher: tuple[str, ...] = ()  # starts the workload, and reports on standard error
    confinement: str = ""  # a mode of tests/programs/confined.c


BESOM = "besom"
LEAKS = ("build/besom", "leaks", "--error-exitcode=0")
PROFILE = ("build/besom", "profile")
# It mixes its own lines into the program's output.
HEAPTRACK = """heaptrack -o tracked "$@" | sed '1,/^starting app/d; /^Heaptrack finished/,$d'"""
# Its fast unwinder needs frame pointers, which Debian's programs lack, so stacks are cut short.
# It starts at the first malloc, which libstdc++ makes early: a call of `signal` before it crashes.
LEAK_SANITIZER = (
    'LSAN_OPTIONS=exitcode=0 LD_PRELOAD=$(gcc -print-file-name=liblsan.so):libstdc++.so.6 exec "$@"'
)

# The first that runs a workload is the one that the others are compared with.
HEAPS = [
    Heap("glibc"),
    Heap("mimalloc", "libmimalloc.so.2"),
    Heap("jemalloc", "libjemalloc.so.2"),
    Heap("tcmalloc", "libtcmalloc_minimal.so.4"),
    Heap("libgc", variant="libgc"),
    Heap("libgc-preload", "libgc_malloc.so", libraries="bench"),
    Heap(BESOM, "libbesom.so"),
    Heap("besom-ignore", "libbesom.so", options="free=ignore"),
    Heap("besom-leak", "libbesom.so", variant="leak"),
    Heap("besom-container", "libbesom.so", variant="leak", confinement="container"),
    Heap("besom-old-kernel", "libbesom.so", variant="leak", confinement="old-kernel"),
    Heap("besom-tracked", variant="tracked"),
    Heap("besom-libgc", variant="libgc", libraries="compat"),
    Heap("leaks", launcher=(*LEAKS, "--")),
    Heap("leaks-checked", launcher=(*LEAKS, "--check-heap", "--")),
    Heap("leaks-sampled", launcher=(*LEAKS, "--sample=512K", "--")),
    Heap("profile", launcher=(*PROFILE, "--")),
    Heap("profile-sampled", launcher=(*PROFILE, "--sample=512K", "--")),
    Heap("heaptrack", launcher=("sh", "-c", HEAPTRACK, "sh")),
    Heap("valgrind", launcher=("valgrind", "-q", "--leak-check=full")),
    Heap("lsan", launcher=("sh", "-c", LEAK_SANITIZER, "sh")),
    Heap("analysis", launcher=LEAKS),
]

FREEING_PEERS = ("glibc", "mimalloc", "jemalloc", "tcmalloc")
UNDER_MALLOC = (*FREEING_PEERS, "libgc-preload", BESOM, "besom-ignore")
# For a workload that allocates through heap.h.
VARIANTS = (*FREEING_PEERS, "libgc", BESOM, "besom-leak", "besom-tracked", "besom-libgc")
LEAKING = ("besom-leak", "besom-container", "besom-old-kernel")
ALSO_CONFINED = (*VARIANTS, *LEAKING[1:])
HUNTERS = ("glibc", "leaks", "leaks-checked", "leaks-sampled", "valgrind", "lsan", "heaptrack")
HUNTED = ("lua", "perl", "sqlite")
PROFILERS = ("glibc", "profile", "profile-sampled", "heaptrack")
LINKED_WITH_LIBGC = ("libgc", "besom-libgc")


@dataclass(frozen=True)
class Workload:
    name: str
    command: list[str]
    heaps: tuple[str, ...] = UNDER_MALLOC
    is_ours: bool = True  # the command starts with the name of a file in workloads/
    is_driver: bool = False  # its last arguments are the heap's settings, for what it starts
    write_inputs: Callable[[Path], None] | None = None
    options: str = ""
    needs: str = ""  # a pattern of files, without one of which it is left out


PATHS = Workload("instructions", ["paths"], VARIANTS)
WATCHERS = ["links", "finalizers"]
CROWDS = "threads-0 threads-2000 mappings-5000 mappings-50000 shared-1024 list-12".split()

MALLOC_AND_FREE = (
    "churn-1 churn-2 relay-1 relay-4 handoff-2 batches brief grow large shift crowd"
).split()

WORKLOADS = [
    PATHS,
    Workload("trees", ["trees"], VARIANTS),
    Workload("churn-1", ["churn", "1"]),
    Workload("churn-2", ["churn", "2"]),
    Workload("cache", ["cache"], ALSO_CONFINED),
    Workload("cache-1g", ["cache", "1024", "16"], ALSO_CONFINED),
    Workload("cache-limit", ["cache", "500", "1"], ("glibc", *LEAKING), options="limit=600M"),
    Workload("cache-guard", ["cache", "256", "8", "0", "guard"], ("glibc", "besom-leak")),
    *(Workload(name, ["crowded", *name.split("-")], ("glibc", *LEAKING)) for name in CROWDS),
    Workload(
        "postgresql",
        [sys.executable, str(Path(__file__).with_name("postgresql.py").resolve())],
        ("glibc", BESOM),
        is_ours=False,
        is_driver=True,
        needs=POSTGRESQL,
    ),
    Workload("relay-1", ["relay", "1"]),
    Workload("relay-4", ["relay", "4", "5"]),
    Workload("handoff-2", ["handoff", "2"]),
    Workload("batches", ["batches"]),
    Workload("brief", ["brief"]),
    Workload("grow", ["grow"]),
    Workload("large", ["large"]),
    Workload("shift", ["shift"]),
    Workload("crowd", ["crowd"]),
    Workload("startup", ["startup", "/bin/true"], is_driver=True),
    Workload("forest-1x", ["forest", "16"], VARIANTS),
    Workload("forest-10x", ["forest", "160"], VARIANTS),
    *(
        Workload(name, command, is_ours=False, write_inputs=write_inputs)
        for name, command in PROGRAMS.items()
    ),
    *(
        Workload(name, command, LINKED_WITH_LIBGC, is_ours=False, write_inputs=write_libgc_inputs)
        for name, command in LIBGC_PROGRAMS.items()
    ),
    *(
        Workload(name, command, LINKED_WITH_LIBGC, is_ours=False, write_inputs=write_language_jobs)
        for name, command in LANGUAGE_JOBS.items()
    ),
    *(Workload(name, ["watched", name], LINKED_WITH_LIBGC) for name in WATCHERS),
    *(Workload(f"leaks-{name}", PROGRAMS[name], HUNTERS, is_ours=False) for name in HUNTED),
    Workload("profile-lua", PROGRAMS["lua"], PROFILERS, is_ours=False),
    Workload("profile-lua-long", LONG_LUA, PROFILERS[:-1], is_ours=False),
    *(
        Workload(
            f"analyse-{millions}m",
            [snapshot_name(millions)],
            ("analysis",),
            is_ours=False,
            write_inputs=partial(write_snapshot, millions),
        )
        for millions in (1, 10)
    ),
]

GROUPS = {
    "leaks": ["leaks-lua", "analyse-1m", "analyse-10m"],
    "hunters": [f"leaks-{name}" for name in HUNTED],
    "profile": ["profile-lua", "profile-lua-long"],
    "programs": list(PROGRAMS),
    "libgc-programs": list(LIBGC_PROGRAMS),
    "libgc-languages": list(LANGUAGE_JOBS),
    "libgc-watchers": WATCHERS,
    "crowded": CROWDS,
    "malloc": MALLOC_AND_FREE,
    "churn": ["churn-1", "churn-2"],
    "relay": ["relay-1", "relay-4"],
    "forest": ["forest-1x", "forest-10x"],
}
