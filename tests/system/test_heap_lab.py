"""heap-lab: its presets, its commands, and that it records what the collector did."""

import copy
import itertools
import json
import os
import pty

import pytest
from doc_examples import assert_as_shown, read_examples, run_examples
from heap_model import Heap, ids, mulberry32, pairs
from live_lab import LAB
from support import ROOT, TESTS, assert_success, besom, run, started, seeded_random


@pytest.fixture
def chance():
    return seeded_random()


@pytest.fixture
def record(tmp_path):
    """Runs a script, and returns its recording's commands."""

    def record(script, **keywords):
        assert_success(run(LAB, "-o", tmp_path / "lab.json", input=script, **keywords))
        return json.loads((tmp_path / "lab.json").read_text())["commands"]

    return record


def play(commands):
    heap = Heap()
    for command in commands:
        heap.play(command["steps"])
    return heap


@pytest.mark.parametrize(
    "script, kept",
    [
        ("preset eight\ncollect full", "0 1 2"),
        ("preset eight\nunroot 0\ncollect full", "none"),
        ("preset eight\ncollect young", "0 1 2 3 4 5 7"),
        ("preset eight\nunroot 0\ncollect young", "0 1 2 3 4 5 7"),
        ("preset eight\ncollect counts", "0 1 2 4 5"),
        ("preset eight\nunroot 0\ncollect counts", "1 2 4 5"),
        ("preset four\ncollect", "1 3"),
        ("preset four\ncollect young", "1 3"),
        ("preset four\ncollect counts", "1 3"),
        ("cycle 3\ncollect counts", "0 1 2"),
        ("cycle 3\ncollect", "none"),
    ],
)
def test_collections_give_the_stated_results(script, kept, record):
    assert f"\nkept:  {kept}\n" in run(LAB, input=script).stdout
    assert (" ".join(map(str, sorted(play(record(script)).blocks))) or "none") == kept


def test_young_collection_follows_remembered_references_and_promotes(record):
    preset, collection = record("preset eight\ncollect young")
    assert play([preset]).old == {0, 3, 7}
    assert play([preset]).links == {(0, 1), (1, 2), (2, 1), (3, 4), (4, 5), (5, 4)}
    assert sorted(pairs(collection["steps"], "remembered")) == [(0, 1), (3, 4)]
    assert ids(collection["steps"], "promote") == [1, 2, 4, 5]


def test_besom_itself_counts_the_collections_and_the_bytes_swept(record, tmp_path):
    script = "new 5\ncollect young\ncycle 3\ncollect full\nnew 7\ncollect counts\ncollect full"
    record(script, env={"BESOM_OPTIONS": f"stats='{tmp_path}/stats'"})
    stats = json.loads((tmp_path / "stats").read_text())
    assert (stats["collections_young"], stats["collections_full"]) == (1, 2)
    # The seven were really freed, or the last collection would have reclaimed them too.
    assert stats["reclaimed_bytes"] == (5 + 3) * 128


@pytest.mark.parametrize(
    "seed, known",
    [
        (0, [0.26642920868471265, 0.0003297457005828619, 0.2232720274478197]),
        (1, [0.6270739405881613, 0.002735721180215478, 0.5274470399599522]),
        (42, [0.6011037519201636, 0.44829055899754167, 0.8524657934904099]),
    ],
)
def test_the_models_mulberry32_gives_the_known_values(seed, known):
    assert list(itertools.islice(mulberry32(seed), 3)) == known


@pytest.mark.parametrize("count", ["", 8, 32])
@pytest.mark.parametrize("seed", [0, 1, 42, 2**31, 2**32 - 1])
def test_random_heap_is_the_one_that_mulberry32_draws(seed, count, record):
    fractions = mulberry32(seed)
    drawn = 8 + int(next(fractions) * 25)
    size, links = count or drawn, []
    for source in range(size):
        wanted = len(links) + int(next(fractions) * 3)
        while len(links) < wanted:
            link = (source, int(next(fractions) * size))
            links += [link] if link[1] != source and link not in links else []
    heap = play(record(f"preset random {seed} {count}"))
    assert (heap.blocks, heap.old) == (set(range(size)), set(range(0, size, 3)))
    assert (heap.links, heap.roots) == (set(links), {0})


