"""Pointers one past the end, tags and random data: who pays for them, and the options."""

import json

import pytest

from scenarios import assert_passes_quietly, figures, run_scenario
from support import BUILD, besom, compile_program, run_preloaded

KIB_PER_MIB = 1024


def measure(scenario, options=""):
    result = run_scenario("points_ambiguously", scenario, options)
    assert_passes_quietly(result)
    return figures(result)


def test_program_that_does_not_leak_is_never_padded():
    found = measure("keep_everything")
    assert found["spacing"] == 32
    assert found["peak_kib"] < 80 * KIB_PER_MIB


@pytest.mark.parametrize("scenario", ["leak_stacks", "leak_queues"])
def test_leaked_lists_are_reclaimed_without_padding(scenario):
    found = measure(scenario)
    assert found["spacing"] == 32
    assert found["peak_kib"] < 32 * KIB_PER_MIB


def test_size_is_padded_once_neighbours_hold_garbage():
    found = measure("leak_chained_neighbours")
    assert found["spacing"] == 48
    assert found["peak_kib"] < 48 * KIB_PER_MIB


def test_a_round_of_garbage_held_in_doubt_does_not_double_a_small_heap():
    assert measure("hold_one_round")["peak_kib"] < 16 * KIB_PER_MIB


def test_tighter_rule_loses_a_block_that_only_its_end_holds():
    case = BUILD / "tests/cases/pointer_past_end_in_heap"
    assert "was overwritten" in run_preloaded(case, options="past_end=off").stderr


@pytest.mark.parametrize("size", [64, 100000, 16 << 20])
def test_random_contents_cost_little_more_than_constant_ones(size):
    constant, random = (measure(f"{form}:{size}")["peak_kib"] for form in ("constant", "random"))
    assert random <= 1.25 * constant


def test_any_tag_lets_random_data_keep_large_leaks():
    narrow, wide = (measure(f"random:{32 << 20}", f"any_tag={on}") for on in ("off", "on"))
    assert wide["peak_kib"] > 1.5 * narrow["peak_kib"]


def test_large_leaks_are_reported_beside_random_data():
    result = besom("leaks", "--json=/dev/stdout", "--", compile_program("leaks_beside_noise"))
    assert result.returncode == 23
    assert sum(site["blocks"] for site in json.loads(result.stdout)["sites"]) >= 17
