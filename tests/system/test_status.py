"""`besom status`, and the listener that answers it."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from daemons import MIB, await_that, control_address, daemon, status_of
from support import COMMAND, LIBRARY, TESTS, assert_success, besom, compile_program, run, started

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def rows(text):
    cells = (re.split(r"  +", line.strip()) for line in text.split("\n\n")[0].splitlines()[1:])
    heading = next(cells)
    return {int(row[0].split()[0]): dict(zip(heading, row)) for row in cells}


def metrics(text, pid):
    """By name, and by the value of a third label if there is one."""
    found = {}
    for family in text_string_to_metric_families(text):
        for name, labels, value, *_ in family.samples:
            if labels.pop("pid") == str(pid) and labels.pop("program"):
                found[(name, *labels.values()) if labels else name] = value
    return found


def test_json_has_the_keys_of_the_statistics_file(tmp_path):
    with daemon(f"idle=off:limit=1G:stats={tmp_path}/stats") as server:
        server.order("keep 24", "leak 100")
        server.control("collect")
        status = server.status()
        server.finish()
    final = json.loads((tmp_path / "stats").read_text())
    assert {key: status[key] for key in final if "stall" not in key} == {
        key: value for key, value in final.items() if "stall" not in key
    }
    assert 24 * MIB <= status["live_bytes"] < 26 * MIB
    assert 98 * MIB <= status["reclaimed_bytes"] <= 100 * MIB
    assert status["stall_max_us"] >= status["pause_max_us"] > 0
    assert status["limit_bytes"] == 1 << 30
    own = {key: status[key] for key in status if key not in ("processes", "unanswered")}
    assert status["processes"] == [own] and own["pid"] == server.pid


def test_asking_neither_stops_nor_forks(tmp_path):
    calls = "trace=clone,clone3,fork,tgkill,rt_tgsigqueueinfo"
    with daemon(wrapper=["strace", "-fqq", "-e", calls, "-o", tmp_path / "calls"]) as server:
        pid = server.status()["processes"][0]["pid"]
        before = (tmp_path / "calls").read_text()
        assert "clone" in before
        assert status_of(pid)["pause_count"] == 0
        assert (tmp_path / "calls").read_text() == before


def test_each_descendant_has_a_row():
    with daemon("reclaim=off") as server:
        small, large = server.order("child 2"), server.order("child 40")
        table = rows(besom("status", server.pid).stdout)
        assert list(table) == [server.pid, small, large]
        assert re.fullmatch(r"4\d\.\d MiB", table[large]["heap"])
        assert table[small]["live"] == "-" and table[small]["limit"] != ""
        assert [each["pid"] for each in server.status()["processes"]] == list(table)
        assert len(server.status("--alone")["processes"]) == 1


def test_process_that_cannot_answer_is_named_in_every_form():
    with daemon() as server:
        child = server.order("child 0")
        os.kill(child, signal.SIGSTOP)
        await_that(lambda: "State:\tT" in open(f"/proc/{child}/status").read())
        assert (
            f"{child}: acts_as_daemon is not shown: it is stopped"
            in besom("status", server.pid).stdout
        )
        (silent,) = server.status()["unanswered"]
        assert silent["pid"] == child and "stopped" in silent["failure"]
        assert metrics(besom("status", "--prometheus", server.pid).stdout, child) == {"besom_up": 0}


def test_wrapper_without_besom_leads_to_its_children():
    with daemon(wrapper=["sh", "-c", '"$@"; true', "sh"]) as server:
        status = server.status()
        assert status["failure"] == "it does not listen" and "heap_bytes" not in status
        assert [each["program"] for each in status["processes"]] == ["acts_as_daemon"]


@pytest.mark.parametrize(
    "options, way, words",
    [
        ("page_tracking=off", "forked", "has no page tracking: the option page_tracking is off"),
        ("concurrent=off", "stopped", "so pauses are long: the option concurrent is off"),
        ("page_tracking=off:fork_marking=off", "stopped", "marks with the program stopped"),
        ("reclaim=off", "brief", "so memory may grow: the option reclaim is off"),
        ("limit=32M", None, "has more live data than its limit allows"),
    ],
)
def test_way_of_marking_and_troubles_come_with_reasons(options, way, words):
    with daemon(f"idle=off:{options}") as server:
        server.order("keep 150", "leak 400")
        assert words in besom("status", server.pid).stdout
        assert way in (None, server.status()["marking"])


def test_metrics_can_be_parsed_whatever_the_program_is_called(tmp_path):
    with daemon("idle=off:limit=1G") as server:
        server.order("child 0", "keep 10", "leak 50", "name")
        server.control("collect")
        assert_success(besom("status", "--prometheus", "-o", tmp_path / "besom.prom", server.pid))
        status = server.status()
        assert "\033" not in besom("status", server.pid).stdout
    text = (tmp_path / "besom.prom").read_text()
    assert os.listdir(tmp_path) == ["besom.prom"]
    assert status["program"] == 'a"b\\\n\033[1m\\xff'
    own = metrics(text, server.pid)
    assert own["besom_live_bytes"] == status["live_bytes"]
    assert own["besom_collections_total", "full"] == status["collections_full"]
    assert own["besom_longest_pause_seconds"] == status["pause_max_us"] / 1e6
    assert own["besom_marking", status["marking"]] == 1 and own["besom_marking", "stopped"] == 0


def test_watch_redraws_with_a_chart_until_the_process_ends():
    primary, secondary = pty.openpty()
    with daemon("reclaim=off") as server:
        server.order("keep 8")
        command = [COMMAND, "status", "--watch", "--interval=10ms", server.pid]
        with started(command, stdout=secondary) as watcher:
            os.close(secondary)
            shown = b""
            while shown.count(b"\033[H") < 3:
                shown += os.read(primary, 65536)
            server.order("keep 40")
            while not re.search(rb"\d+ acts_as_daemon +[45]\d\.\d MiB.*\033\[H", shown, re.S):
                shown += os.read(primary, 65536)
            server.finish()
            with contextlib.suppress(OSError):
                while os.read(primary, 65536):
                    pass
            assert watcher.wait() == 0 and "has ended" in watcher.stderr.read()
    os.close(primary)
    chart = [
        line.split("│")[1]
        for line in shown.decode().split("\033[H")[-2].splitlines()
        if "│" in line
    ]
    assert len(chart) == 6 and chart[0].endswith("█") and chart[-1].endswith("█")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["nginx"], "'nginx' is not a process id"),
        (["999999999"], "there is no process 999999999"),
        ([], "too few arguments"),
        (["1", "--json", "--prometheus"], "but not both"),
        (["1", "--interval=1s"], "--interval needs --watch"),
        (["1", "--watch", "--interval=5"], "--interval cannot be '5'"),
    ],
)
def test_mistake_is_named(arguments, message):
    result = besom("status", *arguments)
    assert result.returncode == 125 and message in result.stderr


def test_process_that_does_not_listen_is_told_how_to():
    with daemon(listen=False) as server:
        result = besom("status", server.pid)
        assert result.returncode == 125 and "listen=on" in result.stderr


def test_impostor_at_the_address_is_not_believed():
    with daemon(listen=False) as server, socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(control_address(server.pid))
        impostor.listen()
        assert "another process answers" in besom("status", server.pid).stderr


@pytest.mark.parametrize("answer", [b"\xff\xfe", b"[]", b'{"statistics": 3}', b"{" * 100_000])
def test_garbled_answer_is_refused(answer):
    def respond():
        with contextlib.suppress(OSError), mock.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(answer)

    with socket.socket(socket.AF_UNIX) as mock:
        mock.bind(control_address(os.getpid()))
        mock.listen()
        threading.Thread(target=respond).start()
        result = besom("status", "--alone", os.getpid())
    assert result.returncode == 125 and "its answer is garbled" in result.stderr


def test_slow_dead_and_garbled_clients_hold_nothing_up():
    with daemon() as server, contextlib.ExitStack() as clients:
        for request in [b"", b"sta", b"status\n"] * 30:
            with contextlib.suppress(BrokenPipeError):  # newer ones have pushed it out
                clients.enter_context(server.connect()).sendall(request)
        for request in (b"collect\n", b"status\n"):
            with server.connect() as dead:
                dead.sendall(request)
        for request in (b"\n", b"\0\xff\n", b"x" * 128, b"limit=\n", b"stats=/x\n", b"growth=0\n"):
            with server.connect() as garbled:
                garbled.sendall(request)
                assert "refusal" in json.loads(garbled.makefile().read())
        with server.connect() as typist:
            typist.sendall(b"status\r\n")
            assert "statistics" in json.loads(typist.makefile().read())
        assert server.order("keep 4", "leak 100", "check") == 4
        assert server.status()["reclaimed_bytes"] > 0
        assert server.finish() == ""


@needs_root
def test_only_the_same_user_or_root_may_ask():
    command = shutil.copy(COMMAND, LIBRARY.parent.parent)
    with daemon() as server:
        assert server.order("user 4242") == 0
        for arguments in (["status", server.pid], ["control", server.pid, "reclaim=off"]):
            result = run(command, *arguments, user=4343)
            assert result.returncode == 125 and "only its own user or root" in result.stderr
        assert server.status()["reclaim"]
        assert_success(run(command, "control", server.pid, "reclaim=off", user=4242))
        assert not server.status()["reclaim"]


@needs_root
def test_process_in_a_container_answers_the_host(tmp_path):
    container = ["unshare", "--pid", "--net", "--fork", "--mount-proc"]
    if run(*container, "true").returncode:
        pytest.skip("needs namespaces")
    with daemon(wrapper=container) as server:
        server.order("child 0", "burst 20")
        server.control("collect")
        first, _ = server.status()["processes"]
        assert first["reclaimed_bytes"] > 19 * MIB
        assert_success(besom("snapshot", first["pid"], "-o", tmp_path / "heap"))


def test_command_that_waits_for_a_program_stands_for_it():
    with started([COMMAND, "leaks", "--", compile_program("acts_as_daemon")]) as process:
        process.stdout.readline()
        assert status_of(process.pid)["program"] == "acts_as_daemon"


def test_process_of_the_first_release_gives_snapshots_and_is_told_apart(tmp_path):
    sample = (TESTS / "samples/snapshot-format-1.snap").read_bytes()

    def listen_as_it_did():
        Path("/proc/thread-self/comm").write_text("besom listener")
        is_named.set()
        with mock.accept()[0] as connection:
            connection.sendall(sample)

    with socket.socket(socket.AF_UNIX) as mock:
        mock.bind(control_address(os.getpid()).removesuffix("/control"))
        mock.listen()
        is_named = threading.Event()
        threading.Thread(target=listen_as_it_did, daemon=True).start()
        is_named.wait()
        assert "answers only `besom snapshot`" in besom("status", "--alone", os.getpid()).stderr
        assert_success(besom("snapshot", os.getpid(), "-o", tmp_path / "heap"))
    assert (tmp_path / "heap").read_bytes() == sample


def test_child_that_is_forked_during_an_answer_gives_whole_ones():
    with daemon() as server, ThreadPoolExecutor(1) as pool:
        server.order("brood 100")
        answer = pool.submit(server.process.stdout.readline)
        while not answer.done():
            with contextlib.ExitStack() as stack:
                clients = [stack.enter_context(server.connect()) for _ in range(12)]
                for client in clients:
                    client.sendall(b"status\n")
        assert not server.status()["unanswered"]


def test_heap_leaves_out_the_pages_that_were_returned_from_among_live_blocks():
    with daemon("idle=off") as server:
        server.order("keep 60", "thin 60")
        server.control("collect")
        assert server.status()["heap_bytes"] < server.resident() < 30 * MIB


def test_process_that_is_just_starting_answers_under_its_own_name():
    late = ["sh", "-c", 'sleep "$0"; exec "$@"']
    for delay in range(0, 60, 5):
        with started([*late, delay / 1000, COMMAND, "run", "--listen", "sleep", 600]) as process:
            assert status_of(process.pid, "--alone")["program"] == "sleep"
