"""Settings for the whole test run."""

import os
import resource
import signal

import pytest

pytest.register_assert_rewrite("memory", "support")

# Many tests crash a program on purpose.
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

# Besom, Valgrind and gdb would ask the developer's servers about the tests' programs.
os.environ.pop("DEBUGINFOD_URLS", None)

# A run in the background starts with these ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: left to `make platforms`")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, []))
            for outcome in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
