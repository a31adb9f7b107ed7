"""How the targets of the Makefile tell which Debian packages they lack."""

import pytest

from support import ROOT, run

RECORD = """Package: example
Status: install ok installed
Architecture: {}
Version: 1
Maintainer: none
Description: none
"""


@pytest.mark.parametrize(
    "installed_for, wanted, is_missing",
    [
        ("own", "example", False),
        ("all", "example", False),
        ("s390x", "example", True),
        ("s390x", "example:s390x", False),
        ("own", "example:s390x", True),
    ],
)
def test_a_package_counts_only_for_its_architecture(tmp_path, installed_for, wanted, is_missing):
    own = run("dpkg", "--print-architecture").stdout.strip()
    (tmp_path / "status").write_text(RECORD.format(installed_for.replace("own", own)))
    for name in ("apt-get", "sudo"):
        (tmp_path / name).symlink_to("/bin/false")
    env = {"DPKG_ADMINDIR": tmp_path, "PATH": f"{tmp_path}:/usr/bin:/bin"}
    result = run(ROOT / "tools/make/packages", "install", wanted, env=env)
    assert result.stdout == (f"Installing the missing Debian packages: {wanted}\n" * is_missing)
