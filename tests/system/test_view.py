"""What `besom view` accepts and refuses."""

import json

import pytest

from recordings import SAMPLE, recording_text
from support import assert_success, besom


@pytest.fixture
def view(tmp_path):
    def view_contents(contents):
        data = contents.encode() if isinstance(contents, str) else contents
        (tmp_path / "file").write_bytes(data)
        return besom("view", "file", "-o", "page.html", cwd=tmp_path)

    return view_contents


def steps(text):
    return recording_text({"x": text})


def each(pattern, count):
    return ",".join(pattern.format(number) for number in range(count))


FOREIGN = "is neither a snapshot nor a heap-lab recording"
REFUSED = {
    "empty": ("", FOREIGN),
    "binary": (b"\x7fELF\0\xff", FOREIGN),
    "script": ("preset eight\ncollect young\n", FOREIGN),
    "other JSON": ('{"format": 1, "commands": []}', FOREIGN),
    "newer": (
        recording_text({}, format=2),
        "is a recording of format 2, which needs a newer Besom",
    ),
    "no format": (recording_text({}, format="1"), 'is damaged: it needs "format" and "commands"'),
    "cut short": (steps("allocate 1")[:60], "is cut short at line 5"),
    "syntax": (
        steps("").replace(": 1", "\x1b 1"),
        "is damaged at line 3: ':' expected near '\\x1b'",
    ),
    "no steps": (
        steps("").replace("steps", "other"),
        'is damaged at command 1: it needs "text" and "steps"',
    ),
    "no such block": (steps("allocate 1, link 1 2"), 'step 2: "to" should be a block in the heap'),
    "negative id": (steps("allocate -1"), 'step 1: "block" should be an unused id from 0 to 9999'),
    "large id": (steps("root 10000"), 'step 1: "block" should be a block in the heap'),
    "id used twice": (steps("allocate 1, allocate 1"), "an unused id from 0 to 9999"),
    "cleared": (
        steps("allocate 1, clear, root 1"),
        'step 3: "block" should be a block in the heap',
    ),
    "swept twice": (steps("allocate 1, collect full, sweep 1, sweep 1"), "a block in the heap"),
    "no such reference": (steps("allocate 1, unlink 1 1"), "there is no such reference to drop"),
    "kind": (steps("collect some"), '"kind" should be full, young or counts'),
    "outside": (steps("allocate 1, mark 1"), "step 2: mark cannot come outside a collection"),
    "inside": (steps("collect full, clear"), "step 2: clear cannot come inside a collection"),
    "blocks": (
        steps(each("allocate {}", 257)),
        "step 257: the heap is over the limit of 256 blocks",
    ),
    "references": (
        steps(each("allocate {0}, link 0 {0}", 15)),
        "step 30: a block is over the limit of 14 references",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_file_is_refused_with_the_cause_and_the_old_page_is_kept(view, tmp_path, name):
    contents, message = REFUSED[name]
    (tmp_path / "page.html").write_text("before")
    result = view(contents)
    assert result.returncode == 125
    assert result.stderr.startswith("besom: file is ") and result.stderr.endswith(f"{message}\n")
    assert (tmp_path / "page.html").read_text() == "before"


@pytest.mark.parametrize(
    "commands, message",
    [
        ([{"text": "", "steps": []}] * 20_001, "20000 commands"),
        ([{"text": "", "steps": [{"step": "clear"}] * 200_001}], "200000 steps"),
    ],
    ids=["commands", "steps"],
)
def test_recording_past_a_limit_is_refused(view, commands, message):
    result = view(json.dumps({"type": "besom-recording", "format": 1, "commands": commands}))
    assert (result.returncode, result.stderr) == (
        125,
        f"besom: file is over the limit of {message}\n",
    )


def test_recording_gives_the_same_page_however_it_was_saved_or_extended(view, tmp_path):
    extended = json.loads(SAMPLE.read_text())
    extended["commands"][0]["steps"][0]["colour"] = "red"
    extended["commands"][0]["steps"].insert(1, {"step": "from_the_future", "block": "x"})
    pages = set()
    for text in (
        SAMPLE.read_text(),
        "\ufeff" + SAMPLE.read_text().replace("\n", " \r\n\r\n"),
        json.dumps(extended, sort_keys=True),
    ):
        assert_success(view(text))
        pages.add((tmp_path / "page.html").read_text())
    assert len(pages) == 1


def test_page_must_be_named_and_cannot_replace_its_source(tmp_path):
    source = tmp_path / "file"
    source.write_text(SAMPLE.read_text())
    unnamed = besom("view", source)
    assert unnamed.returncode == 125 and "name the page to write" in unnamed.stderr
    assert besom("view", source, "-o", source).returncode == 125
    assert source.read_text() == SAMPLE.read_text()


def test_page_can_go_to_standard_output(tmp_path):
    assert_success(besom("view", SAMPLE, "-o", tmp_path / "page"))
    result = besom("view", SAMPLE, "-o", "-", cwd=tmp_path, encoding="utf-8")
    assert result.stdout == (tmp_path / "page").read_text()
