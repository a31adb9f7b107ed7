"""`make dist`, `make install` and `make uninstall`, and what an installed Besom can do."""

import os
import shlex
import shutil
import stat
import tarfile

import pytest

from doc_examples import Example, assert_as_shown, code_blocks, read_examples, run_examples
from installing import OWN_MAKE, files_in, install, make, version
from support import ROOT, TESTS, assert_success, compile_program, run


def pkg_config(prefix, *arguments):
    """It escapes each byte of a character by itself, as a shell would have it."""
    search = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    result = run("pkg-config", *arguments, "besom", env=search, errors="surrogateescape")
    assert_success(result)
    return shlex.split(result.stdout)


def unpack_release(folder):
    assert_success(make("dist", f"BUILD={folder}"))
    assert_success(run("tar", "-xf", f"besom-{version()}.tar.gz", cwd=folder))
    return folder / f"besom-{version()}"


def assert_finds_its_libraries(prefix):
    result = run(prefix / "bin/besom", "run", "--", "cat", "/proc/self/maps")
    assert f" {prefix}/" in result.stdout and result.stderr == ""
    program = compile_program("reports_libgc", "-lgc")
    result = run(prefix / "bin/besom", "run", "--", program)
    assert result.stdout.startswith(f"{prefix}/") and result.stderr == ""


def test_release_does_what_the_manual_says_and_outlives_its_sources(tmp_path):
    sources = unpack_release(tmp_path)
    (sources / "build").mkdir()
    (sources / "app.c").write_text(code_blocks("docs/using.md", "c")[0])
    shutil.copy(compile_program("stands_in"), sources / "server")
    home = {**OWN_MAKE, "HOME": tmp_path, "CFLAGS": "-O0", "PREFIX": tmp_path / "unused"}
    examples = [Example("set -e", None), *read_examples("docs/using.md")]
    for example in run_examples(examples, sources, home, timeout=600):
        assert example.status == 0, f"{example.command}\n{example.output}"
        assert "cannot" not in example.output
        assert_as_shown(example)
    assert files_in(tmp_path / ".local") == set()

    assert_success(make("install", f"PREFIX={tmp_path}/first", folder=sources))
    shutil.rmtree(sources)
    assert_finds_its_libraries((tmp_path / "first").rename(tmp_path / "moved"))


def test_release_packs_itself_to_the_same_bytes(tmp_path):
    sources = unpack_release(tmp_path)
    name = f"{sources.name}.tar.gz"
    with tarfile.open(tmp_path / name) as tarball:
        assert all(path.startswith(f"{sources.name}/") for path in tarball.getnames())
    assert not (sources / "build").exists() and not (sources / ".git").exists()
    assert_success(make("dist", folder=sources))
    same = (sources / "build" / name).read_bytes() == (tmp_path / name).read_bytes()
    assert same


@pytest.mark.parametrize("name", ["plain", "my tools/bésom #1 & it's (new)"])
def test_prefix_serves_the_command_and_the_compiler(name, tmp_path):
    prefix = tmp_path / name
    assert_success(install(f"PREFIX={prefix}"))
    assert_finds_its_libraries(prefix)
    assert pkg_config(prefix, "--modversion") == [version()]
    program = tmp_path / "program"
    flags = ["-D_GNU_SOURCE", f"-I{TESTS}", *pkg_config(prefix, "--cflags", "--libs")]
    assert_success(run("cc", TESTS / "programs/uses_api.c", *flags, "-o", program))
    assert_success(run(program))
    assert f"libbesom.so.0 => {prefix}/lib/" in run("ldd", program).stdout


@pytest.mark.parametrize("static", [False, True], ids=["shared", "archive"])
def test_program_that_never_names_malloc_still_gets_besom(static, tmp_path):
    assert_success(install(f"PREFIX={tmp_path}"))
    flags = pkg_config(tmp_path, "--libs")
    if static:
        flags = ["-Wl,-Bstatic", *pkg_config(tmp_path, "--static", "--libs"), "-Wl,-Bdynamic"]
    source = "int main(void) { return 0; }"
    assert_success(run("cc", "-Wl,--as-needed", "-xc", "-", *flags, input=source, cwd=tmp_path))
    assert_success(run("./a.out", env={"BESOM_OPTIONS": "stats=stats.json"}, cwd=tmp_path))
    assert (tmp_path / "stats.json").exists()
    assert ("libbesom" in run("ldd", tmp_path / "a.out").stdout) != static


