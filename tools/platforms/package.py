"""The Debian package: made and linted in one system, and installed in a bare copy of another."""

import functools
import shutil
import subprocess
from pathlib import Path

from steps import Steps
from systems import APT, System

# The licence is not chosen yet.
LINT = "lintian --fail-on error,warning --suppress-tags no-copyright-file /build/besom_*.deb"


class BareSystem(System):
    """Only what debootstrap installs."""

    @property
    def root(self) -> Path:
        return self.cache / f"{self.suite}-bare"


@functools.cache
def make(steps: Steps, system: System, build: Path) -> None:
    """Once in a run, however many rows install it."""
    for stale in build.glob("besom_*.deb"):
        stale.unlink()
    script = "make BUILD=/build deb /build/demos/leaky_server"
    script += f" && tools/make/packages install lintian && {LINT}"
    title = f"{system.suite}: making the package, and lintian"
    steps.run(title, system.command(build, "sh", "-c", script))


def run_script(steps: Steps, title: str, bare: BareSystem, build: Path, script: str) -> str:
    """In a copy, so that the next run finds none of the package's dependencies installed."""
    bare.prepare(steps, [])
    copy = BareSystem(bare.suite, bare.cache / "copy")
    shutil.rmtree(copy.cache, ignore_errors=True)
    copy.cache.mkdir()
    try:
        subprocess.run(["cp", "--archive", bare.root, copy.root], check=True)
        copy.apt(steps, "listing packages", "update")
        packages = [f"/build/{path.name}" for path in build.glob("besom_*.deb")]
        install = copy.command(build, *APT, "install", "--no-install-recommends", *packages)
        steps.run(f"{bare.suite}: installing the package", install)
        return steps.attempt(title, copy.command(build, "sh", "-c", script))[1]
    finally:
        shutil.rmtree(copy.cache)
