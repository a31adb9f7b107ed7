"""What decides that a collection is due, and that marking is over."""

import pytest
from support import LINK_SHARED, assert_success, compile_program, run, run_preloaded


@pytest.mark.parametrize("options", ["", "limit=128M"])
def test_freeing_an_untouched_block_brings_the_next_collection_forward(options):
    result = run_preloaded(compile_program("leaks_after_sparse_block"), options=options)
    assert_success(result)
    assert int(result.stdout) < 128


@pytest.mark.parametrize("markers", [2, 4])
def test_marking_ends_only_when_every_marker_has_finished(markers):
    program = compile_program("marks_in_parallel", *LINK_SHARED)
    assert_success(run(program, env={"BESOM_OPTIONS": f"markers={markers}:concurrent=off"}))
