"""Jobs for real programs that are linked with libgc. The benchmarks time them, and the tests check
them."""

import random
import shutil
import subprocess
from pathlib import Path

# Objects, arrays, strings and floats, most of them short-lived beside a table that stays.
NEKO_JOB = """
var build = function(build, depth) {
    if (depth == 0) return { left => null, right => null };
    return { left => build(build, depth - 1), right => build(build, depth - 1) };
};
var count = function(count, node) {
    if (node.left == null) return 1;
    return 1 + count(count, node.left) + count(count, node.right);
};
var rounds = $int($loader.args[0]);
var kept = build(build, 16), table = $hnew(0), total = 0, round = 0;
while (round < rounds) {
    total += count(count, build(build, 12));
    var i = 0;
    while (i < 4000) {
        var key = "key " + (round * 4000 + i) % 50000;
        $hset(table, key, $array(round, i * 0.5, key + "!"), null);
        i += 1;
    }
    round += 1;
}
$print($array(total, count(count, kept), $hcount(table), $hget(table, "key 7", null)), "\\n");
"""

POKE_JOB = """
type Pair = struct { uint<16> key; string name; };
var pairs = Pair[]();
var total = 0UL;
for (var i = 0; i < atoi (argv[0]); i++) {
    var pair = Pair { key = i * 7, name = format ("name %i32d", i) };
    total = total * 31 + pair.key + pair.name'length;
    if (i % 10 == 0)
        pairs += [pair];
}
printf ("%u64d %v\\n", total, pairs);
"""

# One job in three languages, in jobs/. It fills a table with SLOTS records of about 4 KiB. Each
# request replaces one, updates a hash table of strings, and drops a tree four or more times that
# size. It prints a checksum or, with a third argument, its time and its longest request.
LANGUAGES = {
    "guile": ["guile-3.0", "--no-auto-compile", "-c", '(load-compiled "job.go")'],
    "ecl": ["ecl", "--norc", "--shell", "job.fas", "--"],
    "crystal": ["./job"],
}
COMPILERS = {
    "guile": ["guile-3.0", "-c", '(compile-file "job.scm" #:output-file "job.go")'],
    "ecl": ["ecl", "--norc", "--compile", "job.lisp"],
    "crystal": ["env", "CRYSTAL_CACHE_DIR=cache", "crystal", "build", "job.cr"],
}
LANGUAGE_JOBS = {
    **{name: [*command, "8000", "100000"] for name, command in LANGUAGES.items()},
    **{
        f"{name}-256m": [*command, "64000", "100000", "timed"]
        for name, command in LANGUAGES.items()
    },
}

LIBGC_PROGRAMS = {
    "w3m": ["w3m", "-dump", "-cols", "120", "-T", "text/html", "tables.html"],
    "neko": ["neko", "allocates.n", "200"],
    "poke": ["poke", "--no-init-file", "-L", "job.pk", "30000"],
}


def write_tables(path: Path, size: int) -> None:
    """Writes a page of at least `size` bytes, the same one every time."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 10))) for _ in range(5000)]

    def cell() -> str:
        text = " ".join(rng.choices(words, k=rng.randint(1, 5)))
        return rng.choice(
            ["<td>{}</td>", "<td><b>{}</b></td>", '<td align="right">{}</td>']
        ).format(text)

    with path.open("w") as page:
        written = page.write("<html><body>\n")
        while written < size:
            rows = ("<tr>" + "".join(cell() for _ in range(5)) + "</tr>\n" for _ in range(40))
            written += page.write(f"<table border=1>\n{''.join(rows)}</table>\n")
        page.write("</body></html>\n")


def write_libgc_inputs(folder: Path) -> None:
    """Writes the files that the programs read."""
    write_tables(folder / "tables.html", 10_000_000)
    (folder / "job.pk").write_text(POKE_JOB)
    (folder / "allocates.neko").write_text(NEKO_JOB)
    subprocess.run(["nekoc", "allocates.neko"], cwd=folder, check=True)


def compile_job(language: str, folder: Path, *flags: str) -> None:
    shutil.copytree(Path(__file__).with_name("jobs"), folder, dirs_exist_ok=True)
    subprocess.run([*COMPILERS[language], *flags], cwd=folder, check=True, capture_output=True)


def write_language_jobs(folder: Path) -> None:
    compile_job("guile", folder)
    compile_job("ecl", folder)
    compile_job("crystal", folder, "--release")