def test_teaching_heap_of_every_size_has_a_lesson(record, chance):
    script = "".join(f"preset teaching {chance.getrandbits(32)} {n}\n" for n in range(1, 257))
    for size, command in enumerate(record(script), 1):
        heap = play([command])
        live = heap.reach(heap.roots)
        assert heap.blocks == set(range(size)) and len(live) >= max(size / 2, min(size, 2))
        if size >= 10:
            young, counts = heap.survivors("young"), heap.survivors("counts")
            assert young - counts and counts - young and heap.blocks - young - counts
            assert young - live - heap.old
            assert any(a in live & heap.old and b not in heap.old for a, b in heap.links)
    assert size == 256


def test_teaching_seed_keeps_its_heap(record):
    heap = play(record("preset teaching 1"))
    assert (heap.old, heap.roots) == ({0, 1, 2, 8}, {0})
    assert heap.links == {
        *((0, 1), (1, 2), (1, 5), (2, 3), (3, 4), (3, 6), (5, 1), (5, 7)),
        *((8, 9), (9, 10), (10, 11), (12, 13), (13, 12), (14, 15)),
    }


def test_the_same_seed_gives_the_same_recording(record):
    script = "preset random {} 32\ncollect young\ncollect counts\ncollect full"
    first = record(script.format(7))
    for padding in range(10):  # moves the stack, as the heap moves by itself
        assert record(script.format(7), env={"PADDING": "x" * 24 * padding}) == first
    assert record(script.format(8))[0]["steps"] != first[0]["steps"]


def random_command(chance, heap):
    """One that is good for that heap."""
    kind = chance.choice(["full", "young", "young", "counts"])
    choices = [f"new {chance.randint(1, 5)}", f"cycle {chance.randint(1, 4)}", f"collect {kind}"]
    if chance.random() < 0.3:
        choices += [f"auto {chance.randint(4, 40)} {kind}", "auto off"]
    if chance.random() < 0.15:
        choices += [
            "clear",
            "preset eight",
            "preset four",
            f"preset random {chance.getrandbits(32)}",
            f"preset teaching {chance.getrandbits(32)}",
        ]
    if heap.links:
        choices.append("unlink {} {}".format(*chance.choice(sorted(heap.links))))
    if heap.blocks:
        source, target = chance.choices(sorted(heap.blocks), k=2)
        choices += [f"{'unroot' if source in heap.roots else 'root'} {source}", "show"]
        if (source, target) not in heap.links and len(heap.targets(source)) < 14:
            choices += [f"link {source} {target}"] * 6
    return chance.choice(choices)


def expected_changes(words, fresh):
    """What a command must do apart from collecting, as (step, ids...); None for a preset."""
    if words[0] in ("new", "cycle"):
        blocks = list(range(fresh, fresh + int(words[1])))
        ring = zip(blocks, blocks[1:] + blocks[:1]) if words[0] == "cycle" else []
        return [("allocate", block) for block in blocks] + [("link", *link) for link in ring]
    if words[0] in ("link", "unlink", "root", "unroot"):
        return [(words[0], *map(int, words[1:]))]
    return None if words[0] == "preset" else []


def changes_in(steps):
    return [
        (step["step"], *(step[key] for key in ("block", "from", "to") if key in step))
        for step in steps
        if step["step"] in ("allocate", "link", "unlink", "root", "unroot")
    ]


def expected_collections(words, heap, auto):
    if words[0] == "collect":
        return [(words[1], False)]
    allocates = words[0] in ("new", "cycle") and auto != ["off"]
    passes = allocates and len(heap.blocks) + int(words[1]) > int(auto[0])
    return [(auto[1], True)] if passes else []


