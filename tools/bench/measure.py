"""One measured run of a workload on a heap."""

import hashlib
import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from catalog import Heap, Workload

HANG_SECONDS = 600


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_mib: float
    stall_ms: float | None  # the longest request, where the workload times its own
    digest: str  # of the output, which must be the same on every heap


def command_for(workload: Workload, heap: Heap, build: Path, libraries: Path) -> list[str]:
    program, *arguments = workload.command
    if workload.is_ours:
        program = str(build / "bench" / f"{program}-{heap.variant}")
    options = ":".join(filter(None, [os.environ.get("BESOM_OPTIONS"), heap.options]))
    settings = [
        f"LD_LIBRARY_PATH={libraries / heap.libraries}",
        f"LD_PRELOAD={heap.preload}",
        f"BESOM_OPTIONS={options}",
    ]
    if workload.is_driver:
        return [program, *settings, *arguments]
    return ["env", *settings, *heap.launcher, program, *arguments]


def run_checked(
    command: list[str], folder: Path, wrapper: Sequence[str] = (), reports: bool = False
) -> bytes:
    """Returns the output of a command that succeeds and, unless it reports, has no complaint."""
    done = subprocess.run(
        [*wrapper, "timeout", "--foreground", "-s", "KILL", str(HANG_SECONDS), *command],
        cwd=folder,
        env={**os.environ, "PATH": os.defpath},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode or (done.stderr and not reports):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RunFailed(f"exit status {done.returncode}; {said or 'no message'}")
    return done.stdout


def measure(workload: Workload, heap: Heap, build: Path, folder: Path) -> Sample:
    # A child's peak starts at its parent's size, so the parent must be small: time(1), not Python.
    peak = folder / "peak"
    command = command_for(workload, heap, build, build)
    start = time.monotonic()
    output = run_checked(
        command, folder, ["time", "-f", "%M", "-o", str(peak)], bool(heap.launcher)
    )
    seconds = time.monotonic() - start
    peak_mib = int(peak.read_text()) / 1024
    if workload.is_ours and output.startswith(b"{"):
        own = json.loads(output)  # it has checked its data, and leaves its set-up untimed
        return Sample(own["seconds"], own.get("own_peak_mib", peak_mib), own.get("longest_ms"), "")
    return Sample(seconds, peak_mib, None, hashlib.sha256(output).hexdigest())
