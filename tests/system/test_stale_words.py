"""Stale words in dead frames must neither keep a leak growing nor raise a false alarm."""

import pytest
from support import LINK_SHARED, assert_success, besom, compile_program, run_preloaded

ALLOCATED_MIB = 488


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("arguments", [[], ["thread"]], ids=["main", "thread"])
def test_history_of_a_leaking_queue_is_reclaimed(optimisation, arguments):
    program = compile_program("leaking_queue", optimisation, *LINK_SHARED)
    result = run_preloaded(program, *arguments)
    assert_success(result)
    assert int(result.stdout) < ALLOCATED_MIB / 8


def test_verify_excuses_what_a_dead_frame_pointed_to():
    program = compile_program("leaves_stale_words")
    assert_success(run_preloaded(program, "recursion", options="verify=on"))


@pytest.mark.parametrize("how", ["buffer", "guard"])
def test_audit_is_not_misled_about_a_plain_leak(how):
    assert_success(besom("audit", "--", compile_program("leaves_stale_words"), how))


def test_dead_frames_of_every_thread_keep_nothing():
    result = run_preloaded(compile_program("idles_over_dead_frames", *LINK_SHARED))
    assert (result.returncode, result.stdout) == (0, "0\n")
