"""Eleven jobs for real, unmodified programs. The benchmarks time them and the tests check them."""

import json
import random
import subprocess
from pathlib import Path

PYTHON_JOB = """
import json, threading, zlib
sums = {}
def work(n):
    rows = [{"a": i, "b": str(i + n) * 3, "c": [i, n]} for i in range(40000)]
    sums[n] = zlib.crc32(json.dumps(json.loads(json.dumps(rows))).encode())
threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
[t.start() for t in threads], [t.join() for t in threads]
print(sorted(sums.items()))
"""
LUA_JOB = """
local function make(d) return d == 0 and {} or {make(d - 1), make(d - 1)} end
local function count(t) return t[1] and 1 + count(t[1]) + count(t[2]) or 1 end
local kept, total = make(17), 0
for _ = 1, 100 do total = total + count(make(13)) end
print(total, count(kept))
"""
PERL_JOB = """
for my $r (1 .. 3) {
    my %h = map { ("k$_", [$_, "v" . $_ * $r, {a => $_}]) } 1 .. 80000;
    $total += length $_->[1] for values %h;
}
print "$total\n";
"""
SQL_JOB = """
create table t(a integer primary key, b text, c int);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
insert into t select i, printf('%x-%d', i * 2654435761 % 1000003, i), i % 1000 from n;
create index by_b on t(b);
select c, length(group_concat(b)) from t group by c order by 2, 1 limit 20;
"""

PROGRAMS = {
    "python": ["python3", "-c", PYTHON_JOB],
    "python-malloc": ["env", "PYTHONMALLOC=malloc", "python3", "-c", PYTHON_JOB],
    "lua": ["lua5.4", "-e", LUA_JOB],
    "perl": ["perl", "-e", PERL_JOB],
    "sqlite": ["sqlite3", ":memory:", SQL_JOB],
    "jq": ["jq", "-c", "group_by(.key) | map(map(.tags) | add | unique | length)", "rows.json"],
    "gawk": [
        "gawk",
        "{for (i = 1; i <= NF; i++) at[$i] = at[$i] NR} END {print length(at)}",
        "words.txt",
    ],
    "git": ["git", "-C", "repo", "log", "--patch", "--stat"],
    "gcc": ["gcc", "-O2", "-S", "-o", "-", "functions.c"],
    "xz": ["xz", "-T2", "-1", "--block-size=1MiB", "-c", "words.txt"],
    "xmllint": ["xmllint", "--format", "rows.xml"],
}
# Ten times the work, with the same live data.
LONG_LUA = ["lua5.4", "-e", LUA_JOB.replace("1, 100 do", "1, 1000 do")]


def write_inputs(folder: Path) -> None:
    """Writes the files that the programs read, the same ones every time."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 10))) for _ in range(100000)]
    rows = [{"key": rng.choice(words[:500]), "tags": rng.choices(words, k=4)} for _ in range(40000)]
    lines = (" ".join(rng.choices(words, k=5)) + "\n" for _ in range(120000))
    items = (f'<i id="{i}"><n>{rng.choice(words)}</n><v>{i}</v></i>' for i in range(150000))
    functions = (
        f"int f{i}(int *a, int n) {{ int s = 0; while (n--) s += a[n] % {i + 3}; return s; }}"
        for i in range(300)
    )
    (folder / "words.txt").write_text("".join(lines))
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "rows.xml").write_text(f"<r>{''.join(items)}</r>")
    (folder / "functions.c").write_text("\n".join(functions))
    write_repository(folder / "repo", rng, words)


def write_repository(path: Path, rng: random.Random, words: list[str]) -> None:
    files, commits = [rng.choices(words, k=300) for _ in range(50)], []
    for when in range(1600000000, 1600003000):
        number = rng.randrange(len(files))
        files[number][rng.randrange(300)] = rng.choice(words)
        text = "\n".join(files[number]) + "\n"
        commits.append(
            f"commit refs/heads/main\ncommitter test <test@example.org> {when} +0000\n"
            f"data 2\nc\nM 644 inline file{number}\ndata {len(text)}\n{text}\n"
        )
    subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
    history = "".join(commits).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=path, input=history, check=True)
