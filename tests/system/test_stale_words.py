"""Stale words in dead frames must not keep a leak growing."""

import pytest
from support import assert_success, compile_program, run_preloaded

ALLOCATED_MIB = 488


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("arguments", [[], ["thread"]], ids=["main", "thread"])
def test_history_of_a_leaking_queue_is_reclaimed(optimisation, arguments):
    result = run_preloaded(compile_program("leaking_queue", optimisation), *arguments)
    assert_success(result)
    assert int(result.stdout) < ALLOCATED_MIB / 8
