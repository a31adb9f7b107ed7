"""libgc's API. Each scenario runs on the system's libgc too, which shows that it asks for libgc's
behaviour and not just for Besom's."""

import re
import signal
import sys

import pytest

from scenarios import assert_passes_quietly
from support import BUILD, COMMAND, LINK_SHARED, TESTS, compile_program, run

LAYER = {"LD_LIBRARY_PATH": BUILD / "compat"}


def scenarios_of(program):
    return re.findall(r"SCENARIO\((\w+)\)", (TESTS / f"programs/{program}.c").read_text())


JOBS = ["allocates", "keeps", "steers", "runs_threads", "finalizes", "customizes"]
SCENARIOS = [
    pytest.param(program, name, id=name)
    for program in (f"libgc_{job}" for job in JOBS)
    for name in scenarios_of(program)
]
ABOUT_GLIBC = {"malloc_memory_keeps_objects_while_it_moves"}
BESOM_ONLY = {
    "freeing_uncollectable_objects_uncounts_them",
    "malloc_memory_keeps_objects",
    "malloc_memory_keeps_objects_while_it_moves",
    "child_of_a_threaded_program_collects",
    "finalizers_go_on_after_one_jumps_out",
}


@pytest.mark.parametrize("program, name", [s for s in SCENARIOS if s.id not in BESOM_ONLY])
def test_on_the_systems_libgc(program, name):
    assert_passes_quietly(run(compile_program(program, "-lgc"), name))


@pytest.mark.parametrize("options", ["", "stress=1M"], ids=["plain", "stress"])
@pytest.mark.parametrize("program, name", SCENARIOS)
def test_through_the_library_path(program, name, options):
    env = {**LAYER, "BESOM_OPTIONS": options}
    assert_passes_quietly(run(compile_program(program, "-lgc"), name, env=env))


@pytest.mark.parametrize("options", [[], ["--stress=1M", "--verify=on"]], ids=["plain", "stress"])
@pytest.mark.parametrize("program, name", [s for s in SCENARIOS if s.id not in ABOUT_GLIBC])
def test_under_the_command(program, name, options):
    result = run(COMMAND, "run", *options, "--", compile_program(program, "-lgc"), name)
    assert_passes_quietly(result)


@pytest.mark.parametrize(
    "env",
    [{}, LAYER, {**LAYER, "BESOM_OPTIONS": "stress=32K:verify=on"}],
    ids=["libgc", "besom", "stress"],
)
def test_random_graphs_die_as_the_model_allows(env):
    assert_passes_quietly(run(compile_program("libgc_model", "-lgc"), env=env))


def run_with_settings(**settings):
    program = compile_program("libgc_names_itself", "-lgc")
    return run(program, env={**LAYER, **settings})


def test_environment_asks_for_a_log(tmp_path):
    result = run_with_settings(
        GC_PRINT_STATS=1, GC_LOG_FILE=tmp_path / "log", GC_INITIAL_HEAP_SIZE="64M"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(f"collection 1 .* heap of {64 << 20}", (tmp_path / "log").read_text())


def test_environment_turns_collections_off():
    assert run_with_settings(GC_PRINT_STATS=1, GC_DONT_GC=1).stderr == ""


@pytest.mark.parametrize("value", ["", "lots", "-1", "5X", "99999999999999G"])
def test_bad_setting_is_named_and_ignored(value):
    result = run_with_settings(GC_MAXIMUM_HEAP_SIZE=value)
    assert result.returncode == 0 and "GC_MAXIMUM_HEAP_SIZE is ignored" in result.stderr


def test_leaks_and_overruns_are_reported_with_their_origin():
    program = compile_program("libgc_leaks", "-lgc", "-DGC_DEBUG")
    quiet = run(program, env=LAYER)
    assert re.fullmatch(r"besom: .* past the end .*libgc_leaks.c:\d+, 40 bytes\)\n", quiet.stderr)
    result = run(program, env={**LAYER, "GC_FIND_LEAK": 1})
    assert result.returncode == 0 and re.search(r" 77 bytes, from .*libgc_leaks.c:", result.stderr)
    assert " 55 bytes," not in result.stderr and " 40 bytes," not in result.stderr
    result = run(program, env={**LAYER, "GC_FIND_LEAK": 1, "GC_ABORT_ON_LEAK": 1})
    assert result.returncode == -signal.SIGABRT


def test_besoms_finalizers_and_libgcs_run_only_where_each_should():
    program = compile_program("libgc_beside_besom", "-lgc", *LINK_SHARED)
    assert_passes_quietly(run(program, env=LAYER))


@pytest.mark.parametrize("name", scenarios_of("libgc_acts_between_steps"))
def test_between_the_steps_of_collections(name):
    program = compile_program("libgc_acts_between_steps", "-lgc", *LINK_SHARED)
    assert_passes_quietly(run(program, name, env={**LAYER, "BESOM_OPTIONS": "page_tracking=off"}))


LOADS_LATE = """
import ctypes, threading
stop = threading.Event()
threading.Thread(target=stop.wait).start()
gc = ctypes.CDLL("libgc.so.1")
gc.GC_strdup.restype = ctypes.c_void_p
kept = (ctypes.c_void_p * 1000)(*(gc.GC_strdup(b"text %d" % i) for i in range(1000)))
for i in range(20000):
    gc.GC_strdup(b"x" * (i % 2000))
stop.set()
assert gc.GC_get_gc_no() > 0
assert [ctypes.string_at(address) for address in kept] == [b"text %d" % i for i in range(1000)]
print("ok")
"""


def test_layer_can_be_loaded_late_into_a_threaded_program():
    options = {"BESOM_OPTIONS": "stress=1M"}
    assert_passes_quietly(run(sys.executable, "-c", LOADS_LATE, env={**LAYER, **options}))
