"""Starting one of the systems on its own kernel, under QEMU, to run a script and power off."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from steps import Steps
from systems import SOURCES, System

MEMORY = "6G"  # a case asks for 4 GiB at once, and touches little of it
PROCESSORS = 2

# AVX, and the copies by `rep movsb` that later processors invite, are slow to emulate. This one
# also makes Besom scan without AVX2, which no other row does.
PROCESSOR = "Nehalem"

# Only a hung machine takes this long.
HANG_MINUTES = 60
KVM_BOOT_SECONDS = 10

# With norandmaps, QEMU need not translate libc again for every process.
KERNEL_OPTIONS = (
    "root=/dev/nvme0n1 rootwait rw console=ttyS0 loglevel=1 panic=-1 mitigations=off"
    " norandmaps init=/besom/tools/platforms/boot"
)


def fill_tree(tree: Path, system: System, build: Path, script: str) -> None:
    """The system's files are only linked, so nothing may be written to them."""
    subprocess.run(["cp", "--archive", "--link", system.root, tree], check=True)
    for part in ("include", "tests", "tools"):
        shutil.copytree(SOURCES / part, tree / "besom" / part)
    unneeded = shutil.ignore_patterns("*.o", "*.d")
    shutil.copytree(build, tree / "build", symlinks=True, ignore=unneeded, dirs_exist_ok=True)
    subprocess.run(["chmod", "--recursive", "a+rX", tree / "besom", tree / "build"], check=True)
    (tree / "job").write_text(script)


def machine_command(kernel: Path, accelerator: str) -> list[str]:
    return [
        *["qemu-system-x86_64", "-accel", accelerator, "-cpu", PROCESSOR],
        *["-smp", str(PROCESSORS), "-m", MEMORY, "-kernel", str(kernel)],
        *["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"],
    ]


def kvm_works(kernel: Path) -> bool:
    """Inside another virtual machine it may be there, and yet hang. This boot lacks only a disk."""
    boot = [*machine_command(kernel, "kvm"), "-append", "console=ttyS0 panic=-1"]
    done = subprocess.run(
        ["timeout", str(KVM_BOOT_SECONDS), *boot],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return b"Unable to mount root" in done.stdout


def qemu_command(kernel: Path, disk: Path) -> list[str]:
    """The disk is NVMe because the kernels have that driver built in."""
    accelerator = "kvm" if kvm_works(kernel) else "tcg,thread=multi"
    drive = f"file={str(disk).replace(',', ',,')},format=raw,cache=unsafe,if=none,id=disk"
    return [
        *["timeout", "--foreground", f"{HANG_MINUTES}m", *machine_command(kernel, accelerator)],
        *["-drive", drive, "-device", "nvme,serial=besom,drive=disk", "-append", KERNEL_OPTIONS],
    ]


def run_script(steps: Steps, title: str, system: System, build: Path, script: str) -> str:
    """Returns what the machine printed. It has no network, and its disk is thrown away."""
    kernel = system.kernel(steps)
    with tempfile.TemporaryDirectory(dir=system.cache) as folder:
        tree, disk = Path(folder, "tree"), Path(folder, "disk")
        fill_tree(tree, system, build, script)
        mke2fs = ["mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", str(tree), str(disk)]
        steps.run(f"{system.suite}: making a disk", [*mke2fs, "8G"])
        return steps.attempt(title, qemu_command(kernel, disk))[1]
