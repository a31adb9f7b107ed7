"""Lua and SQLite on an emulated machine, where all of test_real_programs.py would take too long."""

import pytest

from programs import PROGRAMS
from support import assert_success, run, run_with_stats


def on_glibc(name):
    result = run(*PROGRAMS[name])
    assert_success(result)
    return result.stdout


@pytest.mark.parametrize("name", ["lua", "sqlite"])
def test_program_gives_the_same_when_all_its_garbage_is_collected(name):
    result, stats = run_with_stats(*PROGRAMS[name], options="free=ignore")
    assert_success(result)
    assert result.stdout == on_glibc(name) != ""
    assert stats["collections_skipped"] == 0 and stats["reclaimed_bytes"] > 0
