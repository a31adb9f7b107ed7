"""The parts of docs/deploying.md that are not commands. tests/soak/test_nginx.py has the rest."""

import json
import os
import re
from pathlib import Path

import pytest

from confinement import HARDENED, as_unit, confined
from daemons import MIB, Daemon, daemon, status_of
from doc_examples import code_blocks
from support import COMMAND, ROOT, assert_success, compile_program, run, started

PAGE = "docs/deploying.md"


def settings_of_drop_in(key):
    return re.findall(rf"^{key}=(.*)", code_blocks(PAGE, "ini")[0], re.MULTILINE)


def test_systemd_accepts_the_drop_in(tmp_path):
    (tmp_path / "server.service").write_text("[Service]\nExecStart=/bin/true\n")
    (tmp_path / "server.service.d").mkdir()
    drop_in = tmp_path / "server.service.d/override.conf"
    drop_in.write_text(code_blocks(PAGE, "ini")[0] + "Nonsense=1\n")
    result = run("systemd-analyze", "verify", tmp_path / "server.service")
    complaints = [line for line in result.stderr.splitlines() if "server.service" in line]
    assert len(complaints) == 1 and "Nonsense" in complaints[0]


def test_drop_ins_options_work_under_a_hardened_units_filter():
    variables = dict(entry.split("=", 1) for entry in settings_of_drop_in("Environment"))
    unit = as_unit(HARDENED + settings_of_drop_in("SystemCallFilter"))
    with daemon(variables["BESOM_OPTIONS"], wrapper=unit) as server:
        server.order("keep 40", "burst 40")
        server.control("collect")
        assert server.status()["reclaimed_bytes"] > 39 << 20
        assert "started in acts_as_daemon" in server.finish()


def test_command_of_the_dockerfile_works_as_process_1(tmp_path):
    namespaces = ["--pid", "--net", "--mount"]
    container = ["unshare", *namespaces, "--fork", "--mount-proc"]
    if run(*container, "true").returncode:
        pytest.skip("needs namespaces")
    command = json.loads(code_blocks(PAGE, "dockerfile")[0].partition("CMD ")[2])
    (tmp_path / "besom").symlink_to(COMMAND)
    (tmp_path / "server").symlink_to(compile_program("acts_as_daemon"))
    path = {"PATH": f"{tmp_path}:{os.defpath}"}
    confinement = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *confined("container")]
    with started([*container, *confinement, *command], env=path) as process:
        server = Daemon(process)
        first = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())

        def ask_inside(*arguments):
            entry = ["nsenter", f"--target={first}", *namespaces, *confinement]
            result = run(*entry, "besom", *arguments, env=path)
            assert_success(result)
            return result.stdout

        server.order("keep 40", "burst 40")
        assert "1 server: reclaimed" in ask_inside("control", 1, "collect")
        assert "1: marks in a forked twin" in ask_inside("status", 1)
        assert status_of(first)["reclaimed_bytes"] > 39 * MIB
        assert server.order("check") == 40
        assert "process 1: version" in server.finish()


def test_table_has_every_call_that_a_server_may_make():
    source = (ROOT / "lib/os/sandbox.c").read_text()
    calls = re.findall(
        r"^    (?:PLAIN|CALL)\((?!PROFILE|\w*AUDIT|HUNT)\w+, (\w+)", source, re.MULTILINE
    )
    table = (ROOT / PAGE).read_text().partition("## System calls")[2]
    assert len(calls) > 50 and not [call for call in calls if f"`{call}`" not in table]


def test_table_has_every_program_of_the_soak():
    table = (ROOT / PAGE).read_text().partition("## Programs that have been run")[2].lower()
    programs = {path.stem.split("_")[1] for path in ROOT.glob("tests/soak/test_*.py")}
    assert "nginx" in programs and not [name for name in programs if name not in table]
