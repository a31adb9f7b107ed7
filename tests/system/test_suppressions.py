"""Suppression files mean to `besom leaks` what they mean to Valgrind and LeakSanitizer."""

import json
import re
import shutil

import pytest

from support import TESTS, assert_success, besom, command_parts, compile_program, run

SOURCE = "leaks_by_many_routes.cc"
SAMPLES = TESTS / "samples"

# The sizes of the program's leaks. The 118 bytes are lost through the 117.
EVERY_LEAK = {10, *range(101, 109), *range(112, 121), 128}


def line_of(comment):
    lines = (TESTS / "programs" / SOURCE).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def entries(*bodies):
    """Valgrind's entries, from bodies with a semicolon between lines."""
    return "".join(
        "{\n   entry %d\n   Memcheck:Leak\n   %s\n}\n" % (index, body.replace("; ", "\n   "))
        for index, body in enumerate(bodies)
    )


@pytest.fixture
def hunt(tmp_path):
    def hunt(text, *flags, arguments=()):
        """Runs the program. The result's `hidden` is the set of leaks that are not reported."""
        path, report = tmp_path / "file.supp", tmp_path / "report.json"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        command = [compile_program(SOURCE), *arguments]
        result = besom("leaks", "--suppressions", path, "--json", report, *flags, "--", *command)
        if result.returncode != 125:
            result.report = json.loads(report.read_text())
            result.reported = {site["bytes"] for site in result.report["sites"]}
            result.hidden = EVERY_LEAK - result.reported
        return result

    return hunt


def hidden_by_valgrind(path):
    result = run("valgrind", "--leak-check=full", f"--suppressions={path}", compile_program(SOURCE))
    assert "LEAK SUMMARY" in result.stderr
    pattern = r"(\d+) (?:bytes|\((\d+) direct, (\d+) indirect\) bytes) in \d+ blocks are definitely"
    found = re.findall(pattern, result.stderr)
    return EVERY_LEAK - {int(size) for sizes in found for size in sizes if size}


def hidden_by_sanitizer(path):
    # It finds only a block's first caller, unless it is told to take the slow way.
    options = {"LSAN_OPTIONS": f"suppressions='{path}':fast_unwind_on_malloc=0"}
    result = run(compile_program(SOURCE, "-fsanitize=leak"), env=options)
    assert "SUMMARY" in result.stderr
    return EVERY_LEAK - set(map(int, re.findall(r"leak of (\d+) byte", result.stderr)))


# Each entry, and the leaks that it hides. A group is one file.
VALGRIND_GROUPS = {
    "allocators": {
        "fun:malloc; fun:through_malloc; fun:main": {103, 104},
        "fun:calloc; fun:through_calloc": {105},
        "fun:realloc; fun:through_realloc": {106},
        "fun:malloc; fun:through_realloc_of_null": {107},
        "fun:*memalign; ...; fun:through_posix_memalign": {108},
        "obj:*/vgpreload_memcheck-*.so; fun:through_aligned_alloc": {112},
        "fun:malloc; fun:strdup; fun:through_strdup": {10},
        "fun:_Znwm; fun:through_new": {113},
        "fun:_Znam; fun:through_array_new": {114},
        "fun:_ZnamRKSt9nothrow_t; fun:through_nothrow_new": {115},
        "fun:_ZnwmSt11align_val_t; fun:through_aligned_new": {128},
        "fun:_Znwm; fun:_ZnwmR5Arena; fun:through_placement_new": {116},
    },
    "locations": {
        "fun:malloc; fun:_ZN4shop6BasketIiE4fillEi*": {101},
        "fun:malloc; fun:peek; fun:through_inlined": {102},
        f"fun:malloc; src:{SOURCE}:{line_of('the first of two')}": {103},
        "...; ...; fun:through_c?ll*c; ...; src:*.cc; ...": {105},
        "fun:malloc; obj:*/libc.so.6; obj:*/leaks_by_many_routes; fun:main": {10},
        "match-leak-kinds: possible,definite; fun:calloc; fun:through_list": {117, 118},
        "match-leak-kinds:all; fun:malloc; fun:in_thread; ...; fun:clone": {119},
        "fun:malloc; fun:before_main; ...; fun:(below main)": {120},
    },
    "near misses": {
        "fun:through_malloc": set(),
        "fun:malloc; fun:through_calloc": set(),
        "fun:malloc; fun:through_mallo": set(),
        "fun:malloc; fun:through_malloc?": set(),
        "fun:malloc; fun:through_[m]alloc": set(),
        "fun:malloc; fun:main": set(),
        "fun:malloc; fun:through_inlined": set(),
        "fun:malloc; fun:shop::Basket*": set(),
        "...; fun:main; ...; fun:through_malloc": set(),
        "...; obj:leaks_by_many_routes": set(),
        f"...; src:*/{SOURCE}": set(),
        f"fun:malloc; src:{SOURCE}:1": set(),
        "match-leak-kinds: reachable,possible; ...; fun:main": set(),
        "match-leak-kinds: indirect; ...; fun:through_malloc": set(),
        "match-leak-kinds: none; ...; fun:main": set(),
    },
}

