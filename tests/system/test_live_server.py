"""`heap-lab --serve`: whom it answers, and that serving leaves the heap alone."""

import concurrent.futures
import json
import socket
from pathlib import Path

import pytest

from heap_model import Heap
from live_lab import LAB, served
from support import assert_success, run


@pytest.fixture(scope="module")
def lab():
    with served() as server:
        server.send("new")
        yield server
        assert server.history() == ["new"]


def test_it_listens_on_loopback_alone(lab):
    tables = Path("/proc/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{lab.port:04X}")]
    assert listening == [f"0100007F:{lab.port:04X}"]


@pytest.mark.parametrize("route", ["GET /", "GET /page", "POST /command", "GET /missing"])
@pytest.mark.parametrize("query", ["", "?token", "?token=", "?token=TOKEN0", "?token=" + "0" * 32])
def test_request_without_the_token_is_refused(lab, route, query):
    response = lab.request(*(route + query).split(), "clear")
    assert response.status == 403 and "token is missing or wrong" in response.text


@pytest.mark.parametrize(
    "header, value",
    [
        ("Host", "lab.invalid:PORT"),
        ("Host", "127.0.0.1.lab.invalid:PORT"),
        ("Host", "127.0.0.1:PORT0"),
        ("Host", "127.0.0.1"),
        ("Host", ""),
        ("Origin", "http://lab.invalid:PORT"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_request_that_names_another_site_is_refused(lab, header, value):
    headers = {header: value.replace("PORT", str(lab.port))}
    assert lab.request("POST", "/command?token=TOKEN", "clear", headers).status == 403


def test_page_is_served_under_either_name_and_is_not_kept_or_framed(lab):
    for name in "127.0.0.1", "LocalHost":
        response = lab.request("GET", "/?token=TOKEN", headers={"Host": f"{name}:{lab.port}"})
        assert response.status == 200 and response.text.startswith("<!doctype html>")
    assert response.getheader("Cache-Control") == "no-store"
    assert response.getheader("X-Frame-Options") == "DENY"


@pytest.mark.parametrize(
    "headers, status",
    [
        ({"Content-Length": "4097"}, 413),
        ({"Content-Length": str(2**40)}, 413),
        ({"Transfer-Encoding": "chunked"}, 411),
    ],
)
def test_oversized_request_is_refused_before_its_body_is_sent(lab, headers, status):
    assert lab.request("POST", "/command?token=TOKEN", None, headers).status == status


def test_oversized_headers_are_refused(lab):
    response = lab.request("GET", "/?token=TOKEN", headers={"Padding": "x" * 33000})
    assert response.status == 431


def test_command_is_one_line_up_to_the_limit(lab):
    for body in "clear\nclear", "\nclear", "clear\rclear", "clear\0":
        assert lab.request("POST", "/command?token=TOKEN", body).status == 400
    assert "complaint" not in lab.send("#" * 4096)
    assert lab.send(b"\xff\r\n")["complaint"].endswith('found "\\xff"')
    assert lab.request("GET", "/command?token=TOKEN", "clear").status == 404


def test_page_cannot_write_a_file_or_end_the_lab(lab, tmp_path):
    assert "only in a terminal" in lab.send(f"save {tmp_path}/lab.json")["complaint"]
    assert "complaint" in lab.send("quit") and not list(tmp_path.iterdir())


def test_stalled_client_holds_up_nobody(lab):
    with lab.connect() as stalled:
        stalled.request("POST", f"/command?token={lab.token}", "clear", {"Content-Length": "9"})
        assert lab.history() == ["new"]


def test_served_lab_takes_the_very_steps_that_a_script_does(tmp_path):
    script = ["preset teaching 5 200", "collect young", "cycle 9", "unroot 0", "collect counts"]
    script += ["undo", "auto 150 young", "new 30", "collect full"]
    assert_success(run(LAB, "-o", tmp_path / "script.json", input="\n".join(script)))
    with served() as server, concurrent.futures.ThreadPoolExecutor(3) as others:
        for command in script:
            pages = [others.submit(server.request, "GET", "/?token=TOKEN") for _ in range(3)]
            answer = server.send(command)
            assert [page.result().status for page in pages] == [200] * 3
        assert "microhttpd" not in Path(f"/proc/{server.process.pid}/maps").read_text()
    assert answer == json.loads((tmp_path / "script.json").read_text())
    heap = Heap()
    for command in answer["commands"]:
        heap.play(command["steps"])
    assert heap.blocks == set()


def test_lab_starts_from_files_saves_as_it_goes_and_takes_its_server_with_it(lab, tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    path = folder / "lab.json"
    assert_success(run(LAB, "-o", path, input="preset four"))
    (tmp_path / "more.lab").write_text("new\n")
    with served(path, tmp_path / "more.lab", "-o", path) as server:
        assert server.token != lab.token
        assert server.send("root 5") == json.loads(path.read_text())
        assert server.history() == ["preset four", "new", "root 5"]
        folder.rename(tmp_path / "moved")
        assert f"cannot write {path}" in server.send("new")["complaint"]
        server.process.kill()
        server.process.stdout.read()  # it ends when the server has


def test_only_looking_leaves_an_earlier_recording_alone(tmp_path):
    path = tmp_path / "lab.json"
    assert_success(run(LAB, "-o", path, input="preset four"))
    before = path.read_text()
    with served("-o", path) as server:
        assert server.history() == [] and "complaint" in server.send("undo")
    assert path.read_text() == before


def test_port_can_be_chosen_unless_it_is_taken(lab):
    result = run(LAB, "--serve", "--port", lab.port)
    assert result.returncode == 1 and f"{lab.port}: Address already in use" in result.stderr
    # Bound but not listening, it is kept from other tests and can still be shared.
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        with served("--port", reserved.getsockname()[1]) as server:
            assert (server.port, server.history()) == (reserved.getsockname()[1], [])
