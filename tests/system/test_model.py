"""The model test again, under each option that changes how the collector works."""

import pytest

from support import BUILD, assert_success, run_with_stats


@pytest.mark.parametrize(
    "options",
    [
        "stress=256K",
        "stress=256K:verify=on",
        "stress=256K:verify=on:free=ignore:page_tracking=off",
        "verify=on",
        "free=ignore",
        "page_tracking=off",
        "young=off:concurrent=off",
    ],
)
def test_exactly_the_reachable_blocks_survive(options):
    result, stats = run_with_stats(BUILD / "tests/api/model_test", options=options)
    assert_success(result)
    assert stats["collections_skipped"] == 0
    assert (stats["collections_young"] == 0) == ("young=off" in options)