SANITIZER_GROUPS = {
    "functions": {
        "Basket<int>::fill": {101},
        "through_inlined": {102},
        "^through_realloc$": {106},
        "^through_*_new": {114, 115, 116, 128},
        "gh_list": {117, 118},
        "strdup": {10},
        "calloc": {105, 117},
    },
    "modules": {"libc.so": EVERY_LEAK},
    "files": {f"programs/{SOURCE}$": EVERY_LEAK},
    "near misses": {
        "^hrough": set(),
        "through_mallo$": set(),
        "through_m?lloc": set(),
        "_ZN4shop": set(),
        "THROUGH": set(),
        "add_tail": {118},
    },
}


@pytest.mark.parametrize("group", VALGRIND_GROUPS)
def test_valgrinds_entries_hide_what_they_hide_from_valgrind(hunt, tmp_path, group):
    cases = VALGRIND_GROUPS[group]
    expected = set().union(*cases.values())
    assert hunt(entries(*cases)).hidden == expected
    assert hidden_by_valgrind(tmp_path / "file.supp") == expected


@pytest.mark.parametrize("group", SANITIZER_GROUPS)
def test_leaksanitizers_patterns_hide_what_they_hide_from_it(hunt, tmp_path, group):
    cases = SANITIZER_GROUPS[group]
    expected = set().union(*cases.values())
    result = hunt("".join(f"leak:{pattern}\n" for pattern in cases))
    assert result.hidden == expected
    assert result.returncode == (0 if expected == EVERY_LEAK else 23)
    if expected != EVERY_LEAK:
        assert hidden_by_sanitizer(tmp_path / "file.supp") == expected


def test_matching_agrees_with_the_model_and_is_never_exponential(tmp_path):
    matcher = ("suppressions/suppressions", "suppressions/suppressions_read")
    parts = command_parts(*matcher, "support/files", "support/support", "support/text")
    program = compile_program("checks_suppressions", *parts, "-ljansson")
    assert_success(run(program, tmp_path / "file.supp"))


SAVED_AS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r").rstrip(),
    "untidy": lambda text: re.sub("(?<!:):(?!:)", " : ", text).replace("\n", " \u00a0\n\n\t"),
    "commented": lambda text: text.replace("\n", "  # why\n # more\n"),
}


@pytest.mark.parametrize("manner", SAVED_AS)
@pytest.mark.parametrize("sample", ["leaksanitizer.txt", "valgrind.supp"])
def test_a_file_means_the_same_however_it_was_saved(hunt, sample, manner):
    text = (SAMPLES / f"suppressions-{sample}").read_text()
    assert hunt(SAVED_AS[manner](text)).hidden == {10, 101}


