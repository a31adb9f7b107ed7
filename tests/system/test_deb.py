"""What `make deb` packs. `make platforms` runs lintian on it, and installs it in a bare system."""

import pytest

from installing import files_in, install, version
from support import BUILD, assert_success, compile_program, run


def pack(folder, **keywords):
    """From links to the build under test, which gains no file."""
    for path in BUILD.iterdir():
        if path.suffix != ".deb":
            (folder / path.name).symlink_to(path)
    assert_success(install(f"BUILD={folder}", target="deb", **keywords))
    return folder / f"besom_{version()}_amd64.deb"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("build"))


def test_package_has_all_that_is_installed_and_still_finds_leaks(package, tmp_path):
    root, staged = tmp_path / "root", tmp_path / "staged"
    assert_success(run("dpkg-deb", "--raw-extract", package, root))
    assert_success(run("md5sum", "--check", "DEBIAN/md5sums", cwd=root))
    assert_success(install(f"DESTDIR={staged}", "PREFIX=/usr", "LIBDIR=lib/x86_64-linux-gnu"))
    wanted = {name.replace("site-functions", "vendor-completions") for name in files_in(staged)}
    assert wanted <= {name.removesuffix(".gz") for name in files_in(root)}

    result = run(root / "usr/bin/besom", "leaks", "--sample=1M", "--", BUILD / "demos/leaky_server")
    assert result.returncode == 23 and "request_read" in result.stdout + result.stderr
    result = run(root / "usr/bin/besom", "run", "--", compile_program("reports_libgc", "-lgc"))
    assert result.stdout.startswith(f"{root}/") and result.stderr == ""


def test_package_depends_on_what_is_linked_and_what_is_loaded(package):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ["libc6 (>=", "libdw1", "libjansson4", "libunwind8"])


def test_same_build_packs_to_the_same_bytes(package, tmp_path):
    same = pack(tmp_path, umask=0o077, env={"TZ": "EST5"}).read_bytes() == package.read_bytes()
    assert same
