"""Runs workloads on glibc, other allocators and Besom in turn, and compares them.

Each figure is a median, with its spread (highest less lowest, over the median) and its ratio to the
first heap. A stall is the longest step of a workload that times its own.
BESOM_OPTIONS is passed on. `make bench` builds what this needs and then runs it.
"""

import argparse
import dataclasses
import glob
import json
import sys
import tempfile
from pathlib import Path

from catalog import GROUPS, HEAPS, PATHS, WORKLOADS, Heap, Workload
from chart import CHARTED, chart
from instructions import count_instructions
from measure import RunFailed, measure
from report import Results, instructions_table, summary_tables, workload_table


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr, flush=True)


@dataclasses.dataclass
class Bench:
    build: Path
    folder: Path
    runs: int
    failures: int = 0

    def fail(self, workload: Workload, heap: Heap, failure: RunFailed) -> None:
        show_progress("")
        print(f"FAILED: {workload.name} on {heap.name}: {failure}", flush=True)
        self.failures += 1

    def count(self, rivals: list[Heap], place: str) -> dict[str, dict[str, int]]:
        counts = {}
        for heap in rivals:
            show_progress(f"{place} {PATHS.name} on {heap.name}")
            try:
                counts[heap.name] = count_instructions(heap, self.build, self.folder)
            except RunFailed as failure:
                self.fail(PATHS, heap, failure)
        show_progress("")
        return counts

    def compare(self, workload: Workload, rivals: list[Heap], place: str) -> Results:
        """The heaps take turns, so that a drift in the machine's speed touches all alike."""
        results: Results = {heap.name: [] for heap in rivals}
        expected = None
        for run in range(self.runs):
            for heap in (heap for heap in rivals if heap.name in results):
                show_progress(f"{place} {workload.name} on {heap.name}, run {run + 1}/{self.runs}")
                try:
                    sample = measure(workload, heap, self.build, self.folder)
                    expected = expected or sample.digest
                    if sample.digest != expected:
                        raise RunFailed("its output differs")
                    results[heap.name].append(sample)
                except RunFailed as failure:
                    self.fail(workload, heap, failure)
                    del results[heap.name]
        show_progress("")
        return results


def parse_arguments() -> tuple[argparse.Namespace, list[Workload], list[Heap]]:
    workloads = {workload.name: workload for workload in WORKLOADS}
    names = ", ".join([*workloads, *GROUPS])
    heaps = {heap.name: heap for heap in HEAPS}
    heap_names = ", ".join(heaps)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"all by default; any of {names}")
    parser.add_argument("--heaps", default=heap_names, help="any of %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="for each figure; 3 by default")
    parser.add_argument("--json", type=argparse.FileType("w"), help="also write every sample here")
    parser.add_argument("--chart", type=Path, help=f"where {CHARTED} is drawn; BUILD/chart.svg")
    parser.add_argument("--build", type=Path, default=Path("build"))
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")

    chosen = [
        each for name in arguments.workloads or workloads for each in GROUPS.get(name, [name])
    ]
    try:
        rivals = [heaps[name] for name in arguments.heaps.replace(",", " ").split()]
        return arguments, [workloads[name] for name in chosen], rivals
    except KeyError as unknown:
        parser.error(f"{unknown} is unknown. Workloads: {names}. Heaps: {heap_names}.")


def main() -> int:
    arguments, workloads, rivals = parse_arguments()
    everything: dict[str, Results] = {}
    counts: dict[str, dict[str, int]] = {}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), Path(folder), arguments.runs)
        (bench.folder / "build").symlink_to(bench.build)
        show_progress("Writing the inputs")
        for write in {workload.write_inputs for workload in workloads if workload.write_inputs}:
            write(bench.folder)
        for number, workload in enumerate(workloads, 1):
            place = f"[{number}/{len(workloads)}]"
            suited = [heap for heap in rivals if heap.name in workload.heaps]
            if not suited:
                show_progress("")
                print(f"{workload.name} runs only on {', '.join(workload.heaps)}", end="\n\n")
            elif workload.needs and not glob.glob(workload.needs):
                show_progress("")
                print(f"{workload.name} is left out: `make soak` installs it", end="\n\n")
            elif workload is PATHS:
                counts = bench.count(suited, place)
                print(instructions_table(counts), end="\n\n", flush=True)
            elif results := bench.compare(workload, suited, place):
                everything[workload.name] = results
                print(workload_table(workload.name, results), end="\n\n", flush=True)

    print("\n\n".join(summary_tables(everything)))
    if picture := chart(everything.get(CHARTED, {})):
        path = arguments.chart or arguments.build / "chart.svg"
        path.write_text(picture)
        print(f"\nThe chart of {CHARTED} is in {path}")
    if arguments.json:
        samples = everything | ({PATHS.name: counts} if counts else {})
        json.dump(samples, arguments.json, default=dataclasses.asdict, indent=1)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
