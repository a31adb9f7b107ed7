"""CMake, Meson and each linker put an installed Besom into a program that never names it."""

import json
import shlex

import pytest

from doc_examples import code_blocks
from installing import install, version
from support import assert_success, run

# It loses 256 MiB, and calls nothing that Besom defines.
ONLY_NEW = """
char *volatile last;
int main() { for (int round = 0; round < 4096; round++) last = new char[65536]; }
"""
DROPPING = "-Wl,--as-needed,--gc-sections"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed") / "my tools"
    assert_success(install(f"PREFIX={prefix}"))
    return prefix


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app.cc").write_text(ONLY_NEW)
    return tmp_path


def is_collected(program):
    statistics = program.with_suffix(".json")
    statistics.unlink(missing_ok=True)
    assert_success(run(program, env={"BESOM_OPTIONS": f"stats='{statistics}'"}))
    return statistics.exists() and json.loads(statistics.read_text())["collections_full"] > 0


def is_shared(program):
    return "[libbesom.so.0]" in run("readelf", "--dynamic", program).stdout


def configure(project, prefix, *lines):
    (project / "CMakeLists.txt").write_text("\n".join(lines))
    flags = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_EXE_LINKER_FLAGS={DROPPING}"
    return run("cmake", "-S", project, "-B", project / "out", *flags)


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_linker_keeps_besom_only_with_pkg_configs_flags(linker, prefix, project):
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--libs", "besom", env=search).stdout)
    for libraries, kept in (flags, True), ([f"-L{prefix}/lib", "-lbesom"], False):
        command = "c++", f"-fuse-ld={linker}", DROPPING, "-flto", "app.cc", *libraries
        assert_success(run(*command, cwd=project))
        assert is_collected(project / "a.out") == kept


def test_cmake_links_besom_by_each_target(prefix, project):
    (project / "part.cc").touch()
    targets = {
        "archive": "besom::besom_static",
        "pkg_config": "PkgConfig::BESOM",
        "indirect": "part",
    }
    result = configure(
        project,
        prefix,
        code_blocks("docs/using.md", "cmake")[0],
        "find_package(besom REQUIRED)",
        "find_package(PkgConfig REQUIRED)",
        "pkg_check_modules(BESOM REQUIRED IMPORTED_TARGET besom)",
        "add_library(part STATIC part.cc)",
        "target_link_libraries(part PRIVATE besom::besom)",
        *(f"add_executable({name} app.cc)" for name in targets),
        *(f"target_link_libraries({name} {target})" for name, target in targets.items()),
    )
    assert_success(result)
    assert_success(run("cmake", "--build", project / "out"))
    for name in "app", *targets:
        assert is_collected(project / "out" / name), name
        assert is_shared(project / "out" / name) == (name != "archive")


@pytest.mark.parametrize("lib", ["lib", "lib/x86_64-linux-gnu"])
def test_cmake_finds_a_prefix_that_moved_or_is_reached_through_a_link(lib, project):
    assert_success(install(f"PREFIX={project}/first", f"LIBDIR={lib}"))
    (project / "first").rename(project / "usr")
    (project / "lib").symlink_to("usr/lib")
    (project / "app.cc").write_text("#include <besom.h>\n" + ONLY_NEW)
    assert_success(configure(project, project, code_blocks("docs/using.md", "cmake")[0]))
    assert_success(run("cmake", "--build", project / "out"))
    assert is_collected(project / "out/app")


def test_cmake_accepts_only_the_versions_that_this_one_serves(prefix, project):
    major, minor, _ = map(int, version().split("."))
    served = ["", f"{major}", f"{version()} EXACT", f"0...{version()}", f"0...<{major + 1}"]
    refused = [f"{major}.{minor + 1}", f"{major + 1}", f"{version()}.1 EXACT", f"0...<{version()}"]
    lines = [
        f'find_package(besom {wanted} QUIET)\nmessage("${{besom_FOUND}}")\nunset(besom_DIR CACHE)'
        for wanted in served + refused
    ]
    start = "cmake_minimum_required(VERSION 3.19)", "project(app NONE)"
    found = configure(project, prefix, *start, *lines).stderr.split()
    assert found[: len(lines)] == ["1"] * len(served) + ["0"] * len(refused)


def test_meson_links_the_library_or_the_archive(prefix, project):
    archive = "executable('archive', 'app.cc', dependencies: dependency('besom', static: true))\n"
    (project / "meson.build").write_text(code_blocks("docs/using.md", "meson")[0] + archive)
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    assert_success(run("meson", "setup", "-Db_asneeded=true", "out", cwd=project, env=search))
    assert_success(run("ninja", "-j1", "-C", project / "out"))
    for name in "app", "archive":
        assert is_collected(project / "out" / name), name
        assert is_shared(project / "out" / name) == (name == "app")
