"""mallopt, and pages that the program locks, seals or leaves untouched."""

import pytest

from scenarios import assert_passes_quietly, figures, run_scenario


@pytest.mark.parametrize(
    "scenario",
    [
        "free_with_a_locked_page",
        "free_small_blocks_with_a_locked_page",
        "free_with_a_sealed_page",
        "collect_beside_sealed_guards",
        "grow_many_sparse_blocks",
    ],
)
def test_memory_stays_small(scenario):
    result = run_scenario("tunes_memory", scenario)
    assert_passes_quietly(result)
    assert figures(result)["resident_kib"] < 48 * 1024


@pytest.mark.parametrize("setting", ["mmap_threshold", "trim_threshold", "top_pad", "perturb"])
def test_mallopt_is_honoured(setting):
    assert_passes_quietly(run_scenario("tunes_memory", setting))


def test_aligned_alloc_accepts_what_this_libc_accepts():
    assert_passes_quietly(run_scenario("tunes_memory", "odd_alignments"))
