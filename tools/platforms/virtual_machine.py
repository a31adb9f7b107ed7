"""Starting one of the systems on its own kernel, under QEMU, to run a script and power off."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from arm import ArmMachine, ArmSystem
from steps import Steps
from systems import SOURCES, System

MEMORY = "6G"  # a case asks for 4 GiB at once, and touches little of it
PROCESSORS = 2

# AVX, and the copies by `rep movsb` that later processors invite, are slow to emulate. This one
# also makes Besom scan without AVX2, which no other row does.
PROCESSOR = "Nehalem"

# Only a hung machine takes this long.
HANG_MINUTES = 120
KVM_BOOT_SECONDS = 10

# With norandmaps, QEMU need not translate libc again for every process.
COMMON_OPTIONS = "loglevel=1 panic=-1 mitigations=off norandmaps"
KERNEL_OPTIONS = (
    f"root=/dev/nvme0n1 rootwait rw console=ttyS0 {COMMON_OPTIONS} init=/besom/tools/platforms/boot"
)
COMMON_DEVICES = [
    *["-smp", str(PROCESSORS), "-m", MEMORY],
    *["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"],
]


def fill_tree(tree: Path, root: Path, build: Path, script: str) -> None:
    """The system's files are only linked, so nothing may be written to them."""
    subprocess.run(["cp", "--archive", "--link", root, tree], check=True)
    for part in ("include", "tests", "tools"):
        shutil.copytree(SOURCES / part, tree / "besom" / part)
    unneeded = shutil.ignore_patterns("*.o", "*.d")
    shutil.copytree(build, tree / "build", symlinks=True, ignore=unneeded, dirs_exist_ok=True)
    subprocess.run(["chmod", "--recursive", "a+rX", tree / "besom", tree / "build"], check=True)
    (tree / "job").write_text(script)


def machine_command(kernel: Path, accelerator: str) -> list[str]:
    return [
        *["qemu-system-x86_64", "-accel", accelerator, "-cpu", PROCESSOR],
        *["-kernel", str(kernel), *COMMON_DEVICES],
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


def run_with_disk(
    steps: Steps, title: str, root: Path, build: Path, script: str, machine: list[str]
) -> str:
    """Returns what the machine printed. It has no network, and its disk is thrown away."""
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        tree, disk = Path(folder, "tree"), Path(folder, "disk")
        fill_tree(tree, root, build, script)
        mke2fs = ["mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", str(tree), str(disk)]
        steps.run(f"{root.name}: making a disk", [*mke2fs, "8G"])
        drive = f"file={str(disk).replace(',', ',,')},format=raw,cache=unsafe,if=none,id=disk"
        timeout = ["timeout", "--foreground", f"{HANG_MINUTES}m"]
        return steps.attempt(title, [*timeout, *machine, "-drive", drive])[1]


def run_script(steps: Steps, title: str, system: System, build: Path, script: str) -> str:
    """The disk is NVMe because the kernels have that driver built in."""
    kernel = system.kernel(steps)
    machine = machine_command(kernel, "kvm" if kvm_works(kernel) else "tcg,thread=multi")
    machine += ["-device", "nvme,serial=besom,drive=disk", "-append", KERNEL_OPTIONS]
    return run_with_disk(steps, title, system.root, build, script, machine)


def run_script_on_arm(
    steps: Steps, title: str, system: ArmSystem, build: Path, script: str, kind: ArmMachine
) -> str:
    kernel, initrd = system.kernel(steps, kind.kernel)
    machine = ["qemu-system-aarch64", "-accel", "tcg,thread=multi", *COMMON_DEVICES]
    machine += ["-machine", kind.board, "-cpu", kind.processor, "-kernel", str(kernel)]
    machine += ["-initrd", str(initrd), "-append", f"console=ttyAMA0 {COMMON_OPTIONS}"]
    machine += ["-device", "virtio-blk-pci,drive=disk"]
    return run_with_disk(steps, title, system.root, build, script, machine)
