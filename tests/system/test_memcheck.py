"""besom-memcheck in Valgrind's place, beside the real one, and under the real CTest."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from installing import install
from support import BUILD, assert_success, compile_program, run

MEMCHECK = BUILD / "besom-memcheck"
LEAK, POTENTIAL = "Memory Leak", "Potential Memory Leak"

# With CTest's own options, under which what is still reachable counts too.
DEFECTS = {
    "is_clean": {},
    "leaks": {LEAK: 5},
    "loses_cycle": {LEAK: 1},
    "keeps": {POTENTIAL: 4},
    "leaves_thread": {POTENTIAL: 1},
    "forks": {LEAK: 3},
    "executes": {},
    "frees_twice": {"FIM": 1, LEAK: 1},
    "overflows": {"IPW": 1},
}


def program():
    return compile_program("fails_memcheck.cc", "-O0", "-w")


def defects_by_ctest(folder, command, tests, *settings):
    folder.mkdir()
    lines = ["cmake_minimum_required(VERSION 3.10)", "project(suite NONE)", "include(CTest)"]
    lines += [f'add_test({test} "{program()}" {test})' for test in tests]
    (folder / "CMakeLists.txt").write_text("\n".join(lines))
    tool = ["-DMEMORYCHECK_TYPE=Valgrind", f"-DMEMORYCHECK_COMMAND={command}"]
    assert_success(run("cmake", *tool, *settings, ".", cwd=folder))
    assert_success(run("ctest", "-T", "memcheck", cwd=folder))
    (results,) = folder.glob("Testing/*/DynamicAnalysis.xml")
    return {test: {} for test in tests} | {
        test.findtext("Name"): {each.get("type"): int(each.text) for each in test.iter("Defect")}
        for test in ElementTree.parse(results).iterfind("DynamicAnalysis/Test")
    }


@pytest.mark.parametrize("command", [MEMCHECK, shutil.which("valgrind")], ids=["besom", "valgrind"])
def test_ctest_counts_the_same_defects(tmp_path, command):
    assert defects_by_ctest(tmp_path / "a suite", command, DEFECTS) == DEFECTS


def test_ctest_passes_suppressions_and_options_to_the_installed_command(tmp_path):
    entry = "{\nknown\nMemcheck:Leak\nmatch-leak-kinds: %s\n...\nfun:%s\n}\n"
    (known := tmp_path / "known").write_text(entry % ("all", "strdup") + entry % ("possible", "*"))
    settings = [
        f"-DMEMORYCHECK_SUPPRESSIONS_FILE={known}",
        "-DMEMORYCHECK_COMMAND_OPTIONS=--leak-check=full --trace-children=yes --track-origins=yes",
    ]
    expected = {"leaks": {LEAK: 4}, "keeps": {}, "executes": {LEAK: 1}}
    assert_success(install(f"PREFIX={tmp_path}/prefix"))
    installed = tmp_path / "prefix/bin/besom-memcheck"
    assert defects_by_ctest(tmp_path / "suite", installed, expected, *settings) == expected


def findings(tool, *arguments):
    result = run(tool, "--error-exitcode=9", *arguments)
    said = re.sub(r"(?<=\d),(?=\d)", "", result.stderr)
    records = re.findall(r"== (.* in \d+ blocks are .*) in loss record \d+ (of \d+)", said)
    totals = re.findall(r"(?:lost|reachable|exit): \d+ bytes in \d+|\d+ errors from \d+", said)
    return result.returncode, result.stdout, sorted(records), totals


@pytest.mark.parametrize(
    "test, options",
    [
        ("leaks", "--leak-check=full --show-leak-kinds=all --num-callers=2"),
        ("keeps", "--leak-check=full --show-reachable=yes --errors-for-leak-kinds=definite"),
        ("forks", "--leak-check=yes --child-silent-after-fork=yes"),
        ("loses_cycle", ""),
    ],
)
def test_records_totals_and_status_are_valgrinds(test, options):
    arguments = [*options.split(), program(), test]
    expected = findings("valgrind", *arguments)
    assert expected[3] and findings(MEMCHECK, *arguments) == expected


def test_each_process_may_have_a_log_of_its_own(tmp_path):
    env = {"LOGS": tmp_path, "VALGRIND_OPTS": "-q  --leak-check=full"}
    result = run(MEMCHECK, "--log-file=%q{LOGS}/%%%p", program(), "forks", env=env)
    assert (result.returncode, result.stderr) == (0, "")
    logs = {path.name[1:]: path.read_text() for path in tmp_path.glob("%*")}
    assert sorted(text.count("definitely lost") for text in logs.values()) == [1, 2]
    for process, text in logs.items():
        assert all(line.startswith(f"=={process}== ") for line in text.splitlines())
        assert re.search(r"by 0x\w+: forks\(\) \(fails_memcheck.cc:\d+\)", text)


def test_generated_suppressions_hide_every_record(tmp_path):
    options = ["-q", "--leak-check=full", "--show-leak-kinds=all", "--error-exitcode=9"]
    said = run(MEMCHECK, *options, "--gen-suppressions=all", program(), "keeps").stderr
    (known := tmp_path / "known").write_text(re.sub("(?m)^==.*", "", said))
    result = run(MEMCHECK, *options, f"--suppressions={known}", program(), "keeps")
    assert "possibly lost" in said and (result.returncode, result.stderr) == (0, "")


def test_what_was_not_checked_is_named():
    result = run(MEMCHECK, "-q", "env", program(), "leaks")
    assert result.returncode == 0 and "--trace-children=yes" in result.stderr
    assert f"Not checked: {program()}" in result.stderr
    result = run(MEMCHECK, compile_program("calls_sanitizer", "-static"), "loses")
    assert result.returncode == 125 and "statically linked" in result.stderr


@pytest.mark.parametrize(
    "option, message",
    [
        ("--tool=helgrind", "can be memcheck"),
        ("--xml=yes", "can be no"),
        ("--leak-check=ful", "no|summary|yes|full"),
        ("--show-leak-kinds=lost", "definite,indirect"),
        ("--num-callers=0", "from 1 to 500"),
        ("--log-file=/nowhere/log", "/nowhere"),
        ("--log-file=%z", "only %p"),
        ("--log-fd=77", "--log-fd=77"),
        ("--suppressions=/nowhere/known", "/nowhere/known"),
    ],
)
def test_a_mistake_is_named_before_the_program_runs(option, message):
    result = run(MEMCHECK, option, "echo", "ran")
    assert (result.returncode, result.stdout) == (125, "") and message in result.stderr
