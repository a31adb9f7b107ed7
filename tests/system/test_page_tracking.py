"""Young collections of plain blocks, with page tracking working, off, forbidden and lost."""

import pytest

from scenarios import (
    assert_passes,
    assert_passes_quietly,
    figures,
    require_page_tracking,
    run_scenario,
)
from support import BUILD, run_preloaded, run_with_stats

PLACES = 3  # small blocks, a large block and a mapping

# Otherwise the heap is tracked only while the pacer finds young collections worth their cost.
ALWAYS_TRACK = "stress=1G"


def tracked_places(scenario, options=""):
    result = run_scenario("writes_old_pages", scenario, f"{ALWAYS_TRACK}:{options}")
    assert_passes(result)
    assert all("uses io_uring" in line for line in result.stderr.splitlines())
    return figures(result)["tracked"]


@pytest.mark.parametrize("scenario", ["nothing", "first:close_descriptors"])
def test_stores_are_found_through_written_pages(scenario):
    require_page_tracking()
    assert tracked_places(scenario) == PLACES


def test_stores_are_found_with_tracking_switched_off():
    assert tracked_places("nothing", "page_tracking=off") == 0


@pytest.mark.parametrize("what", ["userfaultfd", "pagemap_scan", "every_ioctl"])
def test_stores_are_found_with_tracking_forbidden(what):
    assert tracked_places(f"first:forbid_{what}") == 0


@pytest.mark.parametrize("options", ["", "verify=on"])
@pytest.mark.parametrize(
    "upset",
    [
        "forbid_pagemap_scan",
        "forbid_every_ioctl",
        "forbid_reading_by_copy",
        "close_descriptors",
        "close_descriptors_for_good",
        "reuse_descriptors",
        "drop_privileges",
        "drop_privileges_and_descriptors",
        "fork_a_child",
        "fork_a_child_without_handlers",
        "move_the_mapping",
        "register_a_fixed_buffer",
    ],
)
def test_stores_are_found_when_tracking_is_upset_on_the_way(upset, options):
    require_page_tracking()
    assert tracked_places(upset, options) == PLACES


@pytest.mark.parametrize("case", ["pointer_across_pages", "mapping_guard_region"])
def test_case_passes_with_the_heap_tracked_throughout(case):
    assert_passes_quietly(run_preloaded(BUILD / "tests/cases" / case, options=ALWAYS_TRACK))


@pytest.mark.parametrize("tracking", ["on", "off"])
def test_unmodified_program_gets_young_collections(tracking):
    case = BUILD / "tests/cases/heap_read_into_old"
    result, stats = run_with_stats(case, options=f"page_tracking={tracking}")
    assert_passes_quietly(result)
    assert stats["collections_young"] > 0
