"""Runs each C file here, a valid program that a careless collector breaks. See case.h."""

import re
import signal

import pytest

from support import BUILD, LIBRARY, TESTS, UBSAN_LIBRARY, assert_success, run_preloaded

SOURCES = {
    path.stem: path.read_text()
    for path in sorted((TESTS / "cases").glob("*.c"))
    if not path.name.endswith(".plugin.c")
}

MODES = {
    "default": (LIBRARY, ""),
    "ignore": (LIBRARY, "free=ignore"),
    "verify-honouring": (LIBRARY, "verify=on"),
    "verify": (LIBRARY, "verify=on:free=ignore:page_tracking=on"),
    "verify-untracked": (LIBRARY, "verify=on:free=ignore:page_tracking=off"),
    "ubsan": (UBSAN_LIBRARY, ""),
}

SKIPPED_STATUS = 77


def run_case(name, **keywords):
    result = run_preloaded(BUILD / "tests/cases" / name, **keywords)
    if result.returncode == SKIPPED_STATUS:
        pytest.skip(result.stderr.strip())
    return result


def has_negative_control(source):
    holds_blocks = re.search(r"\b(blocks?_new|hold_and_park|spin_prepare|disguise\()", source)
    return holds_blocks and "No negative control:" not in source


def expected_reasons(source):
    """What the opening comment says that the negative control fails with."""
    comment = re.sub(r"\s*\n \*\s*", " ", source.partition("*/")[0])
    stated = re.search(r'The negative control fails with ("[^"]+"( or "[^"]+")*)', comment)
    return re.findall(r'"([^"]+)"', stated[1]) if stated else ["was overwritten"]


def first_complaint(result):
    """The case's own first line: the rest follow from it, as when a parent reports its child's
    status. Besom's lines are only warnings, unless it aborts with one."""
    lines = result.stderr.splitlines()
    own = [line for line in lines if not line.startswith("besom: ")]
    if own:
        return own[0]
    if lines and result.returncode == -signal.SIGABRT:
        return lines[-1]
    return signal.Signals(-result.returncode).name if result.returncode < 0 else ""


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", SOURCES)
def test_case_passes(name, mode):
    if "free=ignore" in MODES[mode][1] and "It needs free to be honoured" in SOURCES[name]:
        pytest.skip("the case measures what free does")
    library, options = MODES[mode]
    result = run_case(name, library=library, options=options)
    assert_success(result)
    assert result.stdout.splitlines()[-1] == "ok"
    assert result.stderr.count("cannot be preloaded") == 0  # `not in` is slow to explain


RECORDED = [
    "context_data_below_stack",
    "context_stack_only_in_use",
    "fork_without_handlers",
    "process_seccomp_fatal",
]


@pytest.mark.parametrize("options", ["snapshot=final:listen=on", "sample=4K"])
@pytest.mark.parametrize("name", RECORDED)
def test_case_passes_while_stacks_are_recorded(name, options, tmp_path):
    assert_success(run_case(name, options=options, cwd=tmp_path))


@pytest.mark.parametrize("name", [name for name in SOURCES if has_negative_control(SOURCES[name])])
def test_case_fails_when_its_pointers_are_disguised(name):
    result = run_case(name, env={"CASE_DISGUISE": "1"})
    assert result.returncode != 0, "the blocks survived with no pointer to them"
    complaint = first_complaint(result)
    assert any(reason in complaint for reason in expected_reasons(SOURCES[name])), result
