"""A running acts_as_daemon.c, and the ways in which an operator talks to it."""

import contextlib
import json
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import HANG_SECONDS, LIBRARY, assert_success, besom, compile_program, started

MIB = 1 << 20


class Daemon:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        assert process.stdout.readline() == "0\n", process.stderr.read()

    def order(self, *lines):
        for line in lines:
            self.process.stdin.write(line + "\n")
            self.process.stdin.flush()
            answer = self.process.stdout.readline()
            assert answer, f"status {self.process.wait()}\n{self.process.stderr.read()}"
        return int(answer)

    def status(self, *flags):
        return status_of(self.pid, *flags)

    def control(self, *orders):
        result = besom("control", self.pid, *orders)
        assert_success(result)
        return result.stdout

    def resident(self):
        text = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", text)[1]) << 10

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(control_address(self.pid))
        connection.settimeout(HANG_SECONDS)
        return connection

    def ask(self, request):
        with self.connect() as connection:
            connection.sendall(request.encode() + b"\n")
            return json.load(connection.makefile())

    def answer_under_orders(self):
        """Its next answer. Until then it is told to collect, again and again."""
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(self.process.stdout.readline)
            try:
                await_that(lambda: self.ask("collect") and answer.done())
            finally:
                if not answer.done():
                    os.killpg(self.pid, signal.SIGKILL)
        return int(answer.result())

    def finish(self):
        """Returns what it wrote to standard error."""
        _, errors = self.process.communicate(timeout=HANG_SECONDS)
        assert self.process.returncode == 0, errors
        return errors


def control_address(pid):
    return f"\0besom/{os.stat('/proc/self/ns/pid').st_ino}/{pid}/control"


def status_of(pid, *flags):
    result = besom("status", "--json", pid, *flags)
    assert_success(result)
    return json.loads(result.stdout)


@contextlib.contextmanager
def daemon(options="", wrapper=(), listen=True, **popen):
    settings = [
        f"LD_PRELOAD={LIBRARY}",
        f"BESOM_OPTIONS=listen={'on' if listen else 'off'}:{options}",
    ]
    with started(
        [*wrapper, "env", *settings, compile_program("acts_as_daemon")], **popen
    ) as process:
        yield Daemon(process)


def await_that(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
