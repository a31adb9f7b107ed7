"""Marking in a forked twin, where the kernel does not track pages."""

import json
import os

import pytest

from confinement import confined
from scenarios import UNAVAILABLE, assert_passes, assert_passes_quietly, figures, run_scenario
from support import BUILD, LINK_SHARED, compile_program, run

UNTRACKED = "page_tracking=off:young=off"


@pytest.fixture
def statistics_of(tmp_path):
    def run_one(scenario, options=UNTRACKED, under=(), linking=LINK_SHARED):
        tmp_path.chmod(0o777)
        stats = "/proc/self/cwd/%p"
        program = compile_program("meets_twin", *linking)
        env = {"BESOM_OPTIONS": f"{options}:stats={stats}"}
        result = run(*under, program, scenario, env=env, cwd=tmp_path)
        if result.returncode == UNAVAILABLE:
            pytest.skip(result.stderr)
        assert_passes(result)
        statistics = json.loads((tmp_path / str(result.pid)).read_text())
        assert statistics["collections_skipped"] == 0
        return statistics

    return run_one


def assert_all_forked(statistics):
    assert "long_pause_reason" not in statistics
    assert statistics["collections_forked"] == statistics["collections_full"] >= 2
    assert statistics["reclaimed_bytes"] > 0


@pytest.mark.parametrize("mode", ["container", "old-kernel", "allow-list"])
def test_confined_program_gets_twins(mode, statistics_of):
    statistics = statistics_of("leaks", "young=off", under=confined(mode))
    assert_all_forked(statistics)
    assert statistics["heap_bytes"] < statistics["reclaimed_bytes"] / 2


def test_program_that_holds_besom_and_has_gaps_between_its_segments_gets_twins(statistics_of):
    linking = BUILD / "libbesom.a", "-Wl,-z,max-page-size=65536,-z,now"
    assert_all_forked(statistics_of("leaks", linking=linking))


def test_program_with_a_ring_gets_twins(statistics_of):
    assert_all_forked(statistics_of("sets_up_ring", "young=off"))


@pytest.mark.parametrize("verify", ["off", "on"])
@pytest.mark.parametrize(
    "scenario",
    """waits closes_files forks holds_in_large_mapping keeps_mapping_from_forks
    has_mapping_wiped_by_forks keeps_block_from_forks has_block_wiped_by_forks
    moves_out_of_shared_memory moves_out_of_shared_block reads_live_weak_reference
    finalizes""".split(),
)
def test_program_neither_notices_twins_nor_loses_a_block(scenario, verify, statistics_of):
    assert_all_forked(statistics_of(scenario, f"{UNTRACKED}:verify={verify}"))


@pytest.mark.parametrize("scenario", ["executes", "exits"])
def test_no_twin_is_left_behind(scenario):
    assert_passes_quietly(run_scenario("meets_twin", scenario, UNTRACKED))


@pytest.mark.parametrize(
    "scenario, reason, recovers",
    [
        ("kills_twin", "the twin was ended", True),
        ("stops_twin", "the twin was ended", True),
        ("revives_by_weak_reference", "followed a weak reference", True),
        ("waits_for_any_kind", "waits for children", False),
        ("opens_directly", "O_DIRECT", False),
        ("unshares_process_ids", "new namespace", False),
    ],
)
def test_collection_does_without_and_says_why(scenario, reason, recovers, statistics_of):
    statistics = statistics_of(scenario)
    assert reason in statistics["long_pause_reason"]
    assert (statistics["collections_forked"] >= 2) == recovers
    assert statistics["reclaimed_bytes"] > 0


@pytest.mark.skipif(os.geteuid() != 0, reason="it changes its user")
def test_twin_does_not_outlast_privileges(statistics_of):
    assert statistics_of("drops_root")["collections_forked"] >= 4


def test_option_turns_twins_off(statistics_of):
    statistics = statistics_of("leaks", f"{UNTRACKED}:fork_marking=off")
    assert statistics["collections_concurrent"] == 0
    assert statistics["long_pause_reason"] == "fork_marking is off"


@pytest.mark.parametrize("verify", ["off", "on"])
@pytest.mark.parametrize("scenario", ["threads", "forks", "forks_without_handlers"])
@pytest.mark.parametrize("revives", [False, True])
def test_pointers_that_move_meanwhile_are_found(scenario, verify, revives, tmp_path):
    """Only a block that is revived through a weak reference may void a twin's verdict."""
    stats = tmp_path / "stats"
    options = f"{UNTRACKED}:growth=25:markers=8:verify={verify}:stats={stats}"
    under = () if revives else ("env", "WITHOUT_WEAK_REFERENCES=1")
    result = run_scenario("moves_pointers", scenario, options, under)
    assert_passes_quietly(result)
    reason = json.loads(stats.read_text()).get("long_pause_reason")
    if reason:
        assert revives and "followed a weak reference" in reason
    else:
        assert figures(result)["concurrent"] >= 3
