"""PHP's built-in server answers every request under `besom run`, across collections."""

import os
import signal
from urllib.request import ProxyHandler, build_opener

import pytest

from servers import free_port, is_listening
from support import COMMAND, HANG_SECONDS, TESTS, started

REQUESTS = 10000


# PHP frees what it allocates, so by default a collection finds nothing.
@pytest.mark.parametrize(
    "options, collections, reclaimed",
    [([], 1, 0), (["--free=ignore", "--stress=4M"], 20, 1 << 30)],
    ids=["default", "leaking"],
)
def test_server_answers_every_request(options, collections, reclaimed, soak):
    port = free_port()
    besom_run = [COMMAND, "run", *options, f"--stats={soak.statistics}/%p", "--"]
    php = ["php", "-q", "-S", f"127.0.0.1:{port}", TESTS / "soak/page.php"]
    env = {"BESOM_OPTIONS": os.environ.get("SOAK_OPTIONS", "")}
    client = build_opener(ProxyHandler({}))
    with started([*besom_run, *php], env, stdout=None, stderr=None) as server:
        soak.wait_until(lambda: server.poll() is not None or is_listening(port))
        for number in range(REQUESTS):
            with client.open(f"http://127.0.0.1:{port}/?number={number}", timeout=120) as answer:
                assert answer.read().decode() == f"{number} 1 a{number}"
        server.send_signal(signal.SIGINT)
        assert server.wait(HANG_SECONDS) == 0
    soak.assert_collected(server.pid, collections, reclaimed)
