"""Unmodified programs give the same output under Besom as on glibc."""

import pytest

from programs import PROGRAMS, write_inputs
from support import assert_success, besom, run, run_preloaded

MODES = [
    "",
    "free=ignore",
    "free=ignore:stress=16M",
    "verify=on:free=ignore:page_tracking=on",
    "verify=on:free=ignore:page_tracking=off",
]

# Some of the output is binary, and this encoding keeps every byte of it.
BYTES = {"encoding": "latin-1"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(folder)
    return folder


@pytest.fixture(scope="module", params=PROGRAMS)
def on_glibc(request, inputs):
    result = run(*PROGRAMS[request.param], cwd=inputs, **BYTES)
    assert_success(result)
    assert result.stdout and not result.stderr
    return result


def assert_same_output(result, expected):
    assert result.returncode == 0, result.stderr
    same = result.stdout == expected.stdout  # too long for pytest to show the difference
    assert same, "the output differs from that on glibc"


@pytest.mark.parametrize("options", MODES, ids=lambda options: options or "default")
def test_program_behaves_as_on_glibc(on_glibc, inputs, options):
    result = run_preloaded(*on_glibc.args, options=options, cwd=inputs, **BYTES)
    assert_same_output(result, on_glibc)
    assert result.stderr == ""


def test_audit_has_no_findings(on_glibc, inputs):
    result = besom("audit", "--", *on_glibc.args, cwd=inputs, **BYTES)
    assert_same_output(result, on_glibc)
    assert result.stderr.startswith("besom audit: no findings in")
