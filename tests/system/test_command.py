"""What all of the command's subcommands share: arguments, statuses, signals and the environment."""

import json
import os
import re
import shutil
import signal

import pytest

from support import COMMAND, LIBRARY, ROOT, assert_success, besom, compile_program, run, started

EVERY_SUBCOMMAND = pytest.mark.parametrize("subcommand", ["run", "audit", "pauses"])


def test_version_is_the_header_s():
    version = re.search(r'BESOM_VERSION "(.+)"', (ROOT / "include/besom.h").read_text())[1]
    assert besom("--version").stdout == f"besom {version}\n"


@EVERY_SUBCOMMAND
def test_help_lists_the_subcommand_and_its_options(subcommand):
    assert f"\n  {subcommand} " in besom("--help").stdout
    result = besom(subcommand, "--help")
    assert_success(result)
    assert result.stdout.startswith(f"Usage: besom {subcommand} ")
    documented = re.findall(r"^\| `(\w+)` ", (ROOT / "docs/options.md").read_text(), re.MULTILINE)
    assert re.findall(r"--(\w+)=", result.stdout.partition("BESOM_OPTIONS")[2]) == documented


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "Usage: besom"),
        (["sweep"], "unknown command 'sweep'"),
        (["run"], "name a program"),
        (["run", "--"], "name a program"),
        (["run", "--fast", "--", "echo"], "unknown option '--fast'"),
        (["run", "-xy", "--", "echo"], "unknown option '-x'"),
        (["run", "--growth"], "--growth needs a value"),
        (["run", "--growth=lots", "--", "echo"], "growth cannot be 'lots'; use a whole"),
        (["run", "--stats=/missing/s", "--", "echo"], "cannot write /missing/s"),
        (["run", "--stats", "--", "echo"], "--stats needs a value"),
        (["pauses", "--html", "--", "echo"], "--html needs a value"),
        (["pauses", "--html=/", "--", "echo"], "is a directory"),
        (["pauses", "--budget=2", "--", "echo"], "a time with its unit"),
        (["pauses", "trace", "--", "echo"], "not both"),
    ],
)
def test_mistake_stops_the_command_before_the_program_runs(arguments, message):
    result = besom(*arguments)
    assert (result.returncode, result.stdout) == (125, "")
    assert message in result.stderr


def test_bad_inherited_option_stops_the_command_but_not_the_library():
    bad = {"BESOM_OPTIONS": "grwth=5"}
    assert besom("run", "--", "echo", env=bad).returncode == 125
    result = run(compile_program("reports_allocator"), env={**bad, "LD_PRELOAD": LIBRARY})
    assert (result.returncode, result.stdout) == (0, "besom\n")
    assert re.fullmatch("besom: unknown option 'grwth'.*\n", result.stderr)


@EVERY_SUBCOMMAND
def test_program_that_cannot_start_gives_126_or_127(subcommand, tmp_path):
    (tmp_path / "text").write_text("")
    for name, status in [("text", 126), (".", 126), ("missing", 127)]:
        result = besom(subcommand, "--", tmp_path / name)
        assert result.returncode == status
        assert re.fullmatch("besom: cannot run .*\n", result.stderr)


@EVERY_SUBCOMMAND
def test_arguments_streams_and_status_are_the_program_s(subcommand):
    script = 'cat; printf "[%s]" "$@"; echo said >&2; exit 7'
    result = besom(subcommand, "--", "sh", "-c", script, "sh", "--help", "", "a b", input="in")
    assert (result.returncode, result.stdout) == (7, "in[--help][][a b]")
    assert result.stderr.startswith("said\n")


def test_run_becomes_the_program_and_needs_no_dashes():
    result = besom("run", "--verify", "sh", "-c", "echo $$")
    assert (result.stdout, result.stderr) == (f"{result.pid}\n", "")


@EVERY_SUBCOMMAND
def test_death_by_signal_is_mirrored_and_leaves_no_files(subcommand, tmp_path):
    result = besom(subcommand, "--", "sh", "-c", "kill -SEGV $$", env={"TMPDIR": tmp_path})
    assert result.returncode == -signal.SIGSEGV
    assert not list(tmp_path.iterdir())


@EVERY_SUBCOMMAND
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_signal_reaches_the_program(subcommand, number):
    script = (
        f"$SIG{{{number.name[3:]}}} = sub {{ exit 9 }}; $| = 1; print qq(\\n); sleep 1 for 1..99"
    )
    with started([COMMAND, subcommand, "--", "perl", "-e", script]) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 9


@EVERY_SUBCOMMAND
def test_ignored_and_blocked_signals_are_inherited(subcommand):
    prefix = ["env", "--ignore-signal=CHLD,HUP", "--block-signal=USR2"]
    report = ["grep", "^Sig[BI]", "/proc/self/status"]
    assert run(*prefix, COMMAND, subcommand, "--", *report).stdout == run(*prefix, *report).stdout


def test_environment_is_merged():
    inherited = {"LD_PRELOAD": "libm.so.6", "BESOM_OPTIONS": "growth=50"}
    arguments = ["--page-tracking=no", "--growth", "70", "printenv", *inherited]
    preloaded, options = besom("run", *arguments, env=inherited).stdout.splitlines()
    first, second = preloaded.split(":")
    assert LIBRARY.samefile(first) and second == "libm.so.6"
    assert options == "growth=50:page_tracking='no':growth='70'"


def test_each_process_writes_its_own_file_wherever_it_goes(tmp_path):
    name = "it's a:b,c"
    script = """import os, subprocess
os.chdir("/")
forked = os.fork()
if forked:
    os.wait()
    started = subprocess.Popen(["perl", "-e1"])
    print(forked, started.pid, started.wait())
"""
    result = besom("run", f"--stats={name}", "--", "python3", "-c", script, cwd=tmp_path)
    forked, spawned, _ = result.stdout.split()
    assert set(os.listdir(tmp_path)) == {name, f"{name}.{forked}", f"{name}.{spawned}"}
    assert "heap_bytes" in json.loads((tmp_path / name).read_text())


@pytest.mark.parametrize("prefix", ["usr", "my tools", "a:b"])
def test_installed_command_finds_its_library(prefix, tmp_path):
    for folder in "bin", "lib":
        (tmp_path / prefix / folder).mkdir(parents=True)
    command = shutil.copy(COMMAND, tmp_path / prefix / "bin")
    assert "cannot find libbesom.so" in run(command, "run", "true").stderr
    shutil.copy(LIBRARY.resolve(), tmp_path / prefix / "lib")
    (tmp_path / "link").symlink_to(command)

    script = f"cd / && '{compile_program('reports_allocator')}' && printenv LD_PRELOAD"
    result = run(tmp_path / "link", "run", "sh", "-c", script)
    allocator, preloaded = result.stdout.splitlines()
    assert (allocator, result.stderr) == ("besom", "")
    assert os.path.realpath(preloaded).startswith(str(tmp_path / prefix))
    os.remove(preloaded)
