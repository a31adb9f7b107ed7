"""Runs the cmocka programs in unit/ and api/: plainly, under UBSan, and under memcheck."""

import pytest

from support import BUILD, TESTS, UBSAN_BUILD, assert_success, run

MEMCHECK = [
    "valgrind",
    "--quiet",
    "--error-exitcode=99",
    "--fair-sched=yes",
    "--soname-synonyms=somalloc=nouserintercepts",  # keeps Besom's malloc in place
]


def programs_in(folder):
    return [f"{folder}/{source.stem}" for source in sorted((TESTS / folder).glob("*_test.c"))]


@pytest.mark.parametrize("build", [BUILD, UBSAN_BUILD], ids=["plain", "ubsan"])
@pytest.mark.parametrize("program", programs_in("unit") + programs_in("api"))
def test_program_passes(program, build):
    assert_success(run(build / "tests" / program))


@pytest.mark.parametrize("program", programs_in("unit"))
def test_program_is_clean_under_memcheck(program):
    assert_success(run(*MEMCHECK, BUILD / "tests" / program, timeout=300))
