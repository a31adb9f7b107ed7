"""`besom audit` judges by the rules of `besom run`, even a block that is never written or freed."""

import re

import pytest

from support import LINK_SHARED, assert_success, besom, compile_program

MIB = 1 << 20
FILLING_SIZES = pytest.mark.parametrize("size", [16, 48, 256, 960])


def audit(scenario, size, *flags):
    program = compile_program("holds_by_odd_pointers", *LINK_SHARED)
    return besom("audit", *flags, "--", program, scenario, size)


def assert_caught(result, what, size, least, advice):
    assert result.returncode == 24, result.stderr
    rows = re.findall(rf"^ +(\d+) +{size} +{what} ", result.stderr, re.MULTILINE)
    assert least <= sum(map(int, rows)) <= 100, result.stderr
    assert advice in result.stderr and "besom_pin" not in result.stderr


@FILLING_SIZES
@pytest.mark.parametrize("scenario", ["malloc_ends", "realloc_ends"])
def test_pointer_past_the_end_is_a_finding_only_without_past_end(scenario, size):
    assert_success(audit(scenario, size))
    assert_caught(
        audit(scenario, size, "--past-end=off"), "held by its end", size, 98, "past_end=on"
    )


def test_end_of_the_usable_size_is_judged_too():
    assert_success(audit("usable_ends", 40))
    assert_caught(audit("usable_ends", 40, "--past-end=off"), "held by its end", 40, 98, "past_end")


@FILLING_SIZES
@pytest.mark.parametrize("flag", ["--past-end=on", "--past-end=off"])
def test_pointer_past_a_block_of_the_header_is_always_a_finding(size, flag):
    result = audit("header_ends", size, flag)
    assert_caught(result, "held by its end", size, 98, "one byte more")
    assert "past_end" not in result.stderr


@pytest.mark.parametrize("scenario", ["malloc_ends", "header_ends"])
@pytest.mark.parametrize("size", [40, 1024, 16384])
def test_pointer_past_a_block_with_a_spare_byte_is_no_finding(scenario, size):
    assert_success(audit(scenario, size, "--past-end=off"))


@pytest.mark.parametrize("scenario", ["dangling_ends", "leaks_before_live"])
def test_word_at_the_end_of_a_leak_that_means_another_block_is_no_finding(scenario):
    assert_success(audit(scenario, 48, "--past-end=off"))


@pytest.mark.parametrize(
    "scenario, size, least",
    [
        ("one_tagged", MIB, 1),
        ("many_tagged", 8 * MIB, 95),  # libc's tables can happen to point into so much
        ("tagged_beside_noise", MIB, 1),
    ],
)
def test_program_that_needs_any_tag_is_told_so(scenario, size, least):
    assert_caught(audit(scenario, size), "held with a tag", size, least, "any_tag=on")
    assert_success(audit(scenario, size, "--any-tag=on"))


@pytest.mark.parametrize("scenario, size", [("byte_tagged", MIB), ("many_tagged", 20000)])
def test_tag_that_counts_is_no_finding(scenario, size):
    assert_success(audit(scenario, size))


@pytest.mark.parametrize("size", [MIB, 64 * MIB])
def test_random_data_beside_leaks_is_no_finding(size):
    assert_success(audit("leaks_beside_noise", size))


def test_free_of_a_hidden_block_is_a_finding_even_if_it_is_ignored():
    result = besom(
        "audit", "--free=ignore", "--", compile_program("hides_pointers"), "xor", 1000, 0
    )
    assert result.returncode == 24
    assert "later freed" in result.stderr
