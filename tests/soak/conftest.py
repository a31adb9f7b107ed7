"""Running a real program under frequent collections, and proving afterwards that they happened."""

import contextlib
import json
import os
import tempfile
import time
from pathlib import Path

import pytest

from servers import free_port, is_listening
from support import HANG_SECONDS, LIBRARY, started


class Soak:
    def __init__(self, folder):
        self.statistics = folder

    def environment(self, stress=None):
        """Nothing is freed. Without `stress`, collections come when they would for a user."""
        options = ["free=ignore", *([f"stress={stress}"] if stress else [])]
        options += [os.environ.get("SOAK_OPTIONS", ""), f"stats='{self.statistics}/%p'"]
        return {"LD_PRELOAD": LIBRARY, "BESOM_OPTIONS": ":".join(options)}

    @contextlib.contextmanager
    def server(self, command, stress=None, under=()):
        """Yields the port, which stands as {port} in the command. Stops the server by SIGTERM.

        `under` is a command to put in front, which runs without Besom."""
        port = free_port()
        preload = [f"{name}={value}" for name, value in self.environment(stress).items()]
        command = [str(word).replace("{port}", str(port)) for word in command]
        # The server's messages go where pytest shows them after a failure.
        with started([*under, "env", *preload, *command], stdout=None, stderr=None) as process:
            self.wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.returncode is None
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

    def assert_collected(self, process, at_least, reclaimed=1, folder=None):
        statistics = json.loads(((folder or self.statistics) / str(process)).read_text())
        print(statistics)
        assert statistics["collections_full"] + statistics["collections_young"] >= at_least
        assert statistics["reclaimed_bytes"] >= reclaimed
        assert statistics["collections_skipped"] == 0


@pytest.fixture
def soak():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)  # some of the programs change their user
        yield Soak(Path(folder))