@pytest.mark.parametrize("lib", ["lib", "lib64", "lib/x86_64-linux-gnu"])
def test_staged_files_are_public_and_name_only_the_prefix(lib, tmp_path):
    stage, prefix = tmp_path / "the stage", tmp_path / "prefix"
    settings = f"DESTDIR={stage}", f"PREFIX={prefix}/", f"LIBDIR={prefix}/{lib}"
    assert_success(install(*settings, umask=0o077))
    staged = stage / prefix.relative_to("/")
    libraries = ["libbesom.so", "libbesom.so.0", f"libbesom.so.{version()}", "libbesom.a"]
    assert {name for name in files_in(staged) if not name.startswith("share/doc/besom/")} == {
        *(f"{lib}/{name}" for name in [*libraries, "besom/libgc.so.1", "pkgconfig/besom.pc"]),
        *(f"{lib}/cmake/besom/besom-{name}.cmake" for name in ["config", "config-version"]),
        *(f"{lib}/libbesom_anchor.a", "share/zsh/site-functions/_besom"),
        "share/bash-completion/completions/besom",
        *("bin/besom", "include/besom.h", "share/man/man1/besom.1", "share/man/man3/besom.3"),
        *(f"bin/{page.stem}" for page in ROOT.glob("docs/man/*.1")),
        *(f"share/man/man1/{page.name}" for page in ROOT.glob("docs/man/*.1")),
    }
    assert not prefix.exists()
    assert all(path.stat().st_mode & stat.S_IROTH for path in stage.rglob("*"))
    assert f"prefix={prefix}\n" in (staged / lib / "pkgconfig/besom.pc").read_text()
    assert f"Besom {version()}" in (staged / "share/man/man1/besom.1").read_text()
    assert_finds_its_libraries(staged)
    assert_success(install(*settings, target="uninstall"))
    assert files_in(stage) == set()


def test_relative_prefix_is_made_absolute(tmp_path):
    assert_success(install(f"PREFIX={os.path.relpath(tmp_path, ROOT)}"))
    assert pkg_config(tmp_path, "--variable=prefix") == [str(tmp_path)]


def test_installing_again_leaves_a_loaded_library_alone(tmp_path):
    assert_success(install(f"PREFIX={tmp_path}"))
    with open(tmp_path / "lib/libbesom.so") as loaded:
        assert_success(install(f"PREFIX={tmp_path}"))
        assert os.fstat(loaded.fileno()).st_nlink == 0


def test_uninstall_removes_only_its_own(tmp_path):
    prefix = tmp_path / "besom"
    assert_success(install(f"PREFIX={prefix}"))
    others = {"bin/other", "lib/libgc.so.1", "share/doc/besom/notes"}
    for name in others:
        (prefix / name).touch()
    assert "Removed" in install(f"PREFIX={prefix}", target="uninstall").stdout
    assert files_in(prefix) == others and not (prefix / "lib/besom").exists()
    assert "is not in" in install(f"PREFIX={prefix}", target="uninstall").stdout


def test_library_directory_that_the_command_would_miss_is_refused(tmp_path):
    result = install(f"PREFIX={tmp_path}", "LIBDIR=elsewhere")
    assert result.returncode != 0 and "LIBDIR must be" in result.stderr
    assert files_in(tmp_path) == set()


def test_prefix_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    result = install(f"PREFIX={tmp_path}/file")
    assert result.returncode != 0 and f"cannot write {tmp_path}/file/" in result.stderr


def test_make_names_every_missing_package_before_it_builds(tmp_path):
    for header in "jansson.h", "valgrind/valgrind.h":
        (tmp_path / header).parent.mkdir(exist_ok=True)
        (tmp_path / header).write_text("#error missing\n")
    result = make(f"BUILD={tmp_path}/build", "-j2", env={"CPATH": tmp_path})
    assert result.returncode != 0 and not (tmp_path / "build/lib").exists()
    assert "apt-get install libjansson-dev valgrind\n" in result.stderr
