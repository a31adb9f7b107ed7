"""Builds and tests Besom on other releases, kernels and confinements. See docs/platforms.md."""

import argparse
import fcntl
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import arm
import package
import virtual_machine
from rows import ROWS, Row
from steps import Failure, Steps, duration
from systems import System

CLOSING_LINE = re.compile(r"^(\d+) passed, (\d+) failed, (\d+) skipped$", re.MULTILINE)
DESCRIPTION = re.compile(r"platform: (\d+\.\d+)\S* glibc (\S+)")
FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) \S+", re.MULTILINE)


@dataclass
class Result:
    row: Row
    linux: str = "?"
    glibc: str = "?"
    counts: tuple[int, ...] = (0, 0, 0)  # passed, failed, skipped
    seconds: float = 0
    faults: list[str] = field(default_factory=list)

    def cells(self) -> list[str]:
        verdict = "FAILED" if self.faults else "ok"
        figures = [*map(str, self.counts), duration(self.seconds)]
        return [self.row.name, self.linux, self.glibc, *figures, verdict]


def judge(row: Row, output: str) -> Result:
    """Every run of tests must have come to its end, and have passed something."""
    result = Result(row, faults=FAILED_TEST.findall(output))
    if description := DESCRIPTION.search(output):
        result.linux, result.glibc = description.groups()
    runs = [tuple(map(int, counts)) for counts in CLOSING_LINE.findall(output)]
    result.counts = tuple(map(sum, zip(result.counts, *runs)))
    if output.count(Row.SUCCESS) != len(row.test_runs) or not all(passed for passed, *_ in runs):
        result.faults = result.faults or ["a run of tests did not finish, or passed nothing"]
    return result


@dataclass(frozen=True)
class Packages:
    for_each_system: list[str]
    for_cross_build: list[str]
    for_arm_system: list[str]


class Runner:
    def __init__(self, cache: Path, folder: Path, packages: Packages) -> None:
        self.cache, self.folder, self.packages = cache, folder, packages
        self.steps = Steps(folder / "logs")
        self.prepared: set[str] = set()
        self.built: set[str] = set()

    def system(self, suite: str) -> System:
        system = System(suite, self.cache)
        if suite not in self.prepared:
            system.prepare(self.steps, self.packages.for_each_system)
            self.prepared.add(suite)
        return system

    def build(self, suite: str) -> Path:
        if suite not in self.built:
            make = ["make", f"-j{os.cpu_count()}", "BUILD=/build", "platform-programs"]
            command = self.system(suite).command(self.folder / suite, *make)
            self.steps.run(f"{suite}: building", command)
            self.built.add(suite)
        return self.folder / suite

    def build_for_arm(self, system: System) -> Path:
        build = self.folder / f"{system.suite}-arm64"
        if build.name not in self.built:
            arm.prepare_cross_build(self.steps, system, self.packages.for_cross_build)
            make = ["make", f"-j{os.cpu_count()}", "BUILD=/build", f"CC={arm.COMPILER}"]
            self.steps.run(f"{build.name}: building", system.command(build, *make, "arm-programs"))
            self.built.add(build.name)
        return build

    def output_on_arm(self, row: Row, title: str) -> str:
        system = System(row.suite, self.cache)
        build = self.build_for_arm(system)
        if not row.arm_machine:
            return self.steps.attempt(title, system.command(build, "sh", "-c", row.script()))[1]
        guest = arm.ArmSystem(system)
        guest.prepare(self.steps, self.packages.for_arm_system)
        return virtual_machine.run_script_on_arm(
            self.steps, title, guest, build, row.script(), row.arm_machine
        )

    def output_of(self, row: Row, title: str) -> str:
        if row.is_cross_built:
            return self.output_on_arm(row, title)
        if row.installs_package:
            bare, build = package.BareSystem(row.suite, self.cache), self.folder / row.built_on
            package.make(self.steps, self.system(row.built_on), build)
            return package.run_script(self.steps, title, bare, build, row.script())
        system, build = self.system(row.suite), self.build(row.built_on)
        if row.has_own_kernel:
            return virtual_machine.run_script(self.steps, title, system, build, row.script())
        return self.steps.attempt(title, system.command(build, "sh", "-c", row.script()))[1]

    def run(self, row: Row) -> Result:
        start, title = time.monotonic(), f"{row.name}: testing"
        try:
            result = judge(row, self.output_of(row, title))
            if result.faults:
                result.faults.append(f"see {self.steps.log_of(title)}")
        except Failure as failure:
            result = Result(row, faults=[str(failure)])
        result.seconds = time.monotonic() - start
        return result


def print_table(results: list[Result]) -> None:
    heading = ["platform", "Linux", "glibc", "passed", "failed", "skipped", "time", ""]
    lines = [heading, *(result.cells() for result in results)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    print()
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")


def select(words: list[str]) -> list[Row]:
    """A word is a row's name, or else a part of some names."""
    names = [row.name for row in ROWS]
    chosen = set() if words else set(names)
    for word in words:
        matching = [word] if word in names else [name for name in names if word in name]
        if not matching:
            sys.exit(f"no platform is called {word}; there are: {' '.join(names)}")
        chosen.update(matching)
    return [row for row in ROWS if row.name in chosen]


def run_rows(runner: Runner, rows: list[Row]) -> list[Result]:
    results = []
    for number, row in enumerate(rows, 1):
        print(f"\n{row.name} ({number} of {len(rows)})", flush=True)
        results.append(runner.run(row))
        for fault in results[-1].faults:
            print(f"  {fault}", flush=True)
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="for systems and kernels")
    parser.add_argument("--build", type=Path, required=True, help="for builds and logs")
    parser.add_argument("--packages", type=str.split, required=True, help="for each system")
    parser.add_argument("--arm-libraries", type=str.split, required=True, help="to cross-build")
    parser.add_argument("--arm-packages", type=str.split, required=True, help="for Arm's system")
    parser.add_argument("only", nargs="*", help="the platforms to run")
    arguments = parser.parse_args()
    rows = select(arguments.only)
    packages = Packages(arguments.packages, arguments.arm_libraries, arguments.arm_packages)
    cache, folder = arguments.cache.resolve(), arguments.build.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another run that uses {cache}", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            results = run_rows(Runner(cache, folder, packages), rows)
        finally:
            # Otherwise `make clean` could not remove it.
            if owner := os.environ.get("SUDO_UID"):
                subprocess.run(["chown", "--recursive", owner, folder], check=False)
    print_table(results)
    return any(result.faults for result in results)


if __name__ == "__main__":
    sys.exit(main())
