"""Which libgc a program gets, and what it is told when Besom's will not do."""

import json
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path

import pytest

from support import BUILD, ROOT, assert_success, besom, compile_program, run

LAYER = (BUILD / "compat/libgc.so.1").resolve()
LIBRARY_PATH = {"LD_LIBRARY_PATH": LAYER.parent}
SHARED = ("-shared", "-fPIC")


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
    assert servers(run(prefix / "bin/besom", "run", "--", "env", client()))[0] == installed
    assert servers(run(client(), env={"LD_LIBRARY_PATH": installed.parent}))[0] == installed


@pytest.mark.parametrize(
    "wrapper", ['exec "$0"', '"$0"; true', 'LD_LIBRARY_PATH=/x:$LD_LIBRARY_PATH "$0"']
)
def test_client_behind_a_shell_gets_the_layer(wrapper):
    result = besom("run", "--", "sh", "-c", wrapper, client())
    assert servers(result) == [LAYER, (BUILD / "libbesom.so").resolve()]


def test_child_of_a_client_gets_the_layer():
    assert servers(besom("run", "--", client(), client()))[::2] == [LAYER, LAYER]


def test_process_that_needs_no_libgc_loads_none():
    result = besom("run", "--", client(), "cat", "/proc/self/maps")
    assert "libbesom" in result.stdout and result.stdout.count("libgc.so") == 1


def needing_more(*flags):
    """Linked with a later libgc, which it finds by a path that LD_LIBRARY_PATH outranks."""
    later = compile_program("libgc_needs_more", "-DLIBRARY", *SHARED, "-Wl,-soname,libgc.so.1")
    shutil.copy(later, later.with_name("libgc.so.1"))
    search = f"-Wl,--enable-new-dtags,-rpath,{later.parent}"
    return compile_program("libgc_needs_more", *flags, "-Wl,--no-as-needed", str(later), search)


@pytest.fixture(params=[((), "GC_later_function"), (("-DVARIABLE",), "GC_later_variable")], ids=str)
def demanding(request):
    flags, name = request.param
    return needing_more(*flags), name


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
    library = needing_more(*SHARED, "-Dmain=other")
    program = needing_more("-DGC_later_function=getchar", "-Wl,--no-as-needed", str(library))
    result = besom("run", "--", program)
    assert result.stdout == "started\n" and "GC_later_function" in result.stderr
    result = run(program, env=LIBRARY_PATH)
    assert result.returncode == 127 and f"{library} needs the system's libgc" in result.stderr


def test_layer_exports_all_of_libgcs_names():
    theirs = {name for name in exports(servers(run(client()))[0]) if name.startswith("GC_")}
    assert len(theirs) > 200 and theirs - exports(LAYER) == set()


def test_each_export_is_documented():
    patterns = re.findall(r"`(GC_\w+\*?)`", (ROOT / "docs/libgc.md").read_text())

    def is_documented(name):
        return any(fnmatch(name, pattern) for pattern in patterns)

    names = {name for name in exports(LAYER) if not is_documented(name)}
    assert {
        name for name in names if not is_documented(re.sub("_[gs]et_", "_", name, count=1))
    } == set()
