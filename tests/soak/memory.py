"""Telling that a server's memory stays flat while it leaks."""

import re
from pathlib import Path

MIB = 1 << 20
ROUNDS, ROUNDS_TO_WARM_UP = 12, 4


def peak_bytes(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) * 1024


def assert_flat_under_load(process, load):
    """Calls `load` again and again. Returns the peak, to be compared with what was reclaimed."""
    peaks = []
    for _ in range(ROUNDS):
        load()
        peaks.append(peak_bytes(process))
    print("peak MiB after each round:", *(peak // MIB for peak in peaks))
    assert peaks[-1] < 1.25 * peaks[ROUNDS_TO_WARM_UP - 1] + 8 * MIB
    return peaks[-1]