@pytest.mark.parametrize("attempt", range(12))
@pytest.mark.parametrize("options", ["", "verify=on:stress=1K"])
def test_random_commands_do_as_the_model_says(attempt, options, chance, tmp_path):
    heap, path = Heap(), tmp_path / "lab.json"
    played, fresh, auto = 0, 0, ["off"]
    earlier = []  # all of those, before each command that can be undone
    with started([LAB], {"BESOM_OPTIONS": options}) as lab:
        for _ in range(120):
            command = "undo" if earlier and chance.random() < 0.15 else random_command(chance, heap)
            words = command.split()
            print(command)
            print(f"{command}\nsave {path}", file=lab.stdin, flush=True)
            assert any(line.startswith("saved ") for line in lab.stdout), lab.stderr.read()
            commands = json.loads(path.read_text())["commands"]
            if command == "undo":
                heap, played, fresh, auto = earlier.pop()
                assert len(commands) == played
                continue
            if len(commands) > played:
                earlier.append((copy.deepcopy(heap), played, fresh, auto))
            steps = [step for each in commands[played:] for step in each["steps"]]
            collections = [(x["kind"], x["automatic"]) for x in steps if x["step"] == "collect"]
            assert collections == expected_collections(words, heap, auto)
            assert expected_changes(words, fresh) in (changes_in(steps), None)
            heap.play(steps)
            played = len(commands)
            fresh = max(ids(steps, "allocate"), default=-1 if command == "clear" else fresh - 1) + 1
            auto = words[1:] if words[0] == "auto" else auto
    assert_success(besom("view", path, "-o", tmp_path / "page.html"))


def test_the_largest_heap_is_followed_across_cards_and_pieces(chance, record):
    script = ["cycle 128", "root 0", "collect", "new 128"]
    for source in range(256):
        targets = chance.sample(range(128, 250), 13 if source < 128 else 14)
        script += [f"link {source} {target}" for target in targets]
    script += ["collect young", "unlink 127 0", "unroot 0", "collect counts", "collect"]
    assert play(record("\n".join(script))).blocks == set()


