"""Counts the instructions of AArch64's fast paths and barrier, from qemu-user's log of each one."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median_low

PATHS = ["allocate", "free", "store_new", "store_other"]


def calls_in(log: Iterable[str]) -> Iterator[int]:
    """The length of each call of `counted`. A line ends with the name of its function, if any."""
    length, caller, previous = 0, "", ""
    for line in log:
        function = line.rpartition("]")[2].strip()
        if length and function == caller:
            yield length
            length = 0
        elif length:
            length += 1
        elif function == "counted":
            length, caller = 1, previous
        previous = function


def count(program: Path, *settings: str) -> dict[str, int]:
    """For each path, the median over its calls of what it takes beyond a plain store."""
    usage = subprocess.run(["qemu-aarch64", "-h"], capture_output=True, text=True, check=False)
    one_by_one = "-one-insn-per-tb" if "-one-insn-per-tb" in usage.stdout else "-singlestep"
    qemu = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu", one_by_one]
    counts = defaultdict(list)
    with tempfile.NamedTemporaryFile("r") as log:
        command = [*qemu, "-d", "exec,nochain", "-D", log.name, *settings, str(program)]
        names = subprocess.check_output(command, text=True).split()
        for name, length in zip(names, calls_in(log), strict=True):
            counts[name].append(length)
    plain = median_low(counts.pop("plain"))
    return {name: median_low(lengths) - plain for name, lengths in counts.items()}


def main(build: Path) -> None:
    freeing, tracked = build / "bench/paths-free", build / "bench/paths-tracked"
    heaps = {
        "glibc": count(freeing),
        "Besom, freeing": count(freeing, "-E", f"LD_PRELOAD={build}/libbesom.so"),
        "Besom, with the barrier (inline)": count(tracked),
    }
    print("| heap |", " | ".join(PATHS), "|")
    for heap, counts in heaps.items():
        print(f"| {heap} |", " | ".join(str(counts.get(path, "")) for path in PATHS), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
