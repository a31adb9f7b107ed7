"""Debug files come from the servers in DEBUGINFOD_URLS, which here are only ever on loopback."""

import http.server
import json
import os
import re
import socket
import threading

import pytest
from test_symbols import NAMELESS, WHOLE, build

from support import COMMAND, assert_success, besom, environment, run, run_preloaded


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "--notes", path).stdout)[1]


def settings(url, tmp_path):
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "*"}


def first_stack(report):
    stack = json.loads(report.read_text())["sites"][0]["stack"]
    return [(frame["function"], frame["file"], frame["line"]) for frame in stack]


@pytest.fixture
def server(tmp_path):
    """Answers as debuginfod does, and keeps the requests."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            server.requests.append(path)
            return str(server.files.get(path, tmp_path / "none"))

    def hunt(*arguments, url=None):
        env = settings("http://%s:%d" % server.server_address if url is None else url, tmp_path)
        result = besom("leaks", "--json", tmp_path / "report", *arguments, env=env)
        assert result.returncode == 23, result.stderr
        return first_stack(tmp_path / "report"), result.stderr

    def offer(debug_file, as_if=None):
        server.files[f"/buildid/{build_id(as_if or debug_file)}/debuginfo"] = debug_file

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.files, server.hunt, server.offer = [], {}, hunt, offer
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def stripped(tmp_path):
    """Its debug information is in served/program."""
    (tmp_path / "served").mkdir()
    assert_success(run("strip", build(tmp_path / "served/program"), "-o", tmp_path / "stripped"))
    return tmp_path / "stripped"


def test_no_test_inherits_a_server():
    assert "DEBUGINFOD_URLS" not in {**os.environ, **environment()}


def test_the_real_server_names_a_stripped_program(tmp_path, stripped):
    # It listens on every interface, so it gets a network that has nothing but loopback.
    # Given the variable, it would pass what it lacks on to itself.
    private = ["unshare", "--map-root-user", "--net"]
    if run(*private, "true").returncode:
        pytest.skip("there are no network namespaces")
    script = """
        ip link set lo up || exit
        env -u DEBUGINFOD_URLS debuginfod -p 8002 -d :memory: -c 1 -F served >log 2>&1 &
        until debuginfod-find debuginfo stripped >/dev/null 2>&1; do
            kill -0 $! && rm -rf cache && sleep 0.1 || exit
        done
        rm -rf cache
        "$0" leaks --json report -- ./stripped
        status=$? && kill $! && exit $status
    """
    env = settings("http://127.0.0.1:8002", tmp_path)
    result = run(*private, "sh", "-c", script, COMMAND, env=env, cwd=tmp_path)
    assert result.returncode == 23, result.stderr + (tmp_path / "log").read_text()
    assert first_stack(tmp_path / "report")[:5] == WHOLE


def test_a_file_is_asked_for_once_and_only_if_it_is_needed(server, tmp_path, stripped):
    server.offer(tmp_path / "served/program")
    assert server.hunt("--", tmp_path / "served/program")[0][:5] == WHOLE
    assert server.hunt("--", stripped, url="")[0][:3] == [NAMELESS] * 3
    assert not set(server.files) & set(server.requests)
    for _ in range(2):
        stack, said = server.hunt("--", stripped)
        assert stack[:5] == WHOLE and "besom: " not in said
    assert server.requests.count(*server.files) == 1


def test_a_program_that_has_gone_gets_its_names_from_the_server(server, tmp_path, stripped):
    server.offer(tmp_path / "served/program")
    assert_success(run_preloaded(stripped, options=f"snapshot='{tmp_path}/snapshot'"))
    stripped.unlink()
    stack, said = server.hunt(tmp_path / "snapshot")
    assert stack[:5] == WHOLE and not said


def test_the_file_that_dwz_shares_is_fetched_too(server, tmp_path, stripped):
    served, common = tmp_path / "served/program", tmp_path / "common"
    other = build(tmp_path / "other", "-DENTRY=other")
    assert_success(run("dwz", "-m", common, "-M", "/nowhere/common", served, other))
    server.offer(served)
    server.offer(common)
    stack, said = server.hunt("--", stripped)
    assert stack[:5] == WHOLE and "besom: " not in said


@pytest.mark.parametrize("answer", ["not found", "another build"])
def test_a_server_without_that_build_gives_no_names(server, tmp_path, stripped, answer):
    if answer == "another build":
        server.offer(build(tmp_path / "other", "-DENTRY=other"), as_if=stripped)
    stack, said = server.hunt("--", stripped)
    assert stack[:3] == [NAMELESS] * 3 and "DEBUGINFOD_URLS" not in said
    assert f"/buildid/{build_id(stripped)}/debuginfo" in server.requests


def test_a_server_that_is_down_gives_one_warning(server, stripped):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        _, said = server.hunt("--", stripped, url="http://%s:%d" % deaf.getsockname())
    assert said.count("no names from DEBUGINFOD_URLS: Connection refused") == 1
