"""Runs the program in this folder, a random mutator against a shadow model. See main.c."""

import itertools

import pytest

from scenarios import kernel_tracks_pages
from support import BUILD, UBSAN_BUILD, assert_success, run

SCALES = ["small", "large", "sparse", "huge"]
RESIZES = ["grow in place", "grow by moving", "shrink in place", "shrink by moving"]
OPERATIONS = [
    *(f"store {form}" for form in ["aligned", "unaligned", "interior", "past the end"]),
    *(f"store {form}" for form in ["NaN-boxed", "tagged", "with the barrier", "by copying"]),
    *["begin writing", "end writing", "drop a pointer", "pin", "unpin"],
    *(f"allocate {how}" for how in ["by malloc", "by calloc", "aligned"]),
    *(f"allocate {kind}" for kind in ["plain", "tracked", "data"]),
    *(f"{verb} {scale}" for verb in ["allocate", "free", *RESIZES] for scale in SCALES),
    *(
        f"{verb} {place}"
        for verb in ["protect", "unprotect", "map over"]
        for place in ["part of a block", "a mapping"]
    ),
    *(
        f"{verb} a {sort} mapping"
        for verb in ["make", "grow", "shrink", "move", "drop"]
        for sort in ["small", "watched"]
    ),
    *(f"fork and go on in the {process}" for process in ["child", "parent"]),
]

STOPPED_PHASES = ["young: before", "young: sweeping", "full: before", "full: sweeping"]
CONCURRENT_PHASES = [
    "concurrent: before",
    "concurrent: cleaning queued",
    "concurrent: cleaning",
    "concurrent: marking",
    "concurrent: between rounds",
    "concurrent: harvest queued",
    "concurrent: harvesting",
    "concurrent: out of time",
    "concurrent: sweeping",
]
FORKED_PHASES = [
    "forked: before",
    "forked: twin marking",
    "forked: verdict heard",
    "forked: verdict partly applied",
    "forked: sweeping",
]

BUILDS = {"plain": BUILD, "ubsan": UBSAN_BUILD}
CONFIGURATIONS = [
    ("plain", "little-plain", ""),
    ("plain", "few-large", ""),
    ("plain", "many-large", ""),
    ("plain", "little-plain", "page_tracking=off"),
    ("plain", "many-large", "page_tracking=off"),
    ("plain", "many-large", "free=ignore"),
    ("plain", "few-large", "verify=on"),
    ("plain", "little-plain", "verify=on:free=ignore:page_tracking=off"),
    ("plain", "few-large", "verify=on:page_tracking=off"),
    ("ubsan", "many-large", ""),
    ("ubsan", "few-large", "page_tracking=off"),
]


def tried_in(table):
    rows = (line.split("\t") for line in table.splitlines())
    return {(phase, operation) for count, phase, operation in rows if int(count) > 0}


@pytest.mark.parametrize("build, climate, options", CONFIGURATIONS)
def test_each_operation_in_each_phase_loses_no_block(build, climate, options):
    result = run(BUILDS[build] / "tests/model/model", climate, env={"BESOM_OPTIONS": options})
    assert_success(result)
    tracks = "page_tracking=off" not in options and kernel_tracks_pages()
    others = CONCURRENT_PHASES if tracks or climate == "little-plain" else FORKED_PHASES
    assert tried_in(result.stdout) == set(itertools.product(STOPPED_PHASES + others, OPERATIONS))
