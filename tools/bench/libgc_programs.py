"""Jobs for real programs that are linked with libgc. The benchmarks time them, and the tests check
them."""

import random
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

LIBGC_PROGRAMS = {
    "w3m": ["w3m", "-dump", "-cols", "120", "-T", "text/html", "tables.html"],
    "neko": ["neko", "allocates.n", "200"],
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
    (folder / "allocates.neko").write_text(NEKO_JOB)
    subprocess.run(["nekoc", "allocates.neko"], cwd=folder, check=True)
