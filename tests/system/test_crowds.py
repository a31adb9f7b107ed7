"""What lengthens a pause besides the size of the heap."""

import re
from pathlib import Path

import pytest

from scenarios import assert_passes_quietly, figures, run_scenario

SWAP = dict(re.findall(r"Swap(Total|Free): +(\d+)", Path("/proc/meminfo").read_text()))
without_swap = pytest.mark.skipif(SWAP["Total"] != SWAP["Free"], reason="swap is in use")


def passing(scenario, options=""):
    result = run_scenario("meets_crowd", scenario, options)
    assert_passes_quietly(result)
    return figures(result)


@without_swap
@pytest.mark.parametrize("options", ["", "markers=1", "verify=on", "page_tracking=off"])
def test_large_shared_memory_keeps_blocks_without_becoming_resident(options):
    assert passing("inherits_pointers", options)["peak_mib"] < 128


@without_swap
@pytest.mark.parametrize("how", ["", "_and_discards", "_through_view", "_through_file"])
def test_pointer_stored_after_the_survey_keeps_its_block(how):
    passing(f"stores_late{how}")


def test_collections_go_on_when_no_survey_is_of_use():
    passing("keeps_writing", "page_tracking=off:fork_marking=off")


@pytest.mark.parametrize("options", ["markers=1", "markers=4", "markers=4:verify=on"])
def test_each_of_many_mappings_is_read(options):
    passing("holds_in_many_mappings", options)


@pytest.mark.parametrize("options", ["young=off", "young=off:page_tracking=off"])
def test_small_heap_is_marked_concurrently_only_if_it_is_a_long_list(options):
    assert passing("holds_long_list", options)["stopped"] == 0
    assert passing("holds_wide_table", options)["stopped"] >= 3


def test_many_small_roots_are_not_taken_for_a_long_list():
    assert passing("holds_scattered_roots", "young=off:markers=2")["stopped"] >= 3
