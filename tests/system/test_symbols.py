"""The names that `besom leaks` gives to frames, however the program was built."""

import json
import os
import re
import shutil

import pytest

from support import TESTS, assert_success, besom, compile_program, run, run_preloaded

SOURCE = TESTS / "programs/leaks_from_library.c"
LIBRARY = ("-DLIBRARY", "-shared", "-fPIC")


def at(function, comment, source=SOURCE):
    lines = source.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if f"/* {comment} */" in text)
    return function, str(source), line


INSIDE = [
    at("innermost", "allocates"),
    at("middle", "calls innermost"),
    at("hidden", "calls middle"),
]
WHOLE = [*INSIDE, at("entry", "calls hidden"), at("main", "calls entry")]
NAMELESS = ("", "", 0)


def build(output, *flags, compiler="gcc"):
    """From the source's own folder, so that the debug information has a relative name."""
    command = [compiler, "-O2", "-g", SOURCE.name, *flags, "-o", output]
    assert_success(run(*command, cwd=SOURCE.parent))
    return output


@pytest.fixture
def hunt(tmp_path):
    def hunt(*arguments, **keywords):
        """The result's `stacks` has each site's functions, files and lines."""
        result = besom("leaks", "--json", tmp_path / "report.json", *arguments, **keywords)
        assert result.returncode == 23, result.stderr
        result.sites = json.loads((tmp_path / "report.json").read_text())["sites"]
        result.stacks = [
            [(frame["function"], frame["file"], frame["line"]) for frame in site["stack"]]
            for site in result.sites
        ]
        return result

    return hunt


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-O0"),
        ("gcc", "-O2"),
        ("gcc", "-gdwarf-4 -gz -no-pie"),
        ("gcc", "-flto"),
        ("gcc", "-gsplit-dwarf"),
        ("gcc", "-Wl,-Ttext-segment=0x7654000 -no-pie"),
        ("clang", "-O2"),
        ("clang", "-gdwarf-4 -ffunction-sections -Wl,--gc-sections"),
    ],
)
def test_each_frame_has_its_function_file_and_line(hunt, tmp_path, compiler, flags):
    program = build(tmp_path / "program", *flags.split(), compiler=compiler)
    assert hunt("--", program).stacks[0][:5] == WHOLE


def test_code_that_the_linker_discarded_lends_no_lines(hunt, tmp_path):
    unused = tmp_path / "unused.h"
    unused.write_text("volatile int word;\nvoid unused(void) {\n" + "word = 1;\n" * 1000 + "}\n")
    flags = ["-include", unused, "-ffunction-sections", "-Wl,--gc-sections"]
    stack = hunt("--", build(tmp_path / "program", *flags)).stacks[0]
    for frame, right in zip(stack, WHOLE):
        assert frame in (right, (right[0], "", 0))


def test_without_debug_information_the_symbols_give_the_functions(hunt, tmp_path):
    stack = hunt("--", build(tmp_path / "program", "-g0")).stacks[0]
    assert stack[:3] == [(name, "", 0) for name in ("hidden", "entry", "main")]


def test_a_stripped_function_gets_an_offset_and_not_its_neighbours_name(hunt, tmp_path):
    program = build(tmp_path / "program", "-rdynamic")
    assert_success(run("strip", program, "-o", tmp_path / "stripped"))
    result = hunt("--", tmp_path / "stripped")
    assert result.stacks[0][:3] == [NAMELESS, ("entry", "", 0), ("main", "", 0)]
    offset = int(re.search(r"stripped\+(0x\w+)", result.stderr)[1], 16)
    assert (
        f"{SOURCE.name}:{INSIDE[0][2]}" in run("addr2line", "-e", program, hex(offset - 1)).stdout
    )


def split_off_debug_file(program, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    assert_success(run("objcopy", "--only-keep-debug", program, debug_file))
    assert_success(run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program))


@pytest.mark.parametrize("build_id, folder", [("sha1", "."), ("none", ".debug")])
def test_a_linked_debug_file_is_used_only_if_it_is_of_that_build(hunt, tmp_path, build_id, folder):
    program = build(tmp_path / "program", f"-Wl,--build-id={build_id}")
    debug_file = tmp_path / folder / "program.debug"
    split_off_debug_file(program, debug_file)
    assert hunt("--", program).stacks[0][:5] == WHOLE

    other = build(tmp_path / "other", f"-Wl,--build-id={build_id}", "-DENTRY=other")
    split_off_debug_file(other, debug_file)
    assert hunt("--", program).stacks[0][:3] == [NAMELESS] * 3


def test_an_installed_debug_file_is_found_by_build_id(hunt):
    stacks = hunt("--", compile_program("leaks_by_many_routes.cc")).stacks
    function, file, _ = next(stack[0] for stack in stacks if stack[1][0] == "through_strdup")
    assert (function, os.path.basename(file)) == ("strdup", "strdup.c")


def test_cxx_names_are_demangled_and_lose_the_compilers_suffixes(hunt):
    source = TESTS / "programs/leaks_by_many_routes.cc"
    result = hunt("--", compile_program(source.name))
    stacks = {site["bytes"]: stack for site, stack in zip(result.sites, result.stacks)}
    assert stacks[101][0][0] == "shop::Basket<int>::fill(int)"
    assert stacks[102][:2] == [
        at("shop::Basket<int>::peek()", "in peek", source),
        at("through_inlined", "calls peek", source),
    ]