def test_files_add_up_and_one_may_mix_the_formats(hunt):
    mixed = "leak:in_thread\n" + entries("fun:calloc; fun:through_calloc") + "leak:before_main"
    result = hunt(mixed, "--suppressions", SAMPLES / "suppressions-valgrind.supp")
    assert result.hidden == {10, 101, 105, 119, 120}


def test_entries_from_another_machine_still_match(hunt):
    text = entries(
        "obj:/opt/valgrind/lib/vgpreload_memcheck-amd64-linux.so; fun:through_calloc",
        "fun:malloc; fun:__strdup@@GLIBC_2.2.5",
        "fun:malloc; fun:realloc; fun:through_realloc_of_null",
        "fun:posix_memalign; fun:through_posix_memalign",
        "fun:malloc; fun:_ZN4shop6BasketIiE4peekEv",  # where it was not inlined
    )
    assert hunt(text).hidden == {10, 102, 105, 107, 108}


@pytest.fixture
def plugin_is_hidden(tmp_path):
    """The plugin is real/libp.so.1.2, loaded as link/libp.so.1. Its function is lose@@V1."""
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    (tmp_path / "real/libp.so.1").symlink_to("libp.so.1.2")
    (tmp_path / "map").write_text("V1 { global: lose; local: *; };")
    (tmp_path / "version.h").write_text('#define lose inner\n__asm__(".symver inner, lose@@V1");')
    flags = ["-O0", "-shared", "-fPIC", f"-Wl,--version-script={tmp_path}/map"]
    built = compile_program("loses_in_plugin", *flags, "-include", tmp_path / "version.h")
    shutil.copy(built, tmp_path / "real/libp.so.1.2")
    command = [compile_program("opens_plugin"), tmp_path / "link/libp.so.1", "true"]

    def is_hidden(tool, text, *flags):
        (path := tmp_path / "file.supp").write_text(text)
        if tool == "besom":
            result = besom("leaks", "--suppressions", path, *flags, "--", *command)
        else:
            options = ["--leak-check=full", f"--suppressions={path}", "--error-exitcode=23"]
            result = run("valgrind", *options, *command)
        assert result.returncode in (0, 23), result.stderr
        return result.returncode == 0

    return is_hidden


@pytest.mark.parametrize("tool", ["besom", "valgrind"])
def test_real_paths_and_versions_match_as_in_valgrind(plugin_is_hidden, tmp_path, tool):
    assert plugin_is_hidden(tool, entries(f"fun:malloc; obj:{tmp_path}/real/libp.so.1.2"))
    assert plugin_is_hidden(tool, entries("fun:malloc; fun:*@@V1"))
    assert not plugin_is_hidden(tool, entries("fun:malloc; fun:*@@V2", "fun:*@@V1", "fun:m*@*"))


def test_the_name_that_a_library_was_loaded_by_matches_too(plugin_is_hidden, tmp_path):
    assert plugin_is_hidden("besom", entries(f"fun:malloc; obj:{tmp_path}/link/libp.so.1"))
    assert plugin_is_hidden("besom", "leak:link/libp.so.1$")
    assert not plugin_is_hidden("besom", "leak:V1$")


def test_a_generated_entry_names_a_library_without_its_minor_version(tmp_path):
    source = TESTS / "programs/leaks_from_library.c"
    library, generated = tmp_path / "libp.so.1.2", tmp_path / "generated"
    flags = ["-DLIBRARY", "-shared", "-fPIC", "-s", "-Wl,-soname,libp.so.1"]
    assert_success(run("cc", source, *flags, "-o", library))
    (tmp_path / "libp.so.1").symlink_to(library)
    program = tmp_path / "program"
    (tmp_path / "main.c").write_text("void entry(void); int main(void) { entry(); }")
    assert_success(run("cc", tmp_path / "main.c", library, f"-Wl,-rpath,{tmp_path}", "-o", program))
    assert besom("leaks", "--gen-suppressions", generated, "--", program).returncode == 23
    assert "obj:*/libp.so.1*\n" in generated.read_text()


