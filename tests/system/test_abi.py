"""What built programs depend on: the exported symbols, the sonames, and what besom.h inlines."""

import re

import pytest

from scenarios import assert_passes_quietly, run_scenario
from support import BUILD, ROOT, TESTS, run

LIBRARIES = {"libbesom.so.0": BUILD, "libgc.so.1": BUILD / "compat"}


def exports(path, *flags):
    """The names of the functions, and `name size` for each variable."""
    listing = run("nm", "--defined-only", "--extern-only", "--portability", *flags, path).stdout
    symbols = re.findall(r"^([^@\s]+)\S* (\w) \w+ (\w*)", listing, re.MULTILINE)
    return {name if kind in "TW" else f"{name} {int(size, 16)}" for name, kind, size in symbols}


def dynamic_entries(path, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", path).stdout)


def pinned(soname):
    return set((TESTS / "exports" / f"{soname}.txt").read_text().splitlines())


@pytest.mark.parametrize("soname", LIBRARIES)
def test_library_exports_exactly_the_pinned_symbols(soname):
    library = LIBRARIES[soname] / soname
    assert dynamic_entries(library, "SONAME") == [soname]
    exported = exports(library, "--dynamic")
    assert not pinned(soname) - exported, "built programs need these"
    assert not exported - pinned(soname), "hide these, or list them in tests/exports for good"


def test_archive_exposes_only_what_the_shared_library_does():
    assert exports(BUILD / "libbesom.a") == exports(BUILD / "libbesom.so", "--dynamic")


def test_library_needs_only_libc():
    needed = set(dynamic_entries(BUILD / "libbesom.so", "NEEDED"))
    assert needed - {"ld-linux-x86-64.so.2"} == {"libc.so.6"}


def test_every_function_in_the_header_is_exported():
    header = (ROOT / "include/besom.h").read_text().partition("visibility pop")[0]
    declared = set(re.findall(r"\b(besom_\w+)\(.*\);", header))
    assert "besom_collect" in declared and declared <= pinned("libbesom.so.0")


@pytest.mark.parametrize(
    "scenario",
    [
        "runs_hold_blocks_of_each_kind_and_size",
        "card_is_honoured_and_is_the_one_that_the_header_dirties",
    ],
)
def test_inlined_layout_is_that_of_the_first_release(scenario):
    assert_passes_quietly(run_scenario("uses_abi_v1", scenario))
