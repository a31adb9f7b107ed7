"""Counts the instructions of the fast paths and of the barrier, with callgrind."""

import re
from collections import defaultdict
from pathlib import Path
from statistics import median_low

from catalog import PATHS, Heap
from measure import command_for, run_checked


def count_instructions(heap: Heap, build: Path, folder: Path) -> dict[str, int]:
    """For each path, the median over its calls of what it takes beyond a plain store."""
    dumps = folder / "callgrind.out"
    tool = ["valgrind", "--quiet", "--tool=callgrind", "--trace-children=yes", "--fair-sched=yes"]
    tool += ["--toggle-collect=counted", "--dump-after=counted", "--combine-dumps=yes"]
    tool += [f"--callgrind-out-file={dumps}"]
    names = (
        run_checked([*tool, *command_for(PATHS, heap, build, build / "counted")], folder)
        .decode()
        .split()
    )
    counts = defaultdict(list)
    for name, total in zip(names, re.findall(r"^totals: (\d+)", dumps.read_text(), re.MULTILINE)):
        counts[name].append(int(total))
    plain = median_low(counts.pop("plain"))
    return {name: median_low(calls) - plain for name, calls in counts.items()}
