"""Debian for AArch64: a system that is only unpacked, and so needs no emulator to make; a cross
build for it; and its kernels, with the little that they need to find their disk."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from steps import Steps
from systems import KEYRING, System, apt_settings, own_mirror, proxies

COMPILER = "aarch64-linux-gnu-gcc"
CROSS_PACKAGES = [
    "make",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "valgrind",
    "qemu-user",
    "python3-pytest",
    "python3-pytest-xdist",
]

# In the order in which they are loaded.
MODULES = ["virtio_blk", "crc16", "crc32c_generic", "mbcache", "jbd2", "ext4"]
FIRST_PROCESS = f"""#!/busybox sh
/busybox mount -t devtmpfs devtmpfs /dev
for module in {" ".join(MODULES)}; do /busybox insmod /$module.ko.xz; done
/busybox mount -t ext4 /dev/vda /root
exec /busybox switch_root /root /besom/tools/platforms/boot
"""

# What the packages' own scripts would have made.
LINKS = {"cc": "gcc", "c++": "g++", "awk": "mawk", "which": "which.debianutils"}


@dataclass(frozen=True)
class ArmMachine:
    kernel: str  # Debian's flavour
    board: str
    processor: str


def prepare_cross_build(steps: Steps, system: System, libraries: list[str]) -> None:
    """Gives a system of this machine's architecture the compiler, and arm64's libraries."""
    names = [f"{name}:arm64" for name in libraries]
    script = f"dpkg --add-architecture arm64 && tools/make/packages install {' '.join(names)}"
    system.prepare(steps, CROSS_PACKAGES)
    command = system.command(system.cache / "kernels", "sh", "-c", script)
    steps.run(f"{system.suite}: installing libraries for arm64", command)


def unpack(steps: Steps, suite: str, folder: Path, packages: list[str]) -> None:
    command = ["env", *(f"{name}={value}" for name, value in proxies().items()), "mmdebstrap"]
    command += ["--variant=extract", "--architectures=arm64", "--skip=check/qemu"]
    command += [f"--aptopt={line}" for line in apt_settings().splitlines()]
    command += [f"--keyring={KEYRING}", *(f"--include={name}" for name in packages)]
    steps.run(f"{suite}-arm64: downloading", [*command, suite, str(folder), *own_mirror()])


@dataclass(frozen=True)
class ArmSystem:
    beside: System  # the same release for this machine, whose tools finish it

    @property
    def root(self) -> Path:
        return self.beside.cache / f"{self.beside.suite}-arm64"

    def prepare(self, steps: Steps, packages: list[str]) -> None:
        """Nothing can be added later, so another list of packages starts afresh."""
        record, wanted = self.root / "packages", " ".join(sorted(set(packages)))
        if record.exists() and record.read_text() == wanted:
            return
        shutil.rmtree(self.root, ignore_errors=True)
        unpack(steps, self.beside.suite, self.root, ["?essential", "busybox-static", *packages])
        self.finish(steps)
        record.write_text(wanted)

    def finish(self, steps: Steps) -> None:
        for name in ("passwd", "group"):
            shutil.copy(
                self.root / f"usr/share/base-passwd/{name}.master", self.root / "etc" / name
            )
        for name, target in LINKS.items():
            (self.root / "usr/bin" / name).symlink_to(target)
        for name in ("besom", "build"):
            (self.root / name).mkdir()
        # Emulated, Python would take minutes over this at every start.
        compile_all = ["python3", "-m", "compileall", "-q", "-s", "/build", "-p", "/"]
        folders = [f"/build/usr/lib/{path.name}" for path in self.root.glob("usr/lib/python3*")]
        steps.attempt(
            "arm64: compiling Python", self.beside.command(self.root, *compile_all, *folders)
        )

    def kernel(self, steps: Steps, flavour: str) -> tuple[Path, Path]:
        """The image, and its initial file system."""
        folder = self.beside.cache / "kernels" / f"{self.beside.suite}-{flavour}"
        if not (folder / "image").exists():
            self.beside.apt(steps, "listing packages", "update")
            fetch = ["tools/platforms/fetch-kernel", "/build/image", f"{flavour}:arm64", *MODULES]
            steps.run(f"{flavour}: downloading the kernel", self.beside.command(folder, *fetch))
        self.write_initrd(folder)
        return folder / "image", folder / "initrd"

    def write_initrd(self, folder: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            tree = Path(name)
            for path in [self.root / "usr/bin/busybox", *folder.glob("*.ko.xz")]:
                shutil.copy(path, tree)
            for mount_point in ("dev", "root"):
                (tree / mount_point).mkdir()
            (tree / "init").write_text(FIRST_PROCESS)
            (tree / "init").chmod(0o755)
            names = "\n".join(path.name for path in tree.iterdir()).encode()
            pack = ["cpio", "--create", "--format=newc", "--quiet"]
            archive = subprocess.check_output(pack, input=names, cwd=tree)
        (folder / "initrd").write_bytes(archive)
