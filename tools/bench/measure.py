"""One measured run of a workload on a heap."""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from catalog import Heap, Workload

HANG_SECONDS = 600
SAMPLE_SECONDS = 0.01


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
    options = ":".join(
        filter(None, [os.environ.get("BESOM_OPTIONS"), heap.options, workload.options])
    )
    settings = [
        f"LD_LIBRARY_PATH={libraries / heap.libraries}",
        f"LD_PRELOAD={heap.preload}",
        f"BESOM_OPTIONS={options}",
    ]
    if workload.is_driver:
        return [program, *arguments, *settings]
    confined = [str(build / "bench/confined"), heap.confinement] if heap.confinement else []
    return [*confined, "env", *settings, *heap.launcher, program, *arguments]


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


def machine_kib() -> int:
    kinds = r"^(?:AnonPages|Shmem|PageTables): +(\d+)"
    return sum(map(int, re.findall(kinds, Path("/proc/meminfo").read_text(), re.MULTILINE)))


@contextlib.contextmanager
def machine_growth(enabled: bool) -> Iterator[list[int]]:
    """Samples of it, in KiB. A twin shares pages, so no process's own figure tells their sum."""
    samples: list[int] = []
    before = machine_kib()
    ended = threading.Event()

    def sample() -> None:
        while enabled and not ended.wait(SAMPLE_SECONDS):
            samples.append(machine_kib() - before)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        ended.set()
        sampler.join()


def measure(workload: Workload, heap: Heap, build: Path, folder: Path) -> Sample:
    # A child's peak starts at its parent's size, so the parent must be small: time(1), not Python.
    peak = folder / "peak"
    command = command_for(workload, heap, build, build)
    start = time.monotonic()
    with machine_growth(enabled=bool(heap.confinement)) as growth:
        output = run_checked(
            command, folder, ["time", "-f", "%M", "-o", str(peak)], bool(heap.launcher)
        )
        seconds = time.monotonic() - start
    peak_mib = max([int(peak.read_text()), *growth]) / 1024
    if output.startswith(b'{"seconds":'):
        own = json.loads(output)  # it has checked its data, and leaves its set-up untimed
        return Sample(own["seconds"], own.get("own_peak_mib", peak_mib), own.get("longest_ms"), "")
    return Sample(seconds, peak_mib, None, hashlib.sha256(output).hexdigest())
