"""Debian releases in folders of the cache, from the mirror that this machine's apt uses."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from steps import Steps

SOURCES = Path(__file__).resolve().parents[2]
ENTER = Path(__file__).with_name("enter")
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
APT = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]


def apt_says(*command: str) -> list[str]:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def own_mirror() -> list[str]:
    """Its address. With none, as on Ubuntu, debootstrap takes its own default."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return [address for address in apt_says(*query) if address.startswith("http")][:1]


def proxies() -> dict[str, str]:
    found = {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
    for scheme in ("http", "https"):
        for proxy in apt_says("apt-config", "dump", "--format=%v%n", f"Acquire::{scheme}::Proxy"):
            if "://" in proxy:
                found.setdefault(f"{scheme}_proxy", proxy)
    return found


def apt_settings() -> str:
    """What this machine's apt is told about its mirror's dates, as for a frozen copy of Debian."""
    names = ["Acquire::Check-Valid-Until", "Acquire::Check-Date"]
    return subprocess.check_output(["apt-config", "dump", *names], text=True)


@dataclass(frozen=True)
class System:
    suite: str
    cache: Path

    @property
    def root(self) -> Path:
        return self.cache / self.suite

    def command(self, build: Path, *command: str) -> list[str]:
        """The words that run the command inside, with `build` as /build."""
        build.mkdir(parents=True, exist_ok=True)
        settings = {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8", **proxies()}
        environment = ["env", "-i", *(f"{name}={value}" for name, value in settings.items())]
        return [*environment, *map(str, (ENTER, self.root, SOURCES, build)), *command]

    def bootstrap(self, steps: Steps) -> None:
        unfinished = self.root.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        # In namespaces, so that an interrupted run leaves nothing mounted.
        private = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        proxied = ["env", *(f"{name}={value}" for name, value in proxies().items())]
        debootstrap = ["debootstrap", "--variant=minbase", f"--keyring={KEYRING}", self.suite]
        command = [*private, *proxied, *debootstrap, str(unfinished), *own_mirror()]
        steps.run(f"{self.suite}: downloading the system", command)
        (unfinished / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")
        unfinished.rename(self.root)

    def prepare(self, steps: Steps, packages: list[str]) -> None:
        if not self.root.exists():
            self.bootstrap(steps)
        (self.root / "etc/apt/apt.conf.d/99from-host").write_text(apt_settings())
        install = self.command(self.cache / "kernels", "tools/make/packages", "install", *packages)
        steps.run(f"{self.suite}: installing packages", install)
        if any((self.root / "var/cache/apt/archives").glob("*.deb")):
            self.apt(steps, "dropping the downloaded archives", "clean")

    def apt(self, steps: Steps, purpose: str, *arguments: str) -> None:
        command = self.command(self.cache / "kernels", *APT, *arguments)
        steps.run(f"{self.suite}: {purpose}", command)

    def kernel(self, steps: Steps) -> Path:
        """The release's kernel for virtual machines, which needs no module to start."""
        image = self.cache / "kernels" / self.suite
        if not image.exists():
            self.apt(steps, "listing packages", "update")
            fetch = ["tools/platforms/fetch-kernel", f"/build/{self.suite}", "cloud-amd64"]
            steps.run(f"{self.suite}: downloading the kernel", self.command(image.parent, *fetch))
        return image
