"""Besom checks what it knows of glibc's thread descriptors, and does without if that is wrong."""

import re
import struct
from pathlib import Path

import pytest

from snapshots import leaks, totals
from support import BUILD, LINK_SHARED, assert_success, compile_program, run, run_preloaded

WARNING = r"besom: the threads of glibc [\d.]+ are not laid out as expected"


def libc_path():
    return Path(re.search(r"libc\.so\.6 => (\S+)", run("ldd", "/bin/sh").stdout)[1])


def without_symbol(image):
    return image.replace(b"_thread_db_sizeof_pthread\0", b"_thread_db_sizeof_PTHREAD\0")


def with_number(symbol, index, number):
    """These symbols are constants, in a segment whose addresses are its offsets in the file."""

    def change(image):
        symbols = run("nm", "--dynamic", libc_path()).stdout
        at = int(re.search(rf"(\w+) R {symbol}@", symbols)[1], 16) + 4 * index
        return image[:at] + struct.pack("<I", number) + image[at + 4 :]

    return change


CHANGES = {
    "nothing published": without_symbol,
    "id elsewhere": with_number("_thread_db_pthread_tid", 2, 64),
    "state of another width": with_number("_thread_db_pthread_cancelhandling", 0, 64),
    "no stack in it": with_number("_thread_db_sizeof_pthread", 0, 1024),
}


@pytest.fixture(params=CHANGES)
def strange_libc(request, tmp_path):
    """The environment for a copy of libc that describes its threads wrongly."""
    (tmp_path / "libc.so.6").write_bytes(CHANGES[request.param](libc_path().read_bytes()))
    return {"LD_LIBRARY_PATH": tmp_path}


def test_this_glibc_is_understood():
    result = run_preloaded(BUILD / "tests/cases/root_stacks")
    assert (result.returncode, result.stderr) == (0, "")


def test_strange_glibc_is_mentioned_once_and_stacks_are_still_roots(strange_libc):
    result = run_preloaded(BUILD / "tests/cases/root_stacks", env=strange_libc)
    assert_success(result)
    assert re.fullmatch(f"{WARNING}.*\n", result.stderr)


def test_strange_glibc_costs_a_single_thread_nothing(strange_libc):
    result = run(compile_program("leaking_queue", "-O2", *LINK_SHARED), env=strange_libc)
    assert (result.returncode, result.stderr) == (0, "")
    assert int(result.stdout) < 64


def test_report_on_strange_glibc_warns_and_calls_nothing_reachable_lost(strange_libc):
    result = leaks("--", compile_program("leaks_in_steps", "-O2"), "cache", env=strange_libc)
    assert re.search(WARNING, result.stderr)
    assert totals(result.report) == (0, 0)
