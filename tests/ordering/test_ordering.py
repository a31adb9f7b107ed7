"""Spin tries every order that AArch64 allows, with all of Besom's fences and then without each."""

import re
import shutil
from pathlib import Path

import pytest

from support import assert_success, run

MODEL = Path(__file__).with_name("ordering.pml")
ORDERINGS = dict(re.findall(r"^#define (\w+) (\d+) ", MODEL.read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spin")
    shutil.copy(MODEL, folder)
    assert_success(run("spin", "-a", MODEL.name, cwd=folder))
    assert_success(run("cc", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c", cwd=folder))
    return lambda missing: run("./pan", "-w18", env={"MISSING": missing}, cwd=folder).stdout


def test_every_order_is_safe_and_every_fence_is_needed(check):
    report = check(0)
    assert "errors: 0" in report and "Search not completed" not in report, report
    assert re.search(r"unreached in init\s+\(0 of", report), report
    assert len(ORDERINGS) == 11
    needless = [name for name, number in ORDERINGS.items() if "pan:1: assert" not in check(number)]
    assert needless == []