def test_unloaded_libraries_that_shared_an_address_keep_their_own_names(hunt, tmp_path):
    arguments = []
    for name in ("first", "other"):
        arguments += [build(tmp_path / f"{name}.so", *LIBRARY, f"-DENTRY={name}"), name]
    stacks = hunt("--", build(tmp_path / "program"), *arguments).stacks
    expected = [[*INSIDE, at(name, "calls hidden")] for name in ("first", "other")]
    assert sorted(stack[:4] for stack in stacks) == expected


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda path: build(path, "-DENTRY=other"), "it has changed since the program ran"),
        (lambda path: build(path, "-Wl,--build-id=none"), "it has changed since the program ran"),
        (lambda path: shutil.copy(SOURCE, path), "it has changed since the program ran"),
        (os.mkfifo, "it has changed since the program ran"),
        (lambda path: None, "No such file or directory"),
    ],
    ids=["rebuilt", "no build id", "text", "pipe", "removed"],
)
def test_a_file_that_is_not_what_ran_gives_one_warning_and_no_names(hunt, tmp_path, change, cause):
    program, snapshot = build(tmp_path / "program"), tmp_path / "snapshot"
    assert_success(run_preloaded(program, options=f"snapshot='{snapshot}'"))
    assert hunt(snapshot).stacks[0][:5] == WHOLE
    program.unlink()
    change(program)
    result = hunt(snapshot)
    assert result.stacks[0][:3] == [NAMELESS] * 3
    assert result.stderr.count(f"no names for {program}: {cause}") == 1


def damage(section, offset, content):
    def change(program):
        dump = program.with_name("section")
        assert_success(run("objcopy", f"--dump-section={section}={dump}", program))
        data = dump.read_bytes()
        dump.write_bytes(data[:offset] + content + data[offset + len(content) :])
        assert_success(run("objcopy", f"--update-section={section}={dump}", program))

    return change


def remove_dwo_file(program):
    (dwo_file,) = program.parent.glob("*.dwo")
    dwo_file.unlink()


def link_to_other_build(program):
    split_off_debug_file(program, program.with_name("program.debug"))
    build(program.with_name("program.debug"), "-DENTRY=other")


def remove_common_file(program):
    other, common = build(program.with_name("other"), "-DENTRY=other"), program.with_name("common")
    assert_success(run("dwz", "-m", common, program, other))
    common.unlink()


@pytest.mark.parametrize(
    "flag, change, cause",
    [
        ("-g", damage(".debug_info", 4, b"\x63"), "version|damaged"),
        ("-g", damage(".debug_line", 4, b"\x63"), "version|invalid"),
        ("-gsplit-dwarf", remove_dwo_file, r"a \.dwo file is missing"),
        ("-g", link_to_other_build, r"program\.debug is not of this build"),
        ("-g", remove_common_file, "gnu_debugaltlink"),
    ],
    ids=["units", "lines", "dwo", "debug link", "dwz"],
)
def test_debug_information_that_cannot_be_read_gives_one_warning(
    hunt, tmp_path, flag, change, cause
):
    program = build(tmp_path / "program", flag)
    assert "besom: " not in hunt("--", program).stderr
    change(program)
    said = hunt("--", program).stderr
    (warning,) = re.findall(f"besom: cannot read the debug information of {program}: (.*)", said)
    assert re.search(cause, warning)


@pytest.mark.parametrize("is_separate", [False, True])
def test_zstd_is_read_or_else_named_as_the_cause(hunt, tmp_path, is_separate):
    compressed = program = build(tmp_path / "program")
    if is_separate:
        split_off_debug_file(program, compressed := tmp_path / "program.debug")
    if run("objcopy", "--compress-debug-sections=zstd", compressed).returncode:
        pytest.skip("this objcopy has no zstd")
    result = hunt("--", program)
    assert (result.stacks[0][:5] == WHOLE) != ("compressed with zstd" in result.stderr)


def plugin_in(folder, *flags):
    folder.mkdir()
    plugin = compile_program("loses_in_plugin", "-shared", "-fPIC", "-O0", *flags)
    return shutil.copy(plugin, folder / "plugin.so")


def first_frame_of_plugin(result):
    (frame,) = [site["stack"][0] for site in result.sites if site["bytes"] == 200]
    return frame["function"], frame["module"]


@pytest.mark.parametrize("more", [[], ["without the main thread"]])
@pytest.mark.parametrize(
    "name, meanwhile",
    [
        ("./link/plugin.so", "true"),
        ("{}/link/plugin.so", "rm link"),
        ("{}/link/plugin.so", "cp link/plugin.so copy && mv copy link/plugin.so"),
    ],
)
def test_a_module_is_the_file_that_is_mapped(hunt, tmp_path, name, meanwhile, more):
    plugin = plugin_in(tmp_path / "odd [name]\nof two lines")
    (tmp_path / "link").symlink_to(plugin.parent)
    command = [compile_program("opens_plugin"), name.format(tmp_path), meanwhile, *more]
    assert first_frame_of_plugin(hunt("--", *command, cwd=tmp_path)) == ("lose", str(plugin))


def test_a_replaced_file_without_a_build_id_lends_no_names(hunt, tmp_path):
    plugin = plugin_in(tmp_path / "folder", "-Wl,--build-id=none")
    command = [compile_program("opens_plugin"), plugin, "cp plugin.so copy && mv copy plugin.so"]
    result = hunt("--", *command, cwd=plugin.parent)
    assert first_frame_of_plugin(result)[0] == "" and "no names for" in result.stderr


def test_a_program_that_is_run_through_the_loader_has_its_own_names(hunt, tmp_path):
    program = build(tmp_path / "program")
    loader = re.search(r"interpreter: (.*)\]", run("readelf", "-l", program).stdout)[1]
    assert hunt("--", loader, program).stacks[0][:5] == WHOLE
