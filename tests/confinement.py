"""Running a command as a container, an older kernel or a hardened systemd unit would.

As a program: confinement.py MODE COMMAND..."""

import functools
import subprocess
import sys

from support import LIBRARY, assert_success, compile_program, run

# Each is the SystemCallFilter= lines of a unit.
HARDENED = ["@system-service", "~@privileged @resources"]
UNITS = {"service": HARDENED, "allow-list": [*HARDENED, "~userfaultfd"]}

MODES = ["container", "old-kernel", *UNITS]


@functools.cache
def systemd_groups():
    listing = run("systemd-analyze", "syscall-filter", "--no-pager")
    assert_success(listing)
    groups = {}
    for line in listing.stdout.splitlines():
        if line.startswith("@"):
            members = groups[line.strip()] = []
        elif line.strip() and not line.strip().startswith("#"):
            members.append(line.strip())
    return groups


def calls_in(names):
    calls = set()
    for name in names:
        calls |= calls_in(systemd_groups()[name]) if name.startswith("@") else {name}
    return calls


def as_unit(filter_lines):
    """The words to put before a command, for a unit whose first line is a list to allow."""
    assert not filter_lines[0].startswith("~")
    allowed = calls_in(["@default"])
    for line in filter_lines:
        calls = calls_in(line.lstrip("~").split())
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    return [compile_program("confined", "-lseccomp"), ",".join(sorted(allowed))]


def confined(mode):
    """The words to put before a command."""
    if mode in UNITS:
        return as_unit(UNITS[mode])
    assert mode in MODES, f"the modes are {MODES}"
    return [compile_program("confined", "-lseccomp"), mode]


def preloading(options=""):
    """The words to put between the two, so that Besom starts with the filter in place."""
    return ["env", f"LD_PRELOAD={LIBRARY}", f"BESOM_OPTIONS={options}"]


if __name__ == "__main__":
    sys.exit(subprocess.call([*confined(sys.argv[1]), *sys.argv[2:]]))
