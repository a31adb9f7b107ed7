"""Limits and missing resources, injected from outside the library; and the pacing options."""

import re

import pytest

from scenarios import assert_passes, assert_passes_quietly, figures, run_scenario

KIB_PER_MIB = 1024


def meet_limit(scenario, options="", **keywords):
    return run_scenario("meets_limits", scenario, options, **keywords)


def measure(scenario, options=""):
    result = meet_limit(scenario, options)
    assert_passes_quietly(result)
    return figures(result)


def test_limit_keeps_memory_below_what_growth_would_allow():
    assert measure("steady_leak", "young=off:growth=400:limit=off")["peak_kib"] > 96 * KIB_PER_MIB
    assert measure("steady_leak", "young=off:growth=400:limit=64M")["peak_kib"] < 64 * KIB_PER_MIB


def test_limit_below_the_live_data_is_soft():
    assert measure("steady_leak", "limit=8M")["peak_kib"] < 48 * KIB_PER_MIB


def test_growth_trades_memory_for_collections():
    low, high = (measure("steady_leak", f"young=off:growth={percent}") for percent in (25, 200))
    assert low["full"] > 3 * high["full"] > 0
    assert low["peak_kib"] + 16 * KIB_PER_MIB < high["peak_kib"]


def test_stress_collects_as_often_as_it_says():
    assert measure("small_leak")["collections"] <= 1
    assert 32 <= measure("small_leak", "stress=64K")["collections"] <= 96


def test_stress_poisons_what_is_reclaimed():
    assert measure("read_reclaimed_block")["poisoned_percent"] == 0
    assert measure("read_reclaimed_block", "stress=1M")["poisoned_percent"] == 100


def test_free_pages_among_stragglers_make_room_for_another_size():
    assert measure("sizes_shift")["resident_kib"] < 80 * KIB_PER_MIB


@pytest.mark.parametrize("end", ["freed", "collected"])
@pytest.mark.parametrize("size", ["small", "large"])
def test_most_of_a_peak_of_128_mib_goes_back_to_the_os(size, end):
    assert measure(f"peak_of_{size}_blocks_{end}")["resident_kib"] < 32 * KIB_PER_MIB


@pytest.mark.parametrize("scenario", ["address_space_limited", "data_limited", "mapping_fails"])
def test_exhaustion_gives_enomem_and_a_collection_ends_it(scenario):
    assert_passes(meet_limit(scenario))


def test_blocks_come_zeroed_when_memory_cannot_be_given_back():
    assert_passes_quietly(meet_limit("releasing_fails"))


def test_marking_is_complete_when_its_stack_cannot_grow(tmp_path):
    log = tmp_path / "calls"
    strace = ["strace", "--failed-only", "-e", "trace=mmap,mprotect", "-o", log]
    assert_passes_quietly(meet_limit("mark_stack_cannot_grow", "markers=1", under=strace))
    assert log.read_text().count("ENOMEM") > 10, "the stack never had to grow"


def test_skips_are_counted_and_warned_of_once_and_collection_resumes():
    result = meet_limit("no_proc")
    assert_passes(result)
    assert figures(result)["skipped"] > 2
    assert re.fullmatch("besom: a collection was skipped.*\n", result.stderr)
