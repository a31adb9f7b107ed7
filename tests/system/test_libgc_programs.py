"""Debian's own clients of libgc give the same output on Besom as on libgc."""

import json
import sys

import pytest

from support import BUILD, COMMAND, ROOT, assert_success, run

sys.path.insert(0, str(ROOT / "tools/bench"))
from libgc_programs import (  # noqa: E402
    LANGUAGES,
    LIBGC_PROGRAMS,
    compile_job,
    write_libgc_inputs,
    write_tables,
)

NEKO_THREADS = """
var create = $loader.loadprim("std@thread_create", 2);
var make = $loader.loadprim("std@deque_create", 0);
var add = $loader.loadprim("std@deque_add", 2), pop = $loader.loadprim("std@deque_pop", 2);
var results = make(), started = 0, total = 0;
while (started < 4) {
    create(function(id) {
        var list = null, i = 0;
        while (i < 50000) {
            list = if (i % 5000 == 0) null else $array("item " + (i * id), list);
            i += 1;
        }
        add(results, list);
    }, started += 1);
}
while ((started -= 1) >= 0) {
    var list = pop(results, true);
    while (list != null) {
        total += $ssize(list[0]);
        list = list[1];
    }
}
$print(total, "\\n");
"""

# Each command, and the bytes between collections that give it fifty or more under stress.
JOBS = {
    "w3m-10MB": (LIBGC_PROGRAMS["w3m"], "24M"),
    "w3m": ([*LIBGC_PROGRAMS["w3m"][:-1], "short.html"], "64K"),
    "neko": (["neko", "allocates.n", "10"], "256K"),
    "neko-threads": (["neko", "threads.n"], "128K"),
    "poke": ([*LIBGC_PROGRAMS["poke"][:-1], "3000"], "256K"),
    "mmv": (["mmv", "-n", "files/*-*.txt", "files/#u2_#1.text"], "1K"),
    **{name: ([*command, "200", "1000"], "256K") for name, command in LANGUAGES.items()},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_libgc_inputs(folder)
    write_tables(folder / "short.html", 100_000)
    (folder / "threads.neko").write_text(NEKO_THREADS)
    assert_success(run("nekoc", "threads.neko", cwd=folder))
    (folder / "files").mkdir()
    for number in range(2000):
        (folder / f"files/{number}-name{number % 37}.txt").touch()
    return folder


@pytest.mark.parametrize("name", JOBS)
def test_output_is_the_same_as_on_libgc(name, folder):
    command, stress = JOBS[name]
    if name in LANGUAGES:
        compile_job(name, folder)

    def output(*prefix, **environment):
        result = run(*prefix, *command, cwd=folder, env={"HOME": folder, **environment})
        assert_success(result)
        return result.stdout, result.stderr

    def collections():
        stats = json.loads((folder / "stats").read_text())
        (folder / "stats").unlink()
        assert stats["collections_skipped"] == 0
        return stats["collections_full"] + stats["collections_young"]

    expected = output()
    assert expected[0]
    # Not in the assertion, which would spend minutes on describing a difference.
    same = expected == output(COMMAND, "run", "--stats=stats", "--")
    assert same
    collections()
    options = f"stress={stress}:stats=stats"
    same = expected == output(LD_LIBRARY_PATH=BUILD / "compat", BESOM_OPTIONS=options)
    assert same
    assert collections() >= 50
    if name != "w3m-10MB":
        same = expected == output(COMMAND, "run", f"--stress={stress}", "--stats=stats", "--")
        assert same
        assert collections() >= 50
