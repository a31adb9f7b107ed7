"""heap-lab's undo, and continuing from a recording."""

import json

import pytest

from live_lab import LAB
from recordings import SAMPLE, recording_text
from support import assert_success, besom, run


def last_output(*arguments, input, **keywords):
    """What the last command printed."""
    result = run(LAB, *arguments, input=input, **keywords)
    assert_success(result)
    return ("\n" + result.stdout).rsplit("\n> ", 1)[1].split("\n", 1)[1]


def test_undo_brings_back_freed_blocks_with_their_ages():
    before = last_output(input="preset eight")
    assert last_output(input="preset eight\ncollect young\ncollect\nundo\nundo") == before
    script = "preset eight\ncollect\nundo\ncollect young"
    assert last_output(input=script).endswith("kept:  0 1 2 3 4 5 7\nfreed: 6\n")


def test_settings_and_used_ids_are_continued_and_can_be_undone(tmp_path):
    path = tmp_path / "lab.json"
    assert_success(run(LAB, "-o", path, input="new 3\ncollect\nauto 1 young"))
    assert last_output(path, input="new 2").startswith("automatic young collection")
    assert last_output(path, input="undo\nnew 2") == "allocated 3\nallocated 4\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: "\ufeff\r\n " + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), separators=(",", ":")),
    ],
)
def test_released_recording_is_continued_whole_however_it_was_saved(save, tmp_path):
    path = tmp_path / "lab.json"
    path.write_text(save(SAMPLE.read_text()))
    output = last_output(path, "-o", path, input="new\nunroot 0\ncollect young")
    assert output.endswith("freed: 8\n")
    commands = json.loads(path.read_text())["commands"]
    assert commands[:-3] == json.loads(SAMPLE.read_text())["commands"]
    assert_success(besom("view", path, "-o", tmp_path / "page.html"))


def test_any_text_of_a_command_is_kept(tmp_path):
    path, command = tmp_path / "lab.json", '"\\\n\x1bé' * 2000
    path.write_text(recording_text({command: "allocate 5 old"}))
    assert last_output(path, "-o", path, input="new") == "allocated 6\n"
    assert json.loads(path.read_text())["commands"][0]["text"] == command


@pytest.mark.parametrize(
    "contents, message",
    [
        ('{"traceEvents": []}', "lab.json is not a heap-lab recording"),
        (SAMPLE.read_text()[:-9], "lab.json is cut short at line"),
        (recording_text({}, format=2), "needs a newer Besom"),
        (recording_text({"x": "link 0 1"}), "is damaged at step 1"),
        (recording_text({"x": "allocate 1000"}), "command 1 has an id over"),
        (recording_text({"x": "allocate 0, link 0 0, link 0 0"}), "a reference that exists"),
        (recording_text({"x": "collect full"}), "stops in the middle of a collection"),
        (recording_text({"x": "allocate 0" + ", root 0" * 6000}), "limit of steps"),
        (
            recording_text({"x": "allocate 0, root 0", "y": "collect full, sweep 0, done 0 1"}),
            "command 2 frees a block that is still in use",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_file_that_cannot_be_continued_is_refused_and_left_alone(contents, message, tmp_path):
    (tmp_path / "lab.json").write_text(contents)
    result = run(LAB, "lab.json", "-o", "lab.json", input="new", cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr
    assert (tmp_path / "lab.json").read_text() == contents


def test_full_recording_is_continued_and_undo_makes_room(tmp_path):
    path = tmp_path / "lab.json"
    assert_success(run(LAB, "-o", path, input="cycle 256\n" + "collect counts\n" * 386))
    assert "the recording is full" in run(LAB, path, input="root 0").stderr
    assert last_output(path, input="undo\nroot 0") == "0 is a root\n"
