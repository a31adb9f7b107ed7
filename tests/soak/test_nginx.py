"""An ordinary user watches and steers a leaking nginx under load, and no request fails."""

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest

from doc_examples import code_blocks
from memory import MIB
from servers import free_port, is_listening
from support import COMMAND, LIBRARY, assert_success, run, started

PAGE = "docs/deploying.md"
WORKERS, CLIENTS = 4, 4
AS_USER = {"user": 65533, "group": 65533, "extra_groups": []} if os.geteuid() == 0 else {}

CONFIGURATION = """
{env}
daemon on;
worker_processes {workers};
pid nginx.pid;
events {{ }}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} reuseport;
        location / {{ return 200 $uri; }}
    }}
}}
"""


class Load:
    def __init__(self, port):
        self.port, self.answered, self.failures, self.goes_on = port, 0, [], True
        self.threads = [threading.Thread(target=self.send) for _ in range(CLIENTS)]

    def send(self):
        while self.goes_on:
            path = f"/{self.answered}"
            try:
                with contextlib.closing(
                    http.client.HTTPConnection("127.0.0.1", self.port, 120)
                ) as client:
                    client.request("GET", path)
                    assert client.getresponse().read().decode() == path
            except Exception as failure:
                self.failures.append(repr(failure))
            self.answered += 1

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self.goes_on = False
        for thread in self.threads:
            thread.join()


class Nginx:
    def __init__(self, soak):
        self.soak, self.folder, self.port = soak, soak.statistics, free_port()
        # The checkout may be closed to other users.
        self.command = shutil.copy(COMMAND, self.folder)
        self.handles = []

    def start(self):
        settings = self.folder / "nginx.conf"
        env = code_blocks(PAGE, "nginx")[0]
        settings.write_text(CONFIGURATION.format(env=env, workers=WORKERS, port=self.port))
        variables = self.soak.environment()
        variables["LD_PRELOAD"] = shutil.copy(LIBRARY, self.folder)
        variables["BESOM_OPTIONS"] += f":listen=on:log={self.folder}/besom.log"
        command = ["/usr/sbin/nginx", "-p", self.folder, "-c", settings, "-e", "error.log"]
        with started(command, variables, stdout=None, stderr=None, **AS_USER) as starter:
            assert starter.wait() == 0
            self.adopt_master()
        self.soak.wait_until(lambda: is_listening(self.port))

    def adopt_master(self, former=None):
        def written():
            with contextlib.suppress(OSError, ValueError):
                self.master = int((self.folder / "nginx.pid").read_text())
                return self.master != former

        self.soak.wait_until(written)
        self.handles.append(os.pidfd_open(self.master))
        self.soak.wait_until(lambda: len(self.workers()) == WORKERS)

    def besom(self, *arguments):
        result = run(self.command, arguments[0], self.master, *arguments[1:], **AS_USER)
        assert_success(result)
        return result.stdout

    def workers(self):
        return {
            each["pid"]: each
            for each in json.loads(self.besom("status", "--json"))["processes"][1:]
        }

    def await_each_worker(self, condition):
        self.soak.wait_until(lambda: all(map(condition, self.workers().values())))

    def stop(self):
        for handle in self.handles:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGTERM)
            os.close(handle)
        self.soak.wait_until(
            lambda: not is_listening(self.port) and not list(self.folder.glob("nginx.pid*"))
        )


@pytest.fixture
def nginx(soak):
    server = Nginx(soak)
    try:
        server.start()
        with Load(server.port) as load:
            yield server
        print(load.answered, "requests")
        assert load.failures == []
        assert not re.findall(
            r".*\[(?:alert|crit|emerg)\].*", (server.folder / "error.log").read_text()
        )
    finally:
        server.stop()


def test_operator_reads_scrapes_limits_collects_and_reloads(nginx, soak):
    nginx.await_each_worker(lambda worker: worker["reclaimed_bytes"] > 20 * MIB)
    first = nginx.workers()
    text = nginx.besom("status")
    print(text)
    assert all(re.search(rf"^  {pid} nginx ", text, re.MULTILINE) for pid in [nginx.master, *first])

    metrics = nginx.besom("status", "--prometheus")
    assert_success(run("promtool", "check", "metrics", input=metrics))
    assert len(re.findall(r"^besom_up\{.*\} 1$", metrics, re.MULTILINE)) == 1 + WORKERS

    nginx.besom("control", "limit=8M", "collect")
    limited = nginx.workers()
    for pid, worker in limited.items():
        assert worker["limit_bytes"] == 8 * MIB
        assert worker["collections_full"] > first[pid]["collections_full"]
    nginx.await_each_worker(
        lambda now: now["reclaimed_bytes"] > limited[now["pid"]]["reclaimed_bytes"] + 30 * MIB
    )
    for worker in nginx.workers().values():
        assert worker["heap_bytes"] <= 8 * MIB and worker["collections_skipped"] == 0

    os.kill(nginx.master, signal.SIGHUP)
    soak.wait_until(
        lambda: len(workers := nginx.workers()) == WORKERS and not workers.keys() & first.keys()
    )
    nginx.await_each_worker(lambda worker: worker["reclaimed_bytes"] > 20 * MIB)
    assert all(worker["limit_bytes"] == 8 * MIB for worker in nginx.workers().values())
    assert (nginx.folder / "besom.log").read_text().count("limit=8M") == 1 + WORKERS


def test_binary_upgrade_keeps_besom(nginx, soak):
    old = nginx.master
    os.kill(old, signal.SIGUSR2)
    nginx.adopt_master(former=old)
    os.kill(old, signal.SIGQUIT)
    soak.wait_until(lambda: not Path(nginx.folder / "nginx.pid.oldbin").exists())
    nginx.await_each_worker(lambda worker: worker["reclaimed_bytes"] > 0)


def test_alerts_are_valid_and_use_metrics_that_exist(nginx, tmp_path):
    (tmp_path / "rules.yml").write_text(rules := code_blocks(PAGE, "yaml")[0])
    assert_success(run("promtool", "check", "rules", tmp_path / "rules.yml"))
    nginx.besom("control", "limit=1G")
    metrics = nginx.besom("status", "--prometheus")
    assert not [name for name in re.findall(r"besom_\w+", rules) if f"\n{name}{{" not in metrics]
