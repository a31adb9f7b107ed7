"""HAProxy, made to leak all that it allocates, keeps flat memory inside its chroot."""

import contextlib
import http.client
import os
import select
import signal
from pathlib import Path

import pytest

from memory import assert_flat_under_load
from servers import free_port, is_listening
from support import HANG_SECONDS, started

REQUESTS_EACH_ROUND = 500

CONFIGURATION = """
global
    chroot {jail}
    user haproxy
    group haproxy
    nbthread 2
    maxconn 100
defaults
    mode http
    timeout connect 2m
    timeout client 2m
    timeout server 2m
listen proxy
    bind 127.0.0.1:{port}
    server origin 127.0.0.1:{origin_port}
frontend origin
    bind 127.0.0.1:{origin_port}
    http-request return status 200 content-type text/plain lf-string "%[path]"
"""

# Otherwise its pools keep what it frees, and little would leak.
WITHOUT_POOLS = "-dMno-cache,no-global"


def send_requests(port):
    for number in range(REQUESTS_EACH_ROUND):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 120)) as connection:
            connection.request("GET", f"/{number}")
            assert connection.getresponse().read().decode() == f"/{number}"


def find_worker(mode, starter, pid_file, soak):
    if mode == "-D":
        assert starter.wait(HANG_SECONDS) == 0
        return int(pid_file.read_text())
    children = Path(f"/proc/{starter.pid}/task/{starter.pid}/children")
    soak.wait_until(lambda: starter.poll() is not None or children.read_text())
    return int(children.read_text())


@contextlib.contextmanager
def ending(process):
    """A daemon is nobody's child, and is in a session of its own."""
    handle = os.pidfd_open(process)
    try:
        yield
        signal.pidfd_send_signal(handle, signal.SIGUSR1)
        assert select.select([handle], [], [], HANG_SECONDS)[0], "hung"
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
@pytest.mark.parametrize("mode", ["-D", "-W"], ids=["daemon", "master-worker"])
def test_memory_stays_flat_in_the_chroot(mode, soak, tmp_path):
    jail, pid_file, port = tmp_path / "jail", tmp_path / "pid", free_port()
    statistics_in_jail = jail / soak.statistics.relative_to("/")
    statistics_in_jail.mkdir(parents=True)
    statistics_in_jail.chmod(0o1777)
    settings = tmp_path / "haproxy.cfg"
    settings.write_text(CONFIGURATION.format(jail=jail, port=port, origin_port=free_port()))
    command = ["/usr/sbin/haproxy", mode, WITHOUT_POOLS, "-f", settings, "-p", pid_file]

    with started(command, soak.environment(), stdout=None, stderr=None) as starter:
        soak.wait_until(lambda: starter.poll() or is_listening(port))
        worker = find_worker(mode, starter, pid_file, soak)
        with ending(worker):
            peak = assert_flat_under_load(worker, lambda: send_requests(port))
            assert os.readlink(f"/proc/{worker}/root") == str(jail)
    soak.assert_collected(worker, at_least=20, reclaimed=5 * peak, folder=statistics_in_jail)
