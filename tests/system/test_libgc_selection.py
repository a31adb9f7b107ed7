"""Which libgc a program gets, and what it is told when Besom's will not do."""

import json
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, assert_success, besom, compile_program, run

LAYER = (BUILD / "compat/libgc.so.1").resolve()
LIBRARY_PATH = {"LD_LIBRARY_PATH": LAYER.parent}


def client():
    return compile_program("libgc_names_itself", "-lgc")


def servers(result):
    """The files that served GC_malloc and malloc."""
    assert_success(result)
    return [Path(line).resolve() for line in result.stdout.splitlines()]


def exports(library):
    return set(run("nm", "-D", "--defined-only", "--just-symbols", library).stdout.split())


def test_library_path_alone_leaves_malloc_to_glibc(tmp_path):
    options = {"BESOM_OPTIONS": f"stats='{tmp_path}/stats'"}
    collector, allocator = servers(run(client(), env={**LIBRARY_PATH, **options}))
    assert (collector, allocator.name) == (LAYER, "libc.so.6")
    assert json.loads((tmp_path / "stats").read_text())["collections_full"] == 1


def test_command_selects_the_layer_with_one_heap(tmp_path):
    result = besom("run", f"--stats={tmp_path}/stats", "--", client())
    assert servers(result) == [LAYER, (BUILD / "libbesom.so").resolve()]
    assert result.stderr == ""
    assert json.loads((tmp_path / "stats").read_text())["collections_full"] == 1


def test_pauses_reports_on_the_layer():
    result = besom("pauses", "--budget=1ns", "--", client())
    assert result.returncode == 25
    assert Path(result.stdout.splitlines()[0]).resolve() == LAYER


def test_leak_reports_keep_the_systems_libgc():
    result = besom("leaks", "--", client())
    assert Path(result.stdout.splitlines()[0]).resolve() == servers(run(client()))[0]


def test_layer_is_selected_despite_the_programs_own_search_path():
    system = servers(run(client()))[0].parent
    pinned = compile_program(
        "libgc_names_itself", "-lgc", f"-Wl,--disable-new-dtags,-rpath,{system}"
    )
    assert servers(besom("run", "--", pinned))[0] == LAYER


@pytest.mark.parametrize("line", ["{} true", "/usr/bin/env -S {} true"])
def test_layer_is_selected_for_a_scripts_interpreter(line, tmp_path):
    script = tmp_path / "script"
    script.write_text(f"#!{line.format(client())}\n")
    script.chmod(0o755)
    assert servers(besom("run", "--", script))[0] == LAYER


def test_installed_layer_is_found_under_a_path_with_a_space(tmp_path):
    prefix = tmp_path / "a prefix"
    (prefix / "lib/besom").mkdir(parents=True)
    (prefix / "bin").mkdir()
    shutil.copy(BUILD / "besom", prefix / "bin")
    shutil.copy(BUILD / "libbesom.so.0", prefix / "lib")
    result = run(prefix / "bin/besom", "run", "--", client())
    assert "keeps the system's libgc, because Besom's is not installed" in result.stderr

    installed = Path(shutil.copy(LAYER, prefix / "lib/besom"))
    assert servers(run(prefix / "bin/besom", "run", "--", client()))[0] == installed
    assert servers(run(client(), env={"LD_LIBRARY_PATH": installed.parent}))[0] == installed


@pytest.fixture(params=[((), "GC_new_kind"), (("-DVARIABLE",), "GC_find_leak")], ids=str)
def demanding(request):
    flags, name = request.param
    return compile_program("libgc_needs_internals", "-lgc", *flags), name


def test_library_path_names_what_is_missing_before_the_program_starts(demanding):
    program, name = demanding
    result = run(program, env=LIBRARY_PATH)
    assert (result.returncode, result.stdout) == (127, "")
    assert name in result.stderr


def test_command_keeps_the_systems_libgc_and_says_why(demanding):
    program, name = demanding
    result = besom("run", "--", program)
    assert (result.returncode, result.stdout) == (0, "started\n")
    assert re.search(f"keeps the system's libgc, because Besom's lacks .*{name}", result.stderr)


def test_needs_of_a_library_count_too():
    library = compile_program("libgc_needs_internals", "-shared", "-fPIC", "-Dmain=other", "-lgc")
    program = compile_program("libgc_names_itself", "-Wl,--no-as-needed", str(library), "-lgc")
    result = besom("run", "--", program)
    assert servers(result)[0] != LAYER and "GC_new_kind" in result.stderr
    result = run(program, env=LIBRARY_PATH)
    assert result.returncode == 127 and f"{library} needs the system's libgc" in result.stderr


def test_child_that_needs_more_is_not_given_the_layer(demanding):
    result = besom("run", "--", client(), demanding[0])
    assert_success(result)
    assert result.stdout.endswith("started\n")


def test_layer_exports_only_libgcs_names_and_documents_each():
    ours = exports(LAYER)
    assert len(ours) > 100 and ours <= exports(servers(run(client()))[0])
    documented = set(re.findall(r"\w+", (ROOT / "docs/libgc.md").read_text()))
    assert {
        name
        for name in ours
        if name not in documented and re.sub("^GC_[gs]et_", "GC_", name) not in documented
    } == set()
