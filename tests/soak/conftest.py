"""Running a real program under frequent collections, and proving afterwards that they happened."""

import contextlib
import json
import os
import socket
import tempfile
import time
from pathlib import Path

import pytest

from support import HANG_SECONDS, LIBRARY, started


class Soak:
    def __init__(self, folder):
        self.statistics = folder

    def environment(self, stress):
        options = f"free=ignore:stress={stress}:{os.environ.get('SOAK_OPTIONS', '')}"
        return {"LD_PRELOAD": LIBRARY, "BESOM_OPTIONS": f"{options}:stats='{self.statistics}/%p'"}

    @contextlib.contextmanager
    def server(self, command, stress):
        """Yields the port, which stands as {port} in the command. Stops the server by SIGTERM."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [str(word).replace("{port}", str(port)) for word in command]
        # The server's messages go where pytest shows them after a failure.
        with started(command, self.environment(stress), stdout=None, stderr=None) as process:
            self.wait_until(lambda: process.poll() is not None or is_listening(port))
            yield port
            process.terminate()
            assert process.wait(HANG_SECONDS) == 0
        self.assert_collected(process.pid, at_least=20)

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "hung"
            time.sleep(0.05)

    def assert_collected(self, process, at_least):
        statistics = json.loads((self.statistics / str(process)).read_text())
        assert statistics["collections_full"] + statistics["collections_young"] >= at_least
        assert statistics["reclaimed_bytes"] > 0
        assert statistics["collections_skipped"] == 0


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def soak():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)  # some of the programs change their user
        yield Soak(Path(folder))