def test_kinds_of_error_from_a_later_valgrind_are_passed_over(hunt):
    other = "{\nname\nMemcheck:%s\nsome words\nfun:main\n}\n"
    known = entries("fun:calloc; fun:through_calloc")
    result = hunt(other % "UnsafeZeroSize" + known)
    assert result.hidden == {105} and "besom: " not in result.stderr
    result = hunt(other % "Novel" + other % "Lock" + known)
    assert result.hidden == {105}
    assert re.findall(r"besom: .*line (\d+): passing over (\S+),", result.stderr) == [
        ("3", "Memcheck:Novel")
    ]


def test_the_report_counts_what_each_suppression_hid(hunt):
    result = hunt("leak:unused\n\nleak:through_list\n" + entries("...; fun:through_malloc"))
    used = result.report["suppressions"]
    counts = {each["name"]: (each["line"], each["blocks"], each["bytes"]) for each in used}
    assert counts == {"through_list": (3, 2, 117 + 118), "entry 0": (5, 2, 103 + 104)}


def test_generated_entries_hide_those_leaks_and_no_new_one(hunt, tmp_path):
    generated = tmp_path / "generated.supp"
    assert hunt("", "--gen-suppressions", generated).reported == EVERY_LEAK
    assert hunt(generated.read_text()).returncode == 0
    assert hunt(generated.read_text(), arguments=["more"]).reported == {121}


def test_entries_generated_for_a_stripped_program_still_match_once_it_has_moved(tmp_path):
    generated = tmp_path / "generated.supp"
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
        assert_success(run("strip", compile_program(SOURCE), "-o", tmp_path / folder / "program"))
    result = besom("leaks", "--gen-suppressions", generated, "--", tmp_path / "here/program")
    assert result.returncode == 23
    assert not re.search("start|clone|call_init", generated.read_text())
    assert_success(besom("leaks", "--suppressions", generated, "--", tmp_path / "there/program"))


@pytest.mark.parametrize(
    "text, message",
    [
        ("# fine\r\nleek:main\r\n", r'line 2: expected "leak:PATTERN".* found "leek"'),
        ("\x1b[2Jmain\n", r'line 1: expected "leak:PATTERN".* found "\?\[2Jmain"'),
        (
            "\n{\nname\nMemcheck:Leak\nfun:a\n",
            "line 5: the entry that starts on line 2 has no clos",
        ),
        (
            "{\nname\nHelgrind:Race\nfun:a\n{\n",
            "line 5: the entry that starts on line 1 has no clos",
        ),
        ("{\nMemcheck:Leak\nfun:a\n}\n", "line 3: expected a line with the entry's name"),
        ("{\nname\nMemcheck:Leek\nfun:a\n}\n", 'line 3: expected "Leak" .* found "Leek"'),
        ("{\n}\n", "line 2: the entry is empty"),
        (entries("func:a"), 'line 4: expected "fun:".* found "func"'),
        (entries("match-leak-kinds: lost; fun:a"), 'line 4: expected definite.* found "lost"'),
        (entries("src:a.c:x"), 'line 4: expected a line number.* found "x"'),
        (entries("..."), "line 5: an entry needs at least one"),
        pytest.param(entries("fun:a; " * 500 + "fun:a"), "line 504: .* 500 frames", id="deep"),
        pytest.param("leak:" + "a" * 65536, "line 1: .* 65536 bytes", id="long"),
        pytest.param("leak:a\n" * 1000001, "line 1000001: .* 1000000 supp", id="many"),
        pytest.param("leak:a\n".encode("utf-16"), "UTF-16", id="utf-16"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_the_cause(hunt, text, message):
    result = hunt(text)
    assert result.returncode == 125
    assert re.search(rf"file\.supp\b.*{message}", result.stderr), result.stderr
