"""The platforms, and the tests that each runs. docs/platforms.md says why these."""

import shlex
from dataclasses import dataclass

from arm import ArmMachine

DEBIAN_12, DEBIAN_13, SID = "bookworm", "trixie", "sid"
KILLING_MODES = ["service", "allow-list"]
CONFINED_MODES = ["container", "old-kernel", *KILLING_MODES]

CASES = "tests/cases/test_cases.py"
CMOCKA = "tests/test_cmocka.py"
MODEL = "tests/model/test_stepped_model.py"
INTERPRETERS = "tests/machine/test_interpreters.py"
LEAKS = ["tests/system/test_leaks.py", "tests/system/test_snapshots.py"]
THREADS = ["tests/system/test_glibc_threads.py", "tests/system/test_stale_words.py"]
TWINS_AND_LIBGC = ["tests/system/test_twin.py", "tests/system/test_libgc_api.py"]
LIMITS = ["tests/system/test_limits.py", "tests/system/test_page_tracking.py"]

NOT_BUILT = "not ubsan and not memcheck and not unit/"
# These tests themselves call mincore, need libunwind, which does, or change their user.
FORBIDDEN = "erases_its_tail or recording_a_stack or change_of_user or another_user"
AS_NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"


def pytest(*arguments: str, selecting: str = NOT_BUILT, jobs: int = 3, under: str = "") -> str:
    """A line of a script."""
    words = ["python3", "-m", "pytest", "-c", "tests/pytest.ini", "-n", str(jobs), "--verbose"]
    words += ["--durations=10", "-k", selecting]
    return f"BESOM_BUILD=/build {under} {shlex.join([*words, *arguments])}"


def cases_in(*modes: str) -> str:
    """Selects these of the modes in which each case runs, and every test that has no mode."""
    wanted = " or ".join(f"-{mode}]" for mode in modes)
    return f"{NOT_BUILT} and (not test_case_passes[ or {wanted})"


@dataclass(frozen=True)
class Row:
    SUCCESS = "this run of tests succeeded"

    name: str
    suite: str
    built_on: str
    test_runs: list[str]
    has_own_kernel: bool = False
    setup: str = ""
    installs_package: bool = False
    arm_machine: ArmMachine | None = None
    is_cross_built: bool = False

    def script(self) -> str:
        describe = "echo platform: $(uname -r) $(getconf GNU_LIBC_VERSION)"
        runs = [f"{run} && echo {self.SUCCESS}" for run in self.test_runs]
        return "\n".join([describe, self.setup, *runs, ""])


def native(name: str, suite: str) -> Row:
    modes = cases_in("default", "verify", "verify-untracked")
    run = pytest(CASES, CMOCKA, *LEAKS, *THREADS, *LIMITS, selecting=modes)
    return Row(name, suite, suite, [run])


def old_binary(name: str, suite: str) -> Row:
    run = pytest(
        CASES, CMOCKA, *LEAKS, *THREADS, selecting=cases_in("default") + " and not disguised"
    )
    return Row(name, suite, DEBIAN_12, [run])


def packaged(name: str, suite: str) -> Row:
    return Row(name, suite, DEBIAN_12, ["tests/machine/check-package"], installs_package=True)


def confined(mode: str) -> Row:
    """Many cases need a call that the filter forbids, so their own test confines each."""
    cases = pytest("tests/cases/test_confined.py", selecting=f"test_any_case and -{mode}]")
    selecting = f"{NOT_BUILT} and not ({FORBIDDEN})" if mode in KILLING_MODES else NOT_BUILT
    # pytest loads ncurses, which calls the forbidden setfsuid if it knows the terminal.
    under = f"TERM=unknown-terminal python3 tests/confinement.py {mode}"
    rest = pytest(CMOCKA, *LEAKS, selecting=selecting, under=under)
    return Row(mode, DEBIAN_13, DEBIAN_13, [cases, rest])


def emulated(name: str, suite: str, mount_cgroups: str) -> Row:
    selecting = cases_in("default") + " and not disguised"
    as_user = pytest(CASES, CMOCKA, *LEAKS, selecting=selecting, jobs=2, under=AS_NOBODY)
    as_root = pytest("tests/machine/test_memory_limits.py", jobs=0)
    return Row(name, suite, suite, [as_root, as_user], has_own_kernel=True, setup=mount_cgroups)


def arm(name: str, machine: ArmMachine) -> Row:
    # Only the controls of the cases that have assembly, or a tag, of AArch64's own.
    controls = "not disguised or register or context_s or top_byte or memory_tags"
    cases = pytest(CASES, selecting=f"{cases_in('default')} and ({controls})", jobs=2)
    selecting = "not (ubsan or memcheck or real_programs_agree) and (not each_phase or verify)"
    rest = pytest(INTERPRETERS, MODEL, CMOCKA, *LEAKS, *THREADS, selecting=selecting, jobs=2)
    selecting = "not (confined or -off] or systems_libgc or under_the_command)"
    twins_and_libgc = pytest(*TWINS_AND_LIBGC, selecting=selecting, jobs=2)
    setup = "export TEST_HANG_SECONDS=900"
    return Row(
        name,
        DEBIAN_13,
        DEBIAN_13,
        [cases, rest, twins_and_libgc],
        True,
        setup,
        arm_machine=machine,
        is_cross_built=True,
    )


def arm_under_qemu_user(name: str) -> Row:
    run = pytest("tests/machine/test_qemu_user.py", jobs=2)
    return Row(name, DEBIAN_13, DEBIAN_13, [run], is_cross_built=True)


# A server's processor with 48 bits of address; and one with 52, SVE, signed return addresses and
# memory tags. QEMU's own way of signing is the quick one to emulate.
PLAIN_ARM = ArmMachine("arm64", "virt", "neoverse-n1")
NEWEST_ARM = ArmMachine("arm64-16k", "virt,gic-version=3,mte=on", "max,pauth-impdef=on")

CGROUP_V1 = """mount -t tmpfs cgroups /sys/fs/cgroup
mkdir /sys/fs/cgroup/memory
mount -t cgroup -o memory memory /sys/fs/cgroup/memory"""
CGROUP_V2 = """mount -t cgroup2 cgroups /sys/fs/cgroup
echo +memory >/sys/fs/cgroup/cgroup.subtree_control"""

ROWS = [
    native("debian-13", DEBIAN_13),
    native("sid", SID),
    old_binary("debian-12-binary-on-13", DEBIAN_13),
    old_binary("debian-12-binary-on-sid", SID),
    packaged("package-on-12", DEBIAN_12),
    packaged("package-on-13", DEBIAN_13),
    *map(confined, CONFINED_MODES),
    emulated("linux-6.1", DEBIAN_12, CGROUP_V1),
    emulated("linux-6.12", DEBIAN_13, CGROUP_V2),
    arm("arm64-4k", PLAIN_ARM),
    arm("arm64-16k", NEWEST_ARM),
    arm_under_qemu_user("arm64-qemu-user"),
]
