"""The ways to put Besom into a program, and what the command says when it cannot."""

import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

from support import (
    BUILD,
    COMMAND,
    LIBRARY,
    LINK_ARCHIVE,
    LINK_SHARED,
    besom,
    compile_program,
    run,
)

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="gives files to another user")


def reporter(*flags):
    return compile_program("reports_allocator", *flags)


@pytest.mark.parametrize("flags", [LINK_SHARED, LINK_ARCHIVE], ids=["shared", "archive"])
def test_linking_replaces_malloc_with_or_without_the_command(flags):
    for result in run(reporter(*flags)), besom("run", "--", reporter(*flags)):
        assert (result.stdout, result.stderr) == ("besom\n", "")


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["-static"], "it is statically linked"),
        (["-static-pie"], "it is statically linked"),
        (["-DOWN_MALLOC"], "it has its own malloc"),
        (["-fsanitize=address"], "it uses a sanitizer"),
    ],
)
def test_program_that_besom_cannot_enter_runs_after_a_warning(flags, reason):
    result = besom("run", "--", reporter(*flags), env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert (result.returncode, result.stdout) == (0, "other\n")
    assert re.fullmatch(f"besom: cannot take effect in .*: {reason}.*\n", result.stderr)


def test_another_allocator_matters_only_if_called_by_its_own_names():
    jemalloc = ["-Wl,--no-as-needed", "-l:libjemalloc.so.2"]
    result = besom("run", "--", reporter(*jemalloc))
    assert (result.stdout, result.stderr) == ("besom\n", "")
    result = besom("run", "--", reporter("-DJEMALLOC", *jemalloc))
    assert result.stdout == "besom\n" and "also allocates from jemalloc" in result.stderr


def test_running_through_the_loader_is_not_taken_for_static():
    result = besom("run", "--", "/lib64/ld-linux-x86-64.so.2", reporter())
    assert (result.stdout, result.stderr) == ("besom\n", "")


def test_another_libc_is_named():
    program = reporter("-Wl,--dynamic-linker=/missing/ld-musl-x86_64.so.1")
    assert "a C library other than glibc" in besom("run", "--", program).stderr


def test_another_architecture_is_named(tmp_path):
    program = shutil.copy(reporter(), tmp_path)
    with open(program, "r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", 183))  # e_machine = EM_AARCH64
    assert "another architecture" in besom("run", "--", program, cwd=tmp_path).stderr


@pytest.mark.parametrize("line", ["#!{path}", "#! /usr/bin/env {name}"])
def test_script_is_judged_by_its_interpreter(line, tmp_path):
    interpreter = reporter("-static")
    script = tmp_path / "script"
    script.write_text(line.format(path=interpreter, name=interpreter.name) + "\n")
    script.chmod(0o755)
    result = besom("run", "script", env={"PATH": f"{tmp_path}:{interpreter.parent}"})
    assert result.stdout == "other\n"
    assert f"its interpreter {interpreter} is statically linked" in result.stderr


@pytest.fixture
def public_folder():
    """Holds a copy of the command that any user can run."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        shutil.copy(COMMAND, name)
        shutil.copy(LIBRARY.resolve(), name)
        yield Path(name)


@needs_root
@pytest.mark.parametrize("owner", [0, NOBODY])
@pytest.mark.parametrize("mode, word", [(0o4755, "setuid"), (0o2755, "setgid")])
def test_privilege_is_reported_exactly_when_it_applies(mode, word, owner, public_folder):
    program = shutil.copy(reporter(), public_folder)
    os.chown(program, owner, owner)
    os.chmod(program, mode)
    result = besom("run", "--", program)
    assert (f"it is {word}" in result.stderr) == (result.stdout == "other\n")


@needs_root
@pytest.mark.parametrize("user", [0, NOBODY])
def test_capabilities_are_reported_exactly_when_they_apply(user, public_folder):
    program = shutil.copy(reporter(), public_folder)
    may_bind_low_ports = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)
    os.setxattr(program, "security.capability", may_bind_low_ports)
    result = run(public_folder / "besom", "run", "--", program, user=user)
    assert ("file capabilities" in result.stderr) == (result.stdout == "other\n")


@needs_root
def test_privileged_program_ignores_the_options(public_folder):
    program = shutil.copy(reporter(*LINK_ARCHIVE), public_folder)
    assert "unknown option" in run(program, env={"BESOM_OPTIONS": "bad=1"}).stderr
    result = run(program, env={"BESOM_OPTIONS": "bad=1"}, preexec_fn=lambda: os.setegid(NOBODY))
    assert (result.stdout, result.stderr) == ("besom\n", "")


def test_demo_stays_small_only_under_besom():
    demo = BUILD / "demos/leaky_server"
    plain, collected = (
        re.findall(r"(\d+) served +(\d+) MiB", result.stdout)[-1]
        for result in (run(demo), besom("run", "--", demo))
    )
    assert plain[0] == collected[0]
    assert int(plain[1]) > 300 and int(collected[1]) < 60