@pytest.mark.parametrize(
    "script, complaint",
    [
        ("\r\n# note\r\nlnik 0 1", 'line 3: expected a command ("help" lists them), found "lnik"'),
        ("new\nlink 0", "line 2: expected a block's id from 0 to 999, found the end of the line"),
        ("new\nlink 0 1", 'line 2: expected the id of a block that is allocated, found "1"'),
        ("new\ncollect\nroot 0", "line 3: expected the id of a block that is allocated"),
        ("new\nroot 0 0", 'line 2: expected the end of the line, found "0"'),
        ("new\nroot 0\nroot 0", "line 3: expected a block that is not yet a root"),
        ("new\nunroot 0", 'line 2: expected a root, found "0"'),
        ("new\nunlink 0 0", "line 2: expected a reference, but there is no 0 -> 0"),
        ("cycle\nlink 0 1", "line 2: expected a new reference, but 0 -> 1 exists"),
        ("new 0", 'line 1: expected a number of blocks from 1 to 256, found "0"'),
        ("new 2x", 'found "2x"'),
        ("new " + "9" * 99, f'found "{"9" * 40}..."'),
        ("collect old", 'line 1: expected full, young or counts, found "old"'),
        ("auto", "line 1: expected off, or a number of blocks from 1 to 256"),
        ("preset", "line 1: expected eight, four, random or teaching"),
        ("preset random 4294967296", "line 1: expected a seed from 0 to 4294967295"),
        ("preset random -1", "line 1: expected a seed"),
        ("preset random 1 33", "line 1: expected a number of blocks from 8 to 32"),
        ("preset teaching 1 257", "line 1: expected a number of blocks from 1 to 256"),
        ("new\nundo\nundo", "line 3: there is nothing to undo"),
        ("save", "line 1: expected a file's name"),
        ("\x1b[2J", 'found "?[2J"'),
        ("n\0e\0w\0", "line 1: expected ASCII or UTF-8 text"),
        ("#" * 4097, "line 1: expected a line of at most 4096 bytes"),
        ("new 256\nnew", "line 2: expected at most 256 blocks at once"),
        ("new 250\ncollect\n" * 4 + "new", "line 9: expected at most 1000 allocations"),
        ("new 15" + "".join(f"\nlink 0 {x}" for x in range(15)), "line 16: expected at most 14"),
        ("new\n" + "root 0\nunroot 0\n" * 10000, "line 20001: expected no more than 20000"),
        ("cycle 256\n" + "collect counts\n" * 400, "the recording is full"),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_bad_command_stops_a_script_and_names_its_line(script, complaint, tmp_path):
    (tmp_path / "bad.lab").write_text(script + "\nhelp\n")
    result = run(LAB, "bad.lab", "-o", "lab.json", cwd=tmp_path)
    assert result.stderr.startswith("heap-lab: bad.lab, line ") and complaint in result.stderr
    assert result.returncode == 1 and "> help" not in result.stdout
    assert os.listdir(tmp_path) == ["bad.lab"]


def test_script_as_people_save_it_gives_the_same_recording(record):
    untidy = "\ufeff  preset \t four # a tree\r\n\r\n# then\r\tlink 1  4 \r\ncollect young"
    assert record(untidy) == record("preset four\nlink 1 4\ncollect young\n")
    assert record("Preset FOUR")[0]["steps"] == record("preset four\nquit\nnew")[-1]["steps"]


def test_prompt_goes_on_after_a_bad_command_and_saves_as_it_goes(tmp_path):
    keyboard, terminal = pty.openpty()
    with started([LAB, "-o", tmp_path / "lab.json"], stdin=terminal) as lab:
        os.write(keyboard, b"new\nroot 5\nroot 0\nshow\n")
        assert any(line.startswith("> block ") for line in lab.stdout)
        assert lab.stderr.readline().startswith("line 2: expected the id of a block")
        assert play(json.loads((tmp_path / "lab.json").read_text())["commands"]).roots == {0}
        os.write(keyboard, b"quit\n")
        assert lab.wait() == 0
    os.close(keyboard)
    os.close(terminal)


def test_only_a_recording_is_ever_replaced(tmp_path):
    script = tmp_path / "my script.lab"
    script.write_text("new\n")
    for result in run(LAB, script, "-o", script), run(LAB, input=f"save {script}"):
        assert result.returncode == 1 and f"cannot write {script}: it exists" in result.stderr
    assert script.read_text() == "new\n" and os.listdir(tmp_path) == [script.name]


@pytest.mark.parametrize(
    "arguments, options, status, message",
    [
        (["missing.lab"], "", 1, "cannot read missing.lab: No such file"),
        (["."], "", 1, "cannot read .: Is a directory"),
        (["-o", "missing/lab.json"], "", 1, "cannot write missing/lab.json: No such file"),
        (["one", "two"], "", 2, "usage: heap-lab"),
        (["one", "two"], "", 2, "expected a recording before the script, but one is not"),
        (["--port", "8000"], "", 2, "usage: heap-lab"),
        (["--serve", "--port", "80"], "", 2, "expected a port from 1024 to 65535"),
        ([], "young=off", 1, "must leave young=on"),
        ([], "free=ignore", 1, "free=honor"),
    ],
)
def test_what_cannot_be_done_is_refused(arguments, options, status, message, tmp_path):
    result = run(LAB, *arguments, env={"BESOM_OPTIONS": options}, cwd=tmp_path)
    assert result.returncode == status and message in result.stderr


def test_help_and_the_manual_have_the_same_commands():
    manual = (ROOT / "docs/heap-lab.md").read_text()
    names = [line.split()[0] for line in run(LAB, input="help").stdout.splitlines()[1:]]
    assert len(names) > 10 and [name for name in names if f"\n| `{name}" not in manual] == []


def test_sample_recording_is_a_true_account():
    sample = json.loads((TESTS / "samples/recording-format-1.json").read_text())
    assert (sample["type"], sample["format"]) == ("besom-recording", 1)
    assert play(sample["commands"]).blocks == {0, 1, 2}


def test_example_scripts_end_as_their_comments_say(record):
    examples = ROOT / "demos/heap-lab/examples"
    ends = {path.stem: play(record(path.read_text())).blocks for path in examples.glob("*.lab")}
    assert ends == {"eight": {0, 1, 2}, "cycles": {0, 1, 7, 8, 9}}


def test_manual_shows_what_the_commands_print(tmp_path):
    (tmp_path / "demos").symlink_to(ROOT / "demos")
    examples = run_examples(read_examples("docs/heap-lab.md"), tmp_path)
    assert examples
    for example in examples:
        assert_as_shown(example, exact=True)
        assert example.status == ("expected" in (example.shown or ""))
